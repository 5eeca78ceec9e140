"""The ops that build vectors and rearrange their lanes."""

from abc import ABC
from collections.abc import Sequence
from math import prod
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufferization.dialects._checks import expect, value_shape

_Integers = ArrayAttr[IntegerAttr[I64]]


def _integers(values: Sequence[int]) -> _Integers:
    return ArrayAttr(IntegerAttr(value, i64) for value in values)


def _values(integers: _Integers) -> list[int]:
    return [integer.value.data for integer in integers]


class _LanesOp(IRDLOperation, ABC):
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())
    VECTOR: ClassVar = VectorType.constr(ELEMENT)

    traits = traits_def(Pure())


@irdl_op_definition
class TransposeOp(_LanesOp):
    """Dimension `i` of the result is dimension `permutation[i]` of `vector`."""

    name = "vector.transpose"

    vector = operand_def(_LanesOp.VECTOR)
    permutation = prop_def(DenseArrayBase[I64])
    result = result_def(_LanesOp.VECTOR)

    assembly_format = "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)"

    def __init__(self, vector: SSAValue, permutation: Sequence[int], result_type: Attribute):
        properties = {"permutation": DenseArrayBase.from_list(i64, permutation)}
        super().__init__(operands=(vector,), result_types=(result_type,), properties=properties)

    def verify_(self) -> None:
        shape, order = value_shape(self.vector), self.permutation.get_values()
        expect(self, sorted(order) == list(range(len(shape))), "a permutation of the dimensions")
        permuted = tuple(shape[dim] for dim in order)
        expect(self, value_shape(self.result) == permuted, "a result of the permuted shape")


@irdl_op_definition
class ShapeCastOp(_LanesOp):
    """The same lanes in the same order, in another shape."""

    name = "vector.shape_cast"

    source = operand_def(_LanesOp.VECTOR)
    result = result_def(_LanesOp.VECTOR)

    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, result_type: Attribute):
        super().__init__(operands=(source,), result_types=(result_type,))

    def verify_(self) -> None:
        same = prod(value_shape(self.source)) == prod(value_shape(self.result))
        expect(self, same, "to keep the number of lanes")


def _verify_slice(
    op: IRDLOperation,
    offsets: Sequence[int],
    sizes: Sequence[int],
    shape: Sequence[int],
    strides: _Integers,
) -> None:
    expect(op, all(stride == 1 for stride in _values(strides)), "strides of 1")
    spans = zip(offsets, sizes, shape, strict=False)
    inside = all(0 <= offset < offset + size <= limit for offset, size, limit in spans)
    expect(op, inside, "a slice within the vector")


@irdl_op_definition
class ExtractStridedSliceOp(_LanesOp):
    """A slice of the leading dimensions of `source`."""

    name = "vector.extract_strided_slice"

    source = operand_def(_LanesOp.VECTOR)
    offsets = prop_def(_Integers)
    sizes = prop_def(_Integers)
    strides = prop_def(_Integers)
    result = result_def(_LanesOp.VECTOR)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, offsets: Sequence[int], result_type: VectorType):
        lists = {
            "offsets": offsets,
            "sizes": result_type.get_shape()[: len(offsets)],
            "strides": [1] * len(offsets),
        }
        properties = {name: _integers(values) for name, values in lists.items()}
        super().__init__(operands=(source,), result_types=(result_type,), properties=properties)

    def verify_(self) -> None:
        shape, sizes = value_shape(self.source), _values(self.sizes)
        counts = len(self.offsets) == len(sizes) == len(self.strides) <= len(shape)
        expect(self, counts, "an offset, a size and a stride for each sliced dimension")
        _verify_slice(self, _values(self.offsets), sizes, shape, self.strides)
        sliced = (*sizes, *shape[len(sizes) :])
        expect(self, value_shape(self.result) == sliced, "a result of the shape of the slice")


@irdl_op_definition
class InsertStridedSliceOp(_LanesOp):
    """`dest`, with `value_to_store` in its trailing dimensions at `offsets`."""

    name = "vector.insert_strided_slice"

    DEST: ClassVar = VarConstraint("DEST", _LanesOp.VECTOR)

    value_to_store = operand_def(_LanesOp.VECTOR)
    dest = operand_def(DEST)
    offsets = prop_def(_Integers)
    strides = prop_def(_Integers)
    result = result_def(DEST)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$value_to_store `,` $dest attr-dict `:` type($value_to_store) `into` type($dest)"
    )

    def __init__(self, value: SSAValue, dest: SSAValue, offsets: Sequence[int]):
        properties = {
            "offsets": _integers(offsets),
            "strides": _integers([1] * len(value_shape(value))),
        }
        super().__init__(operands=(value, dest), result_types=(dest.type,), properties=properties)

    def verify_(self) -> None:
        inserted, shape = value_shape(self.value_to_store), value_shape(self.dest)
        counts = len(self.strides) == len(inserted) <= len(shape) == len(self.offsets)
        expect(self, counts, "offsets for the destination and strides for the inserted vector")
        sizes = (1,) * (len(shape) - len(inserted)) + inserted
        _verify_slice(self, _values(self.offsets), sizes, shape, self.strides)


@irdl_op_definition
class FromElementsOp(_LanesOp):
    name = "vector.from_elements"

    elements = var_operand_def(_LanesOp.ELEMENT)
    dest = result_def(_LanesOp.VECTOR)

    assembly_format = "$elements attr-dict `:` type($dest)"

    def __init__(self, elements: Sequence[SSAValue], result_type: Attribute):
        super().__init__(operands=(elements,), result_types=(result_type,))

    def verify_(self) -> None:
        expect(self, len(self.elements) == prod(value_shape(self.dest)), "an operand for each lane")


@irdl_op_definition
class ToElementsOp(_LanesOp):
    name = "vector.to_elements"

    source = operand_def(_LanesOp.VECTOR)
    elements = var_result_def(_LanesOp.ELEMENT)

    def __init__(self, source: SSAValue):
        lanes = prod(value_shape(source)) if isa(source.type, VectorType) else 0
        results = [get_element_type_or_self(source.type)] * lanes
        super().__init__(operands=(source,), result_types=(results,))

    def verify_(self) -> None:
        expect(self, len(self.elements) == prod(value_shape(self.source)), "a result for each lane")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(parser.resolve_operand(name, parser.parse_type()))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.source.type)


@irdl_op_definition
class StepOp(_LanesOp):
    """Each lane holds its own index."""

    name = "vector.step"

    result = result_def(VectorType[IndexType])

    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, lanes: int):
        super().__init__(result_types=(VectorType(IndexType(), (lanes,)),))

    def verify_(self) -> None:
        expect(self, len(value_shape(self.result)) == 1, "a vector of one dimension")


@irdl_op_definition
class VectorScaleOp(_LanesOp):
    """The factor by which the target multiplies each scalable dimension."""

    name = "vector.vscale"

    res = result_def(IndexType)

    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=(IndexType(),))
