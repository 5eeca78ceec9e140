"""The attributes of the gpu dialect that say where the iterations of an `scf.forall` run."""

from xdsl.dialects import gpu as stock
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_bufferization.compat.registration import extended

__all__ = ["GPU"]


class _Mapping(Data[str]):
    """Such as `#gpu.thread<x>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_optional_identifier() or str(parser.parse_integer())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


GPU = extended(
    stock.GPU,
    attributes=[
        irdl_attr_definition(type(f"{kind.title()}Mapping", (_Mapping,), {"name": f"gpu.{kind}"}))
        for kind in ("block", "warpgroup", "warp", "thread", "lane", "mask")
    ],
)
