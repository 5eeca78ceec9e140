"""Masks, and the op that applies one to another op."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import vector as stock
from xdsl.dialects.builtin import I1, I64, DenseArrayBase, UnregisteredOp, VectorType, i64
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from xdsl_bufferization.compat.building import detached, outside_implicit_builder
from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import expect, value_shape
from xdsl_bufferization.dialects._syntax import parse_names, parse_results, print_results


@amend
class CreateMaskOp(stock.CreateMaskOp):
    def verify_(self) -> None:
        """xDSL refuses the one operand that a mask of rank 0 takes."""
        rank = len(value_shape(self.mask_vector))
        expect(self, len(self.operands) in (rank, rank or 1), "an operand for each dimension")


@irdl_op_definition
class ConstantMaskOp(IRDLOperation):
    """True where every index lies below its entry of `mask_dim_sizes`."""

    name = "vector.constant_mask"

    mask_dim_sizes = prop_def(DenseArrayBase[I64])
    result = result_def(VectorType[I1])

    traits = traits_def(Pure())
    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def __init__(self, sizes: Sequence[int], result_type: Attribute):
        super().__init__(
            result_types=(result_type,),
            properties={"mask_dim_sizes": DenseArrayBase.from_list(i64, sizes)},
        )

    def verify_(self) -> None:
        sizes, shape = self.mask_dim_sizes.get_values(), value_shape(self.result) or (1,)
        expect(self, len(sizes) == len(shape), "a size for each dimension")
        fits = all(0 <= size <= limit for size, limit in zip(sizes, shape, strict=True))
        expect(self, fits, "sizes within the shape of its result")


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "vector.yield"

    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class MaskOp(IRDLOperation):
    """Runs the op in its region on the lanes where `mask` is true."""

    name = "vector.mask"

    mask = operand_def(VectorType[I1])
    passthru = opt_operand_def()
    res = var_result_def()
    mask_region = region_def("single_block")

    def __init__(self, mask: SSAValue, masked: Operation, passthru: SSAValue | None = None):
        with outside_implicit_builder():
            ops = [detached(masked), YieldOp(*masked.results)]
        super().__init__(
            operands=(mask, passthru),
            result_types=(masked.result_types,),
            regions=(ops,),
        )

    @property
    def masked(self) -> Operation | None:
        """The op under the mask. The region may also hold a yield alone."""
        block = self.mask_region.block
        return None if block.first_op is block.last_op else block.first_op

    def verify_(self) -> None:
        last, masked = self.mask_region.block.last_op, self.masked
        yields = isinstance(last, YieldOp) and last.operand_types == self.result_types
        expect(self, yields, "to yield values of its result types")
        expect(self, not self.mask_region.block.args, "a region without arguments")
        if last is not None and masked is not None:
            expect(self, masked.next_op is last, "only one op to mask")
            same = tuple(last.operands) == tuple(masked.results)
            expect(self, same, "to yield the results of the masked op")
        if self.passthru is not None:
            fits = self.result_types == (self.passthru.type,)
            expect(self, fits, "a passthru of the type of its one result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, names = parser.pos, parse_names(parser)
        region = parser.parse_region()
        if region.last_block is None:
            region = Region(Block())
        block = region.blocks[-1]
        if not isinstance(last := block.last_op, YieldOp):
            block.add_op(YieldOp(*(last.results if last else ())))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        mask_type, results = parser.parse_type(), parse_results(parser)
        types = (mask_type, *results[:1])[: len(names)]
        return cls.create(
            operands=parser.resolve_operands(names, types, position),
            result_types=results,
            attributes=attributes,
            regions=(region,),
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        masked = self.masked
        custom = (
            masked
            and not isinstance(masked, UnregisteredOp)
            and type(masked).print is not Operation.print
        )
        # The short form has no room for locations.
        if masked and custom and not printer.print_debuginfo:
            printer.print_string(f" {{ {masked.name}")
            masked.print(printer)
            printer.print_string(" }")
        else:
            printer.print_string(" ")
            printer.print_region(self.mask_region)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.mask.type)
        print_results(printer, self)
