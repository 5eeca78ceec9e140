"""What callers need to know of a function."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from xdsl.dialects.builtin import FunctionType, MemRefLayoutAttr, MemRefType, StringAttr
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.calling_convention import argument_attribute, is_writable
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.types import TENSOR_TYPES
from xdsl_bufferization.stages.in_place.options import InPlaceOptions

_LAYOUT = "bufferization.buffer_layout"


class SharedResults(NamedTuple):
    """Results of a function that may share memory with each other and with some arguments."""

    results: tuple[int, ...]
    arguments: tuple[int, ...]
    read_only: bool


@dataclass(frozen=True)
class TensorSummary:
    """`None` is a parameter or result that is no tensor. A result that is not named is new."""

    parameters: tuple[BufferType | None, ...]
    results: tuple[BufferType | None, ...]
    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    retains: frozenset[int] = frozenset()
    """Arguments whose memory may stay in use after the call, as by a task."""
    equivalent: dict[int, int] = field(default_factory=dict[int, int])
    """Results that are exactly the buffer of an argument."""
    sharing: tuple[SharedResults, ...] = ()
    is_worst_case: bool = False

    def access_in_words(self, argument: int) -> str:
        """As the attribute `bufferization.access` has it."""
        if argument in self.reads:
            return "read-write" if argument in self.writes else "read"
        return "write" if argument in self.writes else "none"

    def joined(self, other: "TensorSummary") -> "TensorSummary":
        """A coarse summary that covers both. Joining again and again comes to an end."""
        groups = [*self.sharing, *other.sharing]
        for result, argument in (*self.equivalent.items(), *other.equivalent.items()):
            groups.append(SharedResults((result,), (argument,), read_only=False))
        shared = SharedResults(
            tuple(sorted({i for group in groups for i in group.results})),
            tuple(sorted({k for group in groups for k in group.arguments})),
            any(group.read_only for group in groups),
        )
        return TensorSummary(
            self.parameters,
            self.results,
            self.reads | other.reads,
            self.writes | other.writes,
            self.retains | other.retains,
            sharing=(shared,) if groups else (),
        )

    def widened(self) -> "TensorSummary":
        """What holds for one argument or result is taken to hold for all."""
        arguments = tuple(i for i, parameter in enumerate(self.parameters) if parameter)
        results = tuple(i for i, result in enumerate(self.results) if result)

        def all_if_any(some: frozenset[int]) -> frozenset[int]:
            return frozenset(arguments if some else ())

        return replace(
            self,
            reads=frozenset(arguments),
            writes=all_if_any(self.writes),
            retains=all_if_any(self.retains),
            sharing=tuple(SharedResults(results, arguments, one.read_only) for one in self.sharing),
        )


def worst_case(
    signature: FunctionType, op: Operation, options: InPlaceOptions, marked: Operation | None = None
) -> TensorSummary:
    """The summary of a function whose body is not known. The marks of `marked` narrow it."""

    def convert(type_: Attribute) -> BufferType | None:
        if type(type_) not in TENSOR_TYPES:
            return None
        return options.outside_type(type_, op, options.boundary_layout)

    parameters = tuple(map(convert, signature.inputs))
    results = tuple(map(convert, signature.outputs))
    arguments = tuple(i for i, parameter in enumerate(parameters) if parameter)
    returned = tuple(i for i, result in enumerate(results) if result)
    # An indirect call may reach a function with a body, which may return its arguments.
    returns_new = marked is not None and options.policies.declarations_return_new_buffers
    may_share = returned and not returns_new
    return TensorSummary(
        parameters,
        results,
        reads=frozenset(i for i in arguments if "read" in _declared_access(marked, i)),
        writes=frozenset(
            i
            for i in arguments
            if "write" in _declared_access(marked, i) and is_writable(marked, i)
        ),
        sharing=(SharedResults(returned, arguments, read_only=True),) if may_share else (),
        is_worst_case=True,
    )


def _declared_access(function: Operation | None, index: int) -> str:
    access = argument_attribute(function, index, "bufferization.access")
    return access.data if isinstance(access, StringAttr) else "read-write"


def has_requested_layout(function: Operation, index: int) -> bool:
    return argument_attribute(function, index, _LAYOUT) is not None


def with_requested_layouts(summary: TensorSummary, function: Operation) -> TensorSummary:
    """Gives each parameter the layout that its `bufferization.buffer_layout` asks for."""
    parameters = list(summary.parameters)
    for i, parameter in enumerate(parameters):
        layout = argument_attribute(function, i, _LAYOUT)
        if parameter is not None and parameter.ranked and isinstance(layout, MemRefLayoutAttr):
            plain = cast(MemRefType, parameter.memref())
            requested = MemRefType(plain.element_type, plain.shape, layout, plain.memory_space)
            parameters[i] = BufferType.of(requested)
    return replace(summary, parameters=tuple(parameters))
