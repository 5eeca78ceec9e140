"""xDSL's gpu dialect, with MLIR's copies and frees, and the mappings of an `scf.forall`."""

from typing import Any

from xdsl.dialects import gpu as stock
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Data, Operation
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.compat.registration import extended
from xdsl_bufferization.dialects._checks import check_same_elements, check_shapes_agree

__all__ = ["GPU"]


class _Mapping(Data[str]):
    """Such as `#gpu.thread<x>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_optional_identifier() or str(parser.parse_integer())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def _without_segment_sizes(op_type: type[IRDLOperation]) -> None:
    """MLIR's op has one list of operands, and so no `operandSegmentSizes`. xDSL's demands them."""
    definition = op_type.get_irdl_definition()
    definition.options.remove(AttrSizedOperandSegments())
    del definition.attributes["operandSegmentSizes"]


def _note_segment_sizes(op: Operation, *sizes: int) -> None:
    if stock_syntax_wanted():
        op.attributes["operandSegmentSizes"] = DenseArrayBase.from_list(i32, sizes)


_without_segment_sizes(stock.DeallocOp)
_without_segment_sizes(stock.MemcpyOp)
_init_dealloc, _init_memcpy = stock.DeallocOp.__init__, stock.MemcpyOp.__init__


@amend
class _Dealloc(stock.DeallocOp):
    def __init__(self, *args: Any, **kwargs: Any):
        _init_dealloc(self, *args, **kwargs)
        _note_segment_sizes(self, len(self.asyncDependencies), 1)


@amend
class _Memcpy(stock.MemcpyOp):
    def __init__(self, *args: Any, **kwargs: Any):
        _init_memcpy(self, *args, **kwargs)
        _note_segment_sizes(self, len(self.asyncDependencies), 1, 1)

    def verify_(self) -> None:
        """xDSL demands one type, which rules out a copy to another memory space."""
        check_same_elements(self.dst.type, self.src.type)
        check_shapes_agree(self.dst.type, self.src.type)


GPU = extended(
    stock.GPU,
    attributes=[
        irdl_attr_definition(type(f"{kind.title()}Mapping", (_Mapping,), {"name": f"gpu.{kind}"}))
        for kind in ("block", "warpgroup", "warp", "thread", "lane", "mask")
    ],
)
