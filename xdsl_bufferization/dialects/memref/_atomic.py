"""Atomic updates of one element."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import memref as stock
from xdsl.dialects.builtin import (
    AnyFloatConstr,
    IndexType,
    IntegerAttr,
    MemRefType,
    SignlessIntegerConstraint,
    i64,
)
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    lazy_traits_def,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    MemoryReadEffect,
    MemoryWriteEffect,
    Pure,
    SingleBlockImplicitTerminator,
)
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import check_indices, require
from xdsl_bufferization.dialects._syntax import ATOMIC_RMW_KINDS, parse_attributes_into
from xdsl_bufferization.dialects.memref._syntax import parse_indexed, print_indexed


@irdl_custom_directive
class AtomicKind(CustomDirective):
    kind: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        name = parser.parse_identifier_or_str_literal()
        if name not in ATOMIC_RMW_KINDS:
            parser.raise_error(f"expected one of: {', '.join(ATOMIC_RMW_KINDS)}")
        self.kind.set(state, IntegerAttr(ATOMIC_RMW_KINDS.index(name), i64))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        assert isinstance(op, stock.AtomicRMWOp)
        state.print_whitespace(printer)
        printer.print_string(ATOMIC_RMW_KINDS[op.kind.value.data])


@amend
class AtomicRMWOp(stock.AtomicRMWOp):
    assembly_format = (
        "custom<AtomicKind>($kind) $value `,` $memref `[` $indices `]` attr-dict "
        "`:` `(` type($value) `,` type($memref) `)` `->` type($result)"
    )
    custom_directives = (AtomicKind,)

    @classmethod
    def get(cls, kind: str, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue]) -> Self:
        return cls(
            operands=[value, memref, indices],
            result_types=[value.type],
            properties={"kind": IntegerAttr(ATOMIC_RMW_KINDS.index(kind), i64)},
        )

    def verify_(self) -> None:
        require(0 <= self.kind.value.data < len(ATOMIC_RMW_KINDS), "unknown kind of update")


@irdl_op_definition
class GenericAtomicRMWOp(IRDLOperation):
    """Replaces one element, atomically, with what the body computes from it."""

    name = "memref.generic_atomic_rmw"

    T: ClassVar = VarConstraint("T", AnyFloatConstr | SignlessIntegerConstraint)

    memref = operand_def(MemRefType.constr(T))
    indices = var_operand_def(IndexType)
    result = result_def(T)
    atomic_body = region_def("single_block")

    traits = lazy_traits_def(
        lambda: (
            SingleBlockImplicitTerminator(AtomicYieldOp),
            MemoryReadEffect(),
            MemoryWriteEffect(),
        )
    )

    def __init__(self, memref: SSAValue, indices: Sequence[SSAValue], atomic_body: Region):
        element = SSAValue.get(memref, type=MemRefType).type.element_type
        super().__init__(operands=[memref, indices], result_types=[element], regions=[atomic_body])

    def verify_(self) -> None:
        check_indices(self.memref, self.indices)
        body, element = self.atomic_body.block, (self.result.type,)
        require(tuple(body.arg_types) == element, "the body must take one element of the memref")
        require(
            body.last_op and tuple(body.last_op.operand_types) == element,
            "the body must yield one element of the memref",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, indices = parse_indexed(parser)
        parser.parse_punctuation(":")
        if not isa(type := parser.parse_type(), MemRefType):
            parser.raise_error("expected a ranked memref type")
        op = cls(parser.resolve_operand(name, type), indices, parser.parse_region())
        return parse_attributes_into(op, parser)

    def print(self, printer: Printer) -> None:
        print_indexed(printer, self.memref, self.indices)
        printer.print_string(" : ")
        printer.print_attribute(self.memref.type)
        printer.print_string(" ")
        printer.print_region(self.atomic_body)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class AtomicYieldOp(IRDLOperation):
    """Gives the new element of a `memref.generic_atomic_rmw`."""

    name = "memref.atomic_yield"

    result = operand_def()

    traits = traits_def(HasParent(GenericAtomicRMWOp), IsTerminator(), Pure())

    assembly_format = "$result attr-dict `:` type($result)"

    def __init__(self, result: SSAValue | Operation):
        super().__init__(operands=[result])
