"""The tensor ops that xDSL lacks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerType,
    SignlessIntegerConstraint,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.tensor import YieldOp
from xdsl.dialects.utils import DynamicIndexList
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure, RecursiveMemoryEffect, SingleBlockImplicitTerminator
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects._checks import (
    ANY_TENSOR,
    check_same_elements,
    check_shapes_agree,
    check_slice,
    element_of,
    require,
    shape_of,
)
from xdsl_bufferization.dialects._slices import Mixed, slice_fields

_INDEX_TENSOR = TensorType.constr(SignlessIntegerConstraint | base(IndexType))


@irdl_op_definition
class BitcastOp(IRDLOperation):
    """Reads the bits of each element as another type of the same width."""

    name = "tensor.bitcast"

    source = operand_def(ANY_TENSOR)
    dest = result_def(ANY_TENSOR)

    traits = traits_def(Pure())

    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def __init__(self, source: SSAValue | Operation, result_type: Attribute):
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        old, new = element_of(self.source.type), element_of(self.dest.type)
        if not isa(old, IntegerType | AnyFloat) or not isa(new, IntegerType | AnyFloat):
            raise VerifyException("the elements must be integers or floats")
        require(old.bitwidth == new.bitwidth, "the elements must have the same width")
        check_shapes_agree(self.source.type, self.dest.type)


@irdl_op_definition
class RankOp(IRDLOperation):
    """The number of dimensions of `tensor`."""

    name = "tensor.rank"

    tensor = operand_def(ANY_TENSOR)
    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue | Operation):
        super().__init__(operands=[tensor], result_types=[IndexType()])


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """A tensor whose body computes each element from its indices."""

    name = "tensor.generate"

    dynamic_extents = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect(), SingleBlockImplicitTerminator(YieldOp))

    assembly_format = "$dynamic_extents $body attr-dict `:` type($result)"

    def __init__(
        self,
        dynamic_extents: Sequence[SSAValue | Operation],
        body: Region | Block,
        result_type: Attribute,
    ):
        super().__init__(
            operands=[dynamic_extents],
            result_types=[result_type],
            regions=[Region(body) if isinstance(body, Block) else body],
        )

    def verify_(self) -> None:
        shape, body = self.result.type.get_shape(), self.body.block
        require(
            shape.count(DYNAMIC_INDEX) == len(self.dynamic_extents),
            "expected an extent for each dynamic dimension of the result",
        )
        require(
            tuple(body.arg_types) == (IndexType(),) * len(shape),
            "the body must take an index for each dimension",
        )
        require(
            body.last_op and tuple(body.last_op.operand_types) == (self.result.type.element_type,),
            "the body must yield one element of the result",
        )


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """Inserts the slice of one iteration of `scf.forall` into a shared output."""

    name = "tensor.parallel_insert_slice"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    assembly_format = (
        "$source `into` $dest `` custom<DynamicIndexList>($offsets, $static_offsets) "
        "custom<DynamicIndexList>($sizes, $static_sizes) "
        "custom<DynamicIndexList>($strides, $static_strides) "
        "attr-dict `:` type($source) `into` type($dest)"
    )
    custom_directives = (DynamicIndexList,)

    def __init__(
        self,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        offsets: Mixed,
        sizes: Mixed,
        strides: Mixed | None,
    ):
        fields = slice_fields(offsets, sizes, strides)
        super().__init__(operands=[source, dest, *fields.operands], properties=fields.properties)

    @classmethod
    def from_mixed(
        cls,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        offsets: Mixed,
        sizes: Mixed,
        strides: Mixed | None = None,
    ) -> Self:
        """The constructor, under the name that the other slice ops have for it."""
        return cls(source, dest, offsets, sizes, strides)

    def verify_(self) -> None:
        parent = self.parent_op()
        require(
            parent is None or parent.name == "scf.forall.in_parallel",
            "expects parent op 'scf.forall.in_parallel'",
        )
        check_slice(self, whole=self.dest, part=self.source)


@irdl_op_definition
class GatherOp(IRDLOperation):
    """Collects the slices of `source` at the coordinates along the last dimension of `indices`."""

    name = "tensor.gather"

    source = operand_def(TensorType)
    indices = operand_def(_INDEX_TENSOR)
    gather_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)

    traits = traits_def(Pure())

    assembly_format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? "
        "attr-dict `:` functional-type(operands, results)"
    )

    def __init__(
        self,
        source: SSAValue | Operation,
        indices: SSAValue | Operation,
        gather_dims: Sequence[int],
        result_type: Attribute,
        unique: bool = False,
    ):
        super().__init__(
            operands=[source, indices],
            result_types=[result_type],
            properties={
                "gather_dims": DenseArrayBase.from_list(i64, gather_dims),
                "unique": UnitAttr() if unique else None,
            },
        )

    def verify_(self) -> None:
        dims = self.gather_dims.get_values()
        _check_slices(self.source.type, self.indices.type, dims, self.result.type)


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """`dest` with the slices of `source` at the coordinates in `indices`: the reverse of gather."""

    name = "tensor.scatter"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    indices = operand_def(_INDEX_TENSOR)
    scatter_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)

    traits = traits_def(Pure())

    assembly_format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` "
        "(`unique` $unique^)? attr-dict `:` functional-type(operands, results)"
    )

    def __init__(
        self,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        indices: SSAValue | Operation,
        scatter_dims: Sequence[int],
    ):
        super().__init__(
            operands=[source, dest, indices],
            result_types=[SSAValue.get(dest).type],
            properties={
                "scatter_dims": DenseArrayBase.from_list(i64, scatter_dims),
                "unique": UnitAttr(),
            },
        )

    def verify_(self) -> None:
        require(self.unique is not None, "the indices must be marked 'unique'")
        dims = self.scatter_dims.get_values()
        _check_slices(self.dest.type, self.indices.type, dims, self.source.type)


def _check_slices(
    whole: Attribute, indices: Attribute, dims: Sequence[int], slices: Attribute
) -> None:
    """Checks that `slices` has one slice of `whole` for each coordinate in `indices`."""
    shape, index_shape = shape_of(whole) or (), shape_of(indices) or ()
    require(
        dims and all(a < b for a, b in pairwise((-1, *dims, len(shape)))),
        "the dimensions must be some of the tensor's, in rising order",
    )
    require(
        index_shape[-1:] == (len(dims),),
        "the last size of the indices must be the number of dimensions",
    )
    check_same_elements(whole, slices)
    with_ones = (*index_shape[:-1], *(1 if dim in dims else n for dim, n in enumerate(shape)))
    without = (*index_shape[:-1], *(n for dim, n in enumerate(shape) if dim not in dims))
    if shape_of(slices) not in (with_ones, without):
        expected = TensorType(element_of(whole), with_ones)
        raise VerifyException(f"expected {expected} or its rank-reduced form, but got {slices}")
