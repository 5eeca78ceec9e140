"""Follows buffers that are stored in other buffers, their *containers*.

    %table = memref.alloc() : memref<2xmemref<f32>>
    memref.store %a, %table[%i]         // `%a` lives as long as `%table`,
    %loaded = memref.load %table[%j]    // and as `%loaded`

Each store is one of four kinds:

- The buffer is *replaced* by a later store of its block, and only the loads in between borrow it.
- The buffer is *lent*, as above. That needs a local container whose contents nothing passes on, and
  a buffer that is made at most once while the container lives, and stays in scope from there.
- The buffer is *released*, where the container outlasts the function, or where the program ends by
  freeing what it loads from it. `displacement` checks that no later store loses it.
- Any other buffer is lost.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate

from xdsl.ir import Operation, Region
from xdsl.traits import IsTerminator, is_side_effect_free
from xdsl.utils.disjoint_set import DisjointSet

from xdsl_bufferization.analysis.calling_convention.ownership import OperandEffect
from xdsl_bufferization.analysis.frees import MANUAL
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.stages.ownership.graph import BufferStore, Loss, OwnershipGraph, WhyLost
from xdsl_bufferization.stages.ownership.nodes import (
    NO_LIMIT,
    BlockBody,
    OpStep,
    OwnershipRoot,
    Release,
    RootFlow,
    RootKind,
    sources_of,
)
from xdsl_bufferization.stages.ownership.reading_ops import is_container
from xdsl_bufferization.stages.ownership.slots import indices_of, without_casts


@dataclass(eq=False)
class SharedContents:
    """What is known of containers that may hold each other's buffers."""

    arguments: list[int] = field(default_factory=list[int])
    outlasts: bool = False
    """One of them is still there when the function has returned."""
    filling_calls: list[OpStep] = field(default_factory=list[OpStep])
    stores: list[BufferStore] = field(default_factory=list[BufferStore])
    """Those whose buffers are not lent."""
    last_emptied: int = -1
    """The position of the last load whose buffer the program frees."""

    @property
    def is_emptied(self) -> bool:
        fills = [*self.filling_calls, *(store.step for store in self.stores)]
        return self.last_emptied >= max((step.position for step in fills), default=0)


def settle_stores(
    graph: OwnershipGraph,
) -> tuple[list[RootFlow], dict[OwnershipRoot, SharedContents]]:
    """Returns the flows of lent buffers. Adds the others to the releases or losses of `graph`."""
    if not (graph.stores or graph.loads or graph.container_uses):
        return [], {}
    until_replaced = _drop_replaced_stores(graph)
    contents = _shared_contents(graph)
    can_lend = dict(zip(graph.stores, _can_lend(graph), strict=True))
    for store in graph.stores:
        if not can_lend[store]:
            contents[store.container.resolved].stores.append(store)
    # Where the program frees what we cannot follow, it is left all the buffers of that container.
    by_hand = {shared for shared in contents.values() if shared.stores and shared.last_emptied >= 0}
    lent: list[BufferStore] = []
    for store in filter(can_lend.get, graph.stores):
        shared = contents[store.container.resolved]
        (shared.stores if shared in by_hand else lent).append(store)
    for shared in dict.fromkeys(contents.values()):
        _release_or_lose(graph, shared)
    return [*until_replaced, *_lend(graph, lent)], contents


