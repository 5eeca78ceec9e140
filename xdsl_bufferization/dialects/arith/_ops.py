"""The arith ops whose syntax or types xDSL has only in part, and those that it lacks."""

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import arith as stock
from xdsl.dialects.builtin import (
    I32,
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ShapedType,
    UnitAttr,
    container_of,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.transforms.canonicalization_patterns.arith import ApplyCmpiPredicateToEqualOperands
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import booleans_like, expect, value_shape
from xdsl_bufferization.dialects._syntax import parse_names, take_properties

_INTEGERS = container_of(IntegerType)
_FLOATS = container_of(AnyFloat)
_INDICES = stock.signlessIntegerLike | MemRefType.constr(IntegerType | IndexType)
_CAST = "attr-dict `:` type($input) `to` type($result)"
_NO_FASTMATH = stock.FastMathFlagsAttr("none")
_ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def _parse_fastmath(parser: Parser) -> dict[str, Attribute]:
    if parser.parse_optional_keyword("fastmath") is None:
        return {}
    return {"fastmath": stock.FastMathFlagsAttr(stock.FastMathFlagsAttr.parse_parameter(parser))}


def _print_tail(printer: Printer, op: Operation) -> None:
    """The fast-math flags, the attributes, and the colon before the types."""
    if (flags := op.properties.get("fastmath", _NO_FASTMATH)) != _NO_FASTMATH:
        assert isinstance(flags, stock.FastMathFlagsAttr)
        printer.print_string(" fastmath")
        flags.print_parameter(printer)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")


def _complete_comparison(op_type: type[IRDLOperation], predicates: Sequence[str]) -> None:
    stock_init: Any = op_type.__init__

    @amend
    class _Comparison(op_type):
        result = result_def(stock.boolLike)

        def __init__(self, *arguments: Any, **named: Any):
            stock_init(self, *arguments, **named)
            # xDSL's constructor always gives an `i1`, and the result has no uses yet.
            if (kind := booleans_like(self.operands[0].type)) is not i1:
                self.results[0]._type = kind  # pyright: ignore[reportPrivateUsage]

        def verify_(self) -> None:
            predicate: Any = self.properties["predicate"]
            expect(self, 0 <= predicate.value.data < len(predicates), "a known predicate")
            fits = self.results[0].type in (i1, booleans_like(self.operands[0].type))
            expect(self, fits, "a result of the shape of its operands")

        @classmethod
        def parse(cls, parser: Parser) -> Self:
            position = parser.pos
            predicate = parser.parse_optional_str_literal() or parser.parse_identifier()
            if predicate not in predicates:
                parser.raise_error(f"expected one of: {', '.join(predicates)}", position)
            parser.parse_punctuation(",")
            names = parse_names(parser)
            properties = _parse_fastmath(parser)
            attributes = parser.parse_optional_attr_dict()
            properties |= take_properties(cls, attributes)
            parser.parse_punctuation(":")
            kind = parser.parse_type()
            return cls.create(
                operands=parser.resolve_operands(names, (kind, kind), position),
                result_types=(booleans_like(kind),),
                properties={"predicate": IntegerAttr(predicates.index(predicate), i64)}
                | properties,
                attributes=attributes,
            )

        def print(self, printer: Printer) -> None:
            predicate: Any = self.properties["predicate"]
            printer.print_string(f" {predicates[predicate.value.data]}, ")
            printer.print_list(self.operands, printer.print_ssa_value)
            _print_tail(printer, self)
            printer.print_attribute(self.operands[0].type)


_complete_comparison(stock.CmpiOp, stock.CMPI_COMPARISON_OPERATIONS)
_complete_comparison(stock.CmpfOp, stock.CMPF_COMPARISON_OPERATIONS)

_fold_equal_operands = ApplyCmpiPredicateToEqualOperands.match_and_rewrite


@amend
class _FoldScalarsOnly(ApplyCmpiPredicateToEqualOperands):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        """The stock pattern makes a scalar constant."""
        if op.result_types == (i1,):
            _fold_equal_operands(self, op, rewriter)


@amend
class _Select(stock.SelectOp):
    cond = operand_def(stock.boolLike)

    def verify_(self) -> None:
        fits = self.cond.type == i1 or self.cond.type == booleans_like(self.result.type)
        expect(self, fits, "a condition that is an i1 or has the shape of the result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, names = parser.pos, parse_names(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        condition, kind = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            condition, kind = kind, parser.parse_type()
        operands = parser.resolve_operands(names, (condition, kind, kind), position)
        return cls.create(operands=operands, result_types=(kind,), attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        _print_tail(printer, self)
        condition = () if self.cond.type == i1 else (self.cond.type,)
        printer.print_list((*condition, self.result.type), printer.print_attribute)


def _elements(op: Operation) -> tuple[Any, Any]:
    """The element types that a cast converts between. It must keep the shape."""
    source, result = op.operands[0], op.results[0]
    shaped = isinstance(source.type, ShapedType) or isinstance(result.type, ShapedType)
    same_kind = not shaped or source.type.name == result.type.name
    expect(op, same_kind and value_shape(source) == value_shape(result), "to keep the shape")
    return get_element_type_or_self(source.type), get_element_type_or_self(result.type)


def _verify_cast(op: Operation) -> None:
    _elements(op)


def _verify_extension(op: Operation) -> None:
    source, result = _elements(op)
    expect(op, result.bitwidth > source.bitwidth, "a result wider than its operand")


def _verify_truncation(op: Operation) -> None:
    source, result = _elements(op)
    expect(op, result.bitwidth < source.bitwidth, "a result narrower than its operand")


def _verify_index_cast(op: Operation) -> None:
    indices = sum(isinstance(kind, IndexType) for kind in _elements(op))
    expect(op, indices == 1, "to cast from or to index")


for _op_type, _source, _result, _verify in (
    (stock.IndexCastOp, _INDICES, _INDICES, _verify_index_cast),
    (stock.FPToSIOp, _FLOATS, _INTEGERS, _verify_cast),
    (stock.FPToUIOp, _FLOATS, _INTEGERS, _verify_cast),
    (stock.SIToFPOp, _INTEGERS, _FLOATS, _verify_cast),
    (stock.UIToFPOp, _INTEGERS, _FLOATS, _verify_cast),
    (stock.ExtSIOp, _INTEGERS, _INTEGERS, _verify_extension),
    (stock.ExtUIOp, _INTEGERS, _INTEGERS, _verify_extension),
    (stock.TruncIOp, _INTEGERS, _INTEGERS, _verify_truncation),
):
    _changes = {"input": operand_def(_source), "result": result_def(_result), "verify_": _verify}
    amend(type("Cast", (_op_type,), _changes))

for _op_type in (stock.DivSIOp, stock.DivUIOp, stock.ShRSIOp, stock.ShRUIOp):
    _format = "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)"
    amend(
        type("Exact", (_op_type,), {"isExact": opt_prop_def(UnitAttr), "assembly_format": _format})
    )


@amend
class _TruncI(stock.TruncIOp):
    overflowFlags = opt_prop_def(
        stock.IntegerOverflowAttr, default_value=stock.IntegerOverflowAttr("none")
    )

    assembly_format = f"$input (`overflow` `` $overflowFlags^)? {_CAST}"


@amend
class _ExtF(stock.ExtFOp):
    fastmath = opt_prop_def(stock.FastMathFlagsAttr)

    assembly_format = f"$input (`fastmath` `` $fastmath^)? {_CAST}"


@amend
class _TruncF(stock.TruncFOp):
    roundingmode = opt_prop_def(IntegerAttr[I32])
    fastmath = opt_prop_def(stock.FastMathFlagsAttr)

    def verify_(self) -> None:
        mode = self.roundingmode
        known = mode is None or 0 <= mode.value.data < len(_ROUNDING_MODES)
        expect(self, known, "a known rounding mode")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        properties: dict[str, Attribute] = {}
        if mode := parser.parse_optional_keyword_in(_ROUNDING_MODES):
            properties["roundingmode"] = IntegerAttr(_ROUNDING_MODES.index(mode), i32)
        properties |= _parse_fastmath(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=(source,),
            result_types=(parser.parse_type(),),
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.input)
        if self.roundingmode is not None:
            printer.print_string(f" {_ROUNDING_MODES[self.roundingmode.value.data]}")
        _print_tail(printer, self)
        printer.print_list((self.input.type, self.result.type), printer.print_attribute, " to ")


@irdl_op_definition
class RemfOp(stock.FloatingPointLikeBinaryOperation):
    """The remainder of a division, with the sign of the dividend."""

    name = "arith.remf"

    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    """A cast from or to `index` that extends with zeros."""

    name = "arith.index_castui"

    input = operand_def(_INDICES)
    result = result_def(_INDICES)

    traits = traits_def(Pure())
    assembly_format = f"$input {_CAST}"

    def __init__(self, input: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=(input,), result_types=(result_type,))

    def verify_(self) -> None:
        _verify_index_cast(self)
