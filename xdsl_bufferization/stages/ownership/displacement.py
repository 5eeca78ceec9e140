"""Finds the buffers that are left in a container, and lost when their slot is overwritten.

    %slot = memref.get_global @last
    memref.store %a, %slot[]            // `%a` is left to the global,
    call @remember(%slot)               // until the callee stores another buffer there

A piece of code is summed up by its `SlotEffects`. Those of blocks, branches, loops and calls are
put together from the inside out, callees first, and a buffer is *displaced* where what one piece
leaves in a slot meets a store of the next.

Where the program frees what it loads from containers of a type, it knows more of its indices than
we do. Then only a store to the very same slot counts.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.order import Repetition, repetition
from xdsl_bufferization.analysis.scopes import SCOPES, is_public
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import Access, Model
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.stages.ownership.bookkeeping import SlotBookkeeping, updated_memory
from xdsl_bufferization.stages.ownership.conventions import UnitOwnership
from xdsl_bufferization.stages.ownership.graph import BufferStore
from xdsl_bufferization.stages.ownership.nodes import BlockBody, OwnershipRoot, sources_of
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership
from xdsl_bufferization.stages.ownership.reading_ops import is_container
from xdsl_bufferization.stages.ownership.slots import (
    ContainerSlot,
    SlotIndex,
    SlotIndices,
    SlotMap,
    any_indices,
    indices_of,
    without_casts,
)
from xdsl_bufferization.stages.ownership.task_results import end_of_single_run

_MOST_SLOTS = 64
"""Past this many, a loop, a branch or a call tells slots apart only by their containers."""


class Deposit(NamedTuple):
    """The function of `root` leaves that buffer in a slot: by `store`, which `site` is or calls."""

    root: OwnershipRoot
    site: Operation
    store: Operation


class Overwrite(NamedTuple):
    op: Operation
    root: OwnershipRoot | None
    """What it stores, if known. A buffer does not displace itself."""
    is_sure: bool = True
    """No branch or loop is around it."""


class Displacement(NamedTuple):
    root: OwnershipRoot
    by: Overwrite
    when: str
    """Is said in the message."""


class SlotEffects:
    def __init__(self) -> None:
        self.overwritten: dict[ContainerSlot, Overwrite] = {}
        """The slots that it stores to without having emptied them."""
        self.emptied = SlotMap[None]()
        """The slots whose buffers it takes out, to free them or to keep them elsewhere."""
        self.left = SlotMap[dict[Deposit, None]]()

    def __bool__(self) -> bool:
        return bool(self.overwritten or self.emptied.entries or self.left.entries)

    def overwrite(self, slot: ContainerSlot, new: Overwrite) -> None:
        old = self.overwritten.get(slot, new)
        root = old.root if old.root is new.root else None
        self.overwritten[slot] = (old if old.is_sure else new)._replace(root=root)

    def leave(self, slot: ContainerSlot, deposits: Iterable[Deposit]) -> None:
        if added := dict.fromkeys(deposits):
            if slot not in self.left.entries:
                self.left[slot] = {}
            self.left.entries[slot] |= added


def _one_of(
    choices: Sequence[SlotEffects],
    place: Callable[[ContainerSlot], ContainerSlot | None] = lambda slot: slot,
) -> SlotEffects:
    """Any of them may happen, each with its slots at their new `place`."""
    count = sum(len(one.overwritten) + len(one.emptied.entries) for one in choices)
    is_large = max(count, sum(len(one.left.entries) for one in choices)) > _MOST_SLOTS

    def moved(slot: ContainerSlot) -> list[ContainerSlot]:
        if (new := place(slot)) is None:
            return []
        return [new._replace(indices=(None,) * len(new.indices)) if is_large else new]

    joined = SlotEffects()
    for one in choices:
        for slot, overwrite in one.overwritten.items():
            for new in moved(slot):
                is_sure = overwrite.is_sure and len(choices) == 1
                joined.overwrite(new, overwrite._replace(is_sure=is_sure))
        for new in (new for slot in one.emptied.entries for new in moved(slot)):
            joined.emptied[new] = None
        for slot, deposits in one.left.entries.items():
            for new in moved(slot):
                joined.leave(new, deposits)
    return joined


def find_displacement(unit: UnitOwnership) -> Displacement | None:
    """The first buffer that may be overwritten in all the slots in which it is left."""
    if not any(plan.graph.stores for plan in unit.plans.values()):
        return None
    search, calls = _DisplacementSearch(unit), unit.calls
    for component in calls.components:
        # In a second round, each recursive call meets what the first has found of its callee.
        for scope in component * (2 if component[0] in calls.recursive else 1):
            search.visit(scope)
    for scope in unit.plans:
        if scope not in search.summaries:
            search.visit(scope)
    for root, deposits in search.deposits.items():
        if root.tracked and search.displaced.keys() >= deposits.keys():
            return search.displaced[next(iter(deposits))]
    return None


class _DisplacementSearch:
    def __init__(self, unit: UnitOwnership) -> None:
        self.calls, self.plans = unit.calls, unit.plans
        self.summaries: dict[Operation, SlotEffects] = {}
        self.deposits: dict[OwnershipRoot, dict[Deposit, None]] = {}
        self.displaced: dict[Deposit, Displacement] = {}
        self.managed = {
            BufferType.of(root.value.type).element
            for plan in unit.plans.values()
            for root, shared in plan.contents.items()
            if shared.last_emptied >= 0
        }
        """The types of the buffers that the program loads and frees."""

    def visit(self, scope: Operation) -> None:
        if (plan := self.plans.get(scope)) is None:
            return
        effects = _FunctionSlots(self, plan).effects_of_function()
        self.summaries[scope] = effects
        if isinstance(scope, func.FuncOp) and is_public(scope):
            for slot, overwrite in effects.overwritten.items():
                is_fixed = slot.is_exact and not any(i and i.base for i in slot.indices)
                if overwrite.is_sure and is_fixed and _is_hidden_global(slot, self.calls):
                    when = f" in the next call of @{scope.sym_name.data}"
                    if slot.element not in self.managed:
                        self.displace(effects.left.entries.get(slot, ()), overwrite, when)

    def displace(self, deposits: Iterable[Deposit], by: Overwrite, when: str) -> None:
        for deposit in deposits:
            if deposit.root is not by.root:
                self.displaced.setdefault(deposit, Displacement(deposit.root, by, when))

    def append(self, first: SlotEffects, then: SlotEffects) -> None:
        """Makes `first` the effects of both."""
        for slot, overwrite in then.overwritten.items():
            for other in list(first.left.that_may_be(slot)):
                if slot.element not in self.managed or (other == slot and slot.is_exact):
                    deposits = first.left.pop(other)
                    self.displace(deposits, overwrite, "")
                    first.leave(other, (one for one in deposits if one.root is overwrite.root))
            if next(first.emptied.that_may_be(slot), None) is None:
                first.overwrite(slot, overwrite)
        for slot in then.emptied.entries:
            first.emptied[slot] = None
            for other in list(first.left.that_may_be(slot)):
                first.left.pop(other)
        for slot, deposits in then.left.entries.items():
            first.leave(slot, deposits)

    @cached_property
    def updated(self) -> set[object]:
        return updated_memory(plan.graph for plan in self.plans.values())

    @cached_property
    def address_taken(self) -> list[func.FuncOp]:
        return [op for op in self.calls.functions if op in self.calls.address_taken]


def _is_hidden_global(slot: ContainerSlot, calls: CallGraph) -> bool:
    """Whether no caller could empty it between two calls, by itself or through other functions."""
    if not isinstance(slot.home, Operation) or is_public(slot.home):
        return False
    return all(scope in calls.calls_in for scope in calls.symbols.scopes_naming(slot.home))


class _FunctionSlots:
    def __init__(self, search: _DisplacementSearch, plan: FunctionOwnership) -> None:
        self._search, self._plan, graph = search, plan, plan.graph
        self._graph, self._books = graph, SlotBookkeeping(graph, search.updated)
        self._stores = {store.step.op: store for store in graph.stores}
        self._loads = {load.step.op: load for load in graph.loads}
        self._opening = {use.step.op for use in graph.container_uses}
        self._steps = {step.op: step for body in graph.bodies.values() for step in body.steps}
        taken = [root.resolved for step in graph.releasing for root in step.given_up]
        taken += [f.source for f in plan.graph.returned if f.value.type in search.managed]
        self._taken = set(reachable(taken, sources_of))
        """What the function frees, stores elsewhere, or returns for its caller to free."""

    def effects_of_function(self) -> SlotEffects:
        """Of the containers that callers can see."""
        effects = self._of_region(self._graph.function.regions[0])
        entry = self._graph.blocks[0].block
        returned = {flow.source.value for flow in self._plan.graph.returned}

        def as_callers_see(slot: ContainerSlot) -> ContainerSlot | None:
            home = slot.home
            if isinstance(home, SSAValue) and home.owner is not entry and home not in returned:
                return None
            return slot.blurred(lambda value: value.owner is not entry)

        effects = _one_of([effects], as_callers_see)
        for slot, overwrite in effects.overwritten.items():
            if overwrite.root and overwrite.root.value.owner is not entry:
                effects.overwritten[slot] = overwrite._replace(root=None)
        return effects

    # Control flow

    def _of_region(self, region: Region) -> SlotEffects:
        bodies = self._graph.regions.get(region, ())
        own = {body: self._of_block(body.block) for body in bodies}
        if not any(own.values()):
            return SlotEffects()
        place = {body: i for i, body in enumerate(bodies)}

        def earlier(body: BlockBody) -> list[BlockBody]:
            return [one for one in body.predecessors if place[one] < place[body]]

        def loop_of(head: BlockBody, ends: Sequence[BlockBody]) -> list[BlockBody]:
            found = reachable(ends, lambda body: () if body is head else earlier(body))
            return sorted(found, key=place.__getitem__)

        for head in reversed(bodies):
            if ends := [one for one in head.predecessors if place[one] >= place[head]]:
                loop = loop_of(head, ends)
                blocks = [body.block for body in loop]
                self._repeat(self._of_paths(loop, ends, own), blocks)
                own |= {body: self._after_loop(own[body], blocks) for body in loop}
        ends = [body for body in bodies if all(target is None for _, target in body.edges)]
        return self._of_paths(bodies, ends, own)

    def _of_paths(
        self,
        bodies: Sequence[BlockBody],
        ends: Sequence[BlockBody],
        own: dict[BlockBody, SlotEffects],
    ) -> SlotEffects:
        """From the first of `bodies` to one of `ends`, with no jump backwards."""
        until: dict[BlockBody, SlotEffects] = {}
        for body in bodies:
            until[body] = _one_of([until[one] for one in body.predecessors if one in until])
            self._search.append(until[body], own[body])
        return until[ends[0]] if len(ends) == 1 else _one_of([until[body] for body in ends])

    def _of_block(self, block: Block) -> SlotEffects:
        effects = SlotEffects()
        for op in ops_of(block):
            for part in self._of_op(op):
                self._search.append(effects, part)
        return effects

    def _of_op(self, op: Operation) -> Sequence[SlotEffects]:
        model = model_of(op)
        if isinstance(model, CallModel):
            return self._of_call(op)
        if op in self._stores:
            return [self._of_store(self._stores[op])]
        if op in self._loads and self._loads[op].loaded in self._taken:
            effects = SlotEffects()
            effects.emptied[self._accessed(op, self._loads[op].container)] = None
            return [effects]
        if model is not None and op in self._opening:
            return [self._of_copy(op, model)]
        parts = [self._of_region(region) for region in op.regions if type(op) not in SCOPES]
        if not any(parts):
            return ()
        is_branch = repetition(op, model) is Repetition.ONCE
        if is_branch or end_of_single_run(op) is not None:
            return [_one_of([*parts, SlotEffects()])]
        body, blocks = SlotEffects(), [block for region in op.regions for block in region.blocks]
        for part in parts:
            self._search.append(body, part)
        self._repeat(body, blocks)
        return [self._after_loop(body, blocks)]

    def _repeat(self, body: SlotEffects, blocks: Sequence[Block]) -> None:
        """What an iteration of the loop of `blocks` leaves meets the stores of the later ones."""
        body, varies = _one_of([body]), _defined_in(blocks)
        for slot, overwrite in body.overwritten.items():
            if isinstance(slot.home, SSAValue) and varies(slot.home):
                continue
            later = slot.blurred(varies)
            if slot.element in self._search.managed and not later.is_exact:
                continue
            if overwrite.root and varies(overwrite.root.value):
                overwrite = overwrite._replace(root=None)
            bases = [index.base for index in slot.indices if index and index.base]
            moves_on = any(self._books.counts(base, blocks, varies) for base in bases)
            for other in body.left.that_may_be(later):
                if not moves_on if other == slot else slot.element not in self._search.managed:
                    self._search.displace(
                        body.left.entries[other], overwrite, " in a later iteration"
                    )

    def _after_loop(self, body: SlotEffects, blocks: Sequence[Block]) -> SlotEffects:
        varies = _defined_in(blocks)
        return _one_of([body, SlotEffects()], lambda slot: slot.blurred(varies))

    # Stores and calls

    def _slot(self, container: SSAValue, indices: SlotIndices) -> ContainerSlot:
        root, element = self._graph.root(container), BufferType.of(container.type).element
        whole, maker = without_casts(container), root.maker
        if whole is not root.value and (whole.type != root.value.type or _is_view(whole)):
            indices = any_indices(root.value)
        if isinstance(maker, memref.GetGlobalOp):
            return ContainerSlot(
                element, self._search.calls.symbols.lookup(maker, maker.name_), indices
            )
        known = self._graph.call_results.get(root)
        is_new = allocation_model(root.value) is not None or (known is not None and known.owned)
        is_own = is_new or self._graph.argument_index(root) is not None
        return ContainerSlot(element, root.value if is_own else None, indices)

    def _accessed(self, op: Operation, root: OwnershipRoot) -> ContainerSlot:
        containers = filter(is_container, reversed(operands_of(op)))
        container = next(one for one in containers if self._graph.root(one) is root.resolved)
        return self._slot(container, indices_of(op, container))

    def _of_store(self, store: BufferStore) -> SlotEffects:
        op, root, effects = store.step.op, self._graph.root(store.value), SlotEffects()
        slot = self._accessed(op, store.container)
        if not self._books.picks_free_slot(op, slot.indices):
            effects.overwrite(slot, Overwrite(op, root))
        effects.leave(slot, self._deposit(root, op, op))
        return effects

    def _of_copy(self, op: Operation, model: Model) -> SlotEffects:
        """An op on whole containers moves the buffers of those that it reads to the others."""
        effects = SlotEffects()
        for value, access in zip(operands_of(op), model.accesses(op), strict=False):
            if is_container(value) and Access.READ in access:
                effects.emptied[self._slot(value, any_indices(value))] = None
            elif is_container(value) and Access.WRITE in access:
                effects.overwrite(self._slot(value, any_indices(value)), Overwrite(op, None))
        return effects

    def _deposit(self, root: OwnershipRoot, site: Operation, store: Operation) -> list[Deposit]:
        """None where the function still frees the buffer, or no one has to."""
        releases = self._steps[site].releases
        if not any(one.root.resolved is root and not one.frees for one in releases):
            return []
        is_argument = self._graph.argument_index(root) is not None
        if not (root.tracked or is_argument) or self._plan.releases.is_surely_freed(root):
            return []
        deposit = Deposit(root, site, store)
        self._search.deposits.setdefault(root, {})[deposit] = None
        return [deposit]

    def _of_call(self, call: Operation) -> Sequence[SlotEffects]:
        search, arguments = self._search, operands_of(call)
        callees = [search.calls.callee.get(call)]
        if isinstance(call, func.CallIndirectOp):
            callees = [op for op in search.address_taken if op.function_type == call.callee.type]
            arguments = arguments[1:]
        known = [callee for callee in callees if callee and callee in search.summaries]
        parts = [self._of_callee(call, callee, arguments) for callee in known]
        return parts if len(parts) < 2 else [_one_of(parts)]

    def _of_callee(
        self, call: Operation, callee: Operation, arguments: Sequence[SSAValue]
    ) -> SlotEffects:
        search, effects = self._search, SlotEffects()
        summary, plan = search.summaries[callee], search.plans[callee]
        given = dict[SSAValue, SSAValue](
            zip(plan.graph.blocks[0].block.args, arguments, strict=True)
        )
        results = {flow.source.value: call.results[flow.index] for flow in plan.graph.returned}

        def here(slot: ContainerSlot) -> ContainerSlot:
            indices = tuple(
                SlotIndex.of(given[i.base], i.offset) if i and i.base else i for i in slot.indices
            )
            if not isinstance(slot.home, SSAValue):
                return slot._replace(indices=indices)
            return self._slot(given.get(slot.home) or results[slot.home], indices)

        def is_older(slot: ContainerSlot) -> bool:
            return not isinstance(slot.home, SSAValue) or slot.home in given

        def as_ours(deposit: Deposit) -> list[Deposit]:
            if deposit.root.value not in given:
                return [deposit]
            return self._deposit(self._graph.root(given[deposit.root.value]), call, deposit.store)

        for slot, (_, root, is_sure) in summary.overwritten.items():
            if is_older(slot) and not self._books.picks_free_slot(call, here(slot).indices):
                stored = root and self._graph.root(given[root.value])
                effects.overwrite(here(slot), Overwrite(call, stored, is_sure))
        for slot in filter(is_older, summary.emptied.entries):
            effects.emptied[here(slot)] = None
        for slot, deposits in summary.left.entries.items():
            # The callee took two of its slots to be apart, which this call may make one.
            new, ours = here(slot), [one for deposit in deposits for one in as_ours(deposit)]
            if new.is_exact and new in effects.left.entries and new in effects.overwritten:
                search.displace(effects.left.pop(new), effects.overwritten[new], "")
            effects.leave(new, ours)
        for root in plan.graph.blocks[0].arguments:
            for deposit in filter(
                search.displaced.__contains__, list(search.deposits.get(root, ()))
            ):
                search.displace(as_ours(deposit), Overwrite(call, None), "")
        return effects


def _is_view(container: SSAValue) -> bool:
    """It is none if it is handed on, and so only another name."""
    owner = container.owner
    return isinstance(owner, Operation) and not owner.regions


def _defined_in(blocks: Sequence[Block]) -> Callable[[SSAValue], bool]:
    known = set(blocks)

    def is_defined_in(value: SSAValue) -> bool:
        block: Block | None = block_of(value)
        while block is not None and block not in known:
            block = block.parent_block()
        return block is not None

    return is_defined_in