def _drop_replaced_stores(graph: OwnershipGraph) -> list[RootFlow]:
    """Makes them plain uses of their buffers. Returns the flows to the loads that may see those."""
    stores = {one.step.op: one for one in graph.stores}
    loads = {one.step.op: one.loaded for one in graph.loads}
    passed_on = _passed_on(graph).union(*(step.given_up for step in graph.releasing))
    passed_on.update(use.root.resolved for use in graph.lingering)
    replaced: set[BufferStore] = set()
    flows: list[RootFlow] = []
    for block, count in Counter(map(block_of, stores)).items():
        # For a slot, the last store to it and the loads since, while nothing else may have read it.
        held: dict[object, tuple[BufferStore, list[OwnershipRoot]]] = {}
        for op in ops_of(block) if count > 1 else ():
            if isinstance(op, memref.StoreOp) and (store := stores.get(op)):
                if (slot := _slot_of(op)) in held:
                    old, borrowers = held.pop(slot)
                    replaced.add(old)
                    stored = graph.root(old.value)
                    flows += [RootFlow(stored, old.value, (one,), NO_LIMIT) for one in borrowers]
                if not is_container(store.value):
                    held[slot] = store, []
            elif isinstance(op, memref.LoadOp) and (loaded := loads.get(op)):
                is_plain = (slot := _slot_of(op)) in held and loaded not in passed_on
                held = {slot: held[slot]} if is_plain and not loaded.flows else {}
                for _, borrowers in held.values():
                    borrowers.append(loaded)
            elif held and any(map(_may_read_containers, op.walk())):
                held = {}
    graph.stores = [store for store in graph.stores if store not in replaced]
    return flows


def _slot_of(access: memref.LoadOp | memref.StoreOp) -> object:
    maker = (whole := without_casts(access.memref)).owner
    home = maker.name_ if isinstance(maker, memref.GetGlobalOp) else whole
    return home, indices_of(access, access.memref)


def _may_read_containers(op: Operation) -> bool:
    if op.has_trait(IsTerminator, value_if_unregistered=False):
        return False
    if (model := model_of(op)) is None:
        return not is_side_effect_free(op)
    return isinstance(model, CallModel) or any(map(is_container, operands_of(op)))


def _release_or_lose(graph: OwnershipGraph, shared: SharedContents) -> None:
    is_seen_to = shared.outlasts or shared.is_emptied
    for store in shared.stores:
        step, stored = store.step, graph.root(store.value)
        if not is_seen_to:
            graph.losses.append(Loss(step.op, stored, WhyLost.CONTAINER))
        else:
            step.releases = [*step.releases, Release(stored, False, store.sometimes)]
            graph.releasing[step] = None


def _can_lend(graph: OwnershipGraph) -> list[bool]:
    """For each store."""

    @cache
    def passed_once(region: Region) -> set[BlockBody]:
        return _passed_once(graph.regions[region])

    passed_on = _passed_on(graph)

    def can_lend(stored: OwnershipRoot, container: OwnershipRoot) -> bool:
        if not _is_local(container) or container in passed_on or container.flows:
            return False
        if stored.body is container.body or stored.number < container.number:
            return True
        region = container.body.block.parent
        return stored.body.block.parent is region and stored.body in passed_once(region)

    return [can_lend(graph.root(one.value), one.container.resolved) for one in graph.stores]


def _lend(graph: OwnershipGraph, stores: Sequence[BufferStore]) -> list[RootFlow]:
    """Each container gets a root for its `contents`, which stands between stores and loads."""
    flows: list[RootFlow] = []
    for store in stores:
        container = store.container.resolved
        if container.contents is None:
            container.contents = graph.add_root(container.value, RootKind.BORROWED, container.body)
        stored = graph.root(store.value)
        flows.append(RootFlow(stored, store.value, (container.contents,), NO_LIMIT))
    for _, container, loaded in graph.loads:
        if contents := container.resolved.contents:
            flows.append(RootFlow(contents, loaded.value, (loaded,), loaded.number))
    return flows


def _is_local(container: OwnershipRoot) -> bool:
    return (
        allocation_model(container.value) is not None and MANUAL not in container.maker.attributes
    )


def _passed_on(graph: OwnershipGraph) -> set[OwnershipRoot]:
    """The roots that others may reach, or whose contents they may."""
    found = [use.root for use in graph.container_uses if OperandEffect.OPENS in use.effect]
    found += [loss.root for loss in graph.losses]
    found += [graph.root(store.value) for store in graph.stores]
    found += [one.root for step in graph.releasing for one in step.releases if not one.frees]
    return {root.resolved for root in found}


