"""The ops that combine lanes: contractions, outer products and reductions."""

from collections.abc import Sequence
from enum import auto
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    StringAttr,
    VectorType,
    i64,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufferization.dialects._checks import expect, value_shape
from xdsl_bufferization.dialects._syntax import Bracketed, parse_names, take_properties

_ADD = CombiningKindAttr(CombiningKindFlag.ADD)


# xDSL's own parser raises a `ValueError` for an unknown kind.
CombiningKindAttr.parse_parameter = vars(Bracketed)["parse_parameter"]


class IteratorType(StrEnum):
    PARALLEL = auto()
    REDUCTION = auto()


@irdl_attr_definition
class IteratorTypeAttr(Bracketed, EnumAttribute[IteratorType]):
    name = "vector.iterator_type"


_ITERATORS: dict[Attribute, Attribute] = {
    StringAttr(str(kind)): IteratorTypeAttr(kind) for kind in IteratorType
}


def _parse_two_types(parser: Parser) -> tuple[Attribute, Attribute]:
    parser.parse_punctuation(":")
    first = parser.parse_type()
    parser.parse_punctuation(",")
    return first, parser.parse_type()


@irdl_op_definition
class ContractionOp(IRDLOperation):
    """Combines into `acc` the products of `lhs` and `rhs`, over the loops that the maps span."""

    name = "vector.contract"

    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def()
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def()

    traits = traits_def(Pure())

    def __init__(
        self,
        lhs: SSAValue,
        rhs: SSAValue,
        acc: SSAValue,
        indexing_maps: Sequence[AffineMap],
        iterator_types: Sequence[str],
        kind: CombiningKindAttr = _ADD,
    ):
        properties = {
            "indexing_maps": ArrayAttr(map(AffineMapAttr, indexing_maps)),
            "iterator_types": ArrayAttr(IteratorTypeAttr(IteratorType(k)) for k in iterator_types),
            "kind": kind,
        }
        super().__init__(operands=(lhs, rhs, acc), result_types=(acc.type,), properties=properties)

    def verify_(self) -> None:
        expect(self, self.result.type == self.acc.type, "a result of its accumulator's type")
        expect(self, len(self.indexing_maps) == 3, "an indexing map for each operand")
        sizes: dict[int, int] = {}
        for operand, entry in zip(self.operands, self.indexing_maps, strict=True):
            loops = (entry.data.num_dims, entry.data.num_symbols)
            expect(self, loops == (len(self.iterator_types), 0), "maps over its iterators")
            dims = [dim.position for dim in entry.data.results if isinstance(dim, AffineDimExpr)]
            fits = len(set(dims)) == len(entry.data.results) == len(value_shape(operand))
            expect(self, fits, "each map to give a different iterator to each dimension")
            for dim, size in zip(dims, value_shape(operand), strict=True):
                expect(self, sizes.setdefault(dim, size) == size, "one size for each iterator")
        expect(self, len(sizes) == len(self.iterator_types), "each iterator to be used")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.pos
        if not isinstance(head := parser.parse_attribute(), DictionaryAttr):
            parser.raise_error(
                "expected a dictionary of indexing_maps and iterator_types", position
            )
        names = parse_names(parser)
        attributes = dict(head.data) | parser.parse_optional_attr_dict()
        if isinstance(kinds := attributes.get("iterator_types"), ArrayAttr):
            written = cast(ArrayAttr[Attribute], kinds)
            attributes["iterator_types"] = ArrayAttr(_ITERATORS.get(k, k) for k in written)
        factors = _parse_two_types(parser)
        parser.parse_keyword("into")
        result = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(names, (*factors, result), position),
            result_types=(result,),
            properties=take_properties(cls, attributes),
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        kinds = ArrayAttr(StringAttr(str(kind.data)) for kind in self.iterator_types)
        printer.print_op_attributes(
            {"indexing_maps": self.indexing_maps, "iterator_types": kinds, "kind": self.kind}
        )
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types[:2], printer.print_attribute)
        printer.print_string(" into ")
        printer.print_attribute(self.result.type)


def _outer_type(lhs: Attribute, rhs: Attribute) -> Attribute:
    if not isa(lhs, VectorType) or not isa(rhs, VectorType):
        return lhs
    scalable = ArrayAttr((*lhs.scalable_dims, *rhs.scalable_dims))
    return VectorType(lhs.element_type, (*lhs.get_shape(), *rhs.get_shape()), scalable)


@irdl_op_definition
class OuterProductOp(IRDLOperation):
    """Each lane of `lhs` times `rhs`, which may be a scalar, combined into `acc` if given."""

    name = "vector.outerproduct"

    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(VectorType)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def(VectorType)

    traits = traits_def(Pure())

    def __init__(
        self,
        lhs: SSAValue,
        rhs: SSAValue,
        acc: SSAValue | None = None,
        kind: CombiningKindAttr = _ADD,
    ):
        result = _outer_type(lhs.type, rhs.type)
        super().__init__(
            operands=(lhs, rhs, acc), result_types=(result,), properties={"kind": kind}
        )

    def verify_(self) -> None:
        ranks = (len(value_shape(self.lhs)), len(value_shape(self.rhs)))
        expect(self, ranks in ((1, 0), (1, 1)), "vectors of one dimension")
        elements = {get_element_type_or_self(kind) for kind in self.operand_types}
        expect(self, len(elements) == 1, "one element type")
        outer = _outer_type(self.lhs.type, self.rhs.type)
        fits = all(value.type == outer for value in (self.result, *self.operands[2:]))
        expect(self, fits, f"a result and an accumulator of type {outer}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, names = parser.pos, parse_names(parser)
        attributes = parser.parse_optional_attr_dict()
        factors = _parse_two_types(parser)
        result = _outer_type(*factors)
        return cls.create(
            operands=parser.resolve_operands(names, (*factors, result)[: len(names)], position),
            result_types=(result,),
            properties=take_properties(cls, attributes),
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        implied = self.acc is None and self.kind == _ADD
        printer.print_op_attributes(({} if implied else self.properties) | self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types[:2], printer.print_attribute)


@irdl_op_definition
class MultiDimReductionOp(IRDLOperation):
    """Combines into `acc` the lanes of `source` along `reduction_dims`."""

    name = "vector.multi_reduction"

    T: ClassVar = VarConstraint("T", AnyAttr())

    source = operand_def(VectorType)
    acc = operand_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase[I64])
    dest = result_def(T)

    traits = traits_def(Pure())
    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict ` ` $reduction_dims "
        "`:` type($source) `to` type($dest)"
    )

    def __init__(
        self, source: SSAValue, acc: SSAValue, kind: CombiningKindAttr, dims: Sequence[int]
    ):
        properties = {"kind": kind, "reduction_dims": DenseArrayBase.from_list(i64, dims)}
        super().__init__(operands=(source, acc), result_types=(acc.type,), properties=properties)

    def verify_(self) -> None:
        shape, dims = value_shape(self.source), self.reduction_dims.get_values()
        expect(self, all(0 <= dim < len(shape) for dim in dims), "dimensions of its source")
        kept = tuple(size for dim, size in enumerate(shape) if dim not in dims)
        expect(self, value_shape(self.dest) == kept, "a result of the dimensions that are left")
        elements = {get_element_type_or_self(kind) for kind in self.operand_types}
        expect(self, len(elements) == 1, "one element type")