def _passed_once(bodies: Sequence[BlockBody]) -> set[BlockBody]:
    """The blocks that no jump skips or repeats: each dominates all that come after it."""
    place = {body: i for i, body in enumerate(bodies)}
    # How many more jumps span each block than the one before it.
    changes = [0] * (len(bodies) + 1)
    for i, body in enumerate(bodies):
        for j in (place[target] for _, target in body.edges if target):
            first, end = (i + 1, j) if i < j else (j, i + 1)
            changes[first] += 1
            changes[end] -= 1
    return {body for body, jumps in zip(bodies, accumulate(changes), strict=False) if not jumps}


def _shared_contents(graph: OwnershipGraph) -> dict[OwnershipRoot, SharedContents]:
    containers = [root for root in graph.roots if not root.same_as and is_container(root.value)]
    sets, known = DisjointSet(containers), set(containers)
    for one, other in _pairs_that_share(graph):
        if one.resolved in known and other.resolved in known:
            sets.union(one.resolved, other.resolved)
    by_leader: dict[OwnershipRoot, SharedContents] = {}
    contents = {
        root: by_leader.setdefault(sets.find(root), SharedContents()) for root in containers
    }

    nested = {load.loaded for load in graph.loads}
    kept = {r.root.resolved for step in graph.releasing for r in step.releases if not r.frees}
    for root, shared in contents.items():
        if (index := graph.argument_index(root)) is not None and root.kind is RootKind.BORROWED:
            shared.arguments.append(index)
        is_derived = root.sources or root in nested
        comes_from_outside = root.foreign and not is_derived and not _is_local(root)
        shared.outlasts |= comes_from_outside or root in kept
    for root in graph.results.values():
        if root in contents:
            contents[root].outlasts = True

    freed = [step.freed.resolved for step in graph.releasing if step.freed]
    freed += [r.root.resolved for step in graph.releasing for r in step.releases if r.frees]
    may_be_freed = set(reachable(freed, sources_of))
    emptying = [(s, root) for s, root, loaded in graph.loads if loaded in may_be_freed]
    for step, root, effect in graph.container_uses:
        if OperandEffect.FILLS in effect:
            contents[root.resolved].filling_calls.append(step)
        # A callee may also give its caller a loaded buffer to free.
        gives_one = any(r.foreign and r in may_be_freed for r in step.results)
        if OperandEffect.EMPTIES in effect or gives_one:
            emptying.append((step, root))
    for step, root in emptying:
        shared = contents[root.resolved]
        shared.last_emptied = max(shared.last_emptied, step.position)
    return contents


def _pairs_that_share(graph: OwnershipGraph) -> list[tuple[OwnershipRoot, OwnershipRoot]]:
    pairs = [(flow.source, target) for flow in graph.flows for target in flow.targets]
    pairs += [(graph.root(store.value), store.container) for store in graph.stores]
    pairs += [(load.loaded, load.container) for load in graph.loads]
    # An op that opens several containers, as a copy does, may move buffers between them.
    first_of: dict[OpStep, OwnershipRoot] = {}
    for step, root, effect in graph.container_uses:
        if OperandEffect.OPENS in effect:
            pairs.append((first_of.setdefault(step, root), root))
            pairs += [(root, result) for result in step.results]
    return pairs


def opened_arguments(graph: OwnershipGraph) -> list[int]:
    """The containers among the function's arguments whose contents it does more with than use."""
    if not any(root.flows or is_container(root.value) for root in graph.blocks[0].arguments):
        return []
    passed_on = _passed_on(graph)
    passed_on.update(
        use.root.resolved for use in graph.lingering if not is_container(use.root.value)
    )
    passed_on.update(root for step in graph.releasing for root in step.given_up)
    opened = [root for root in graph.roots if root in passed_on or root.flows]
    for _, container, loaded in graph.loads:
        if loaded in passed_on or loaded.flows or is_container(loaded.value):
            opened.append(container.resolved)
    return graph.arguments_behind(root for root in opened if is_container(root.value))
