"""The scatter of torch-mlir's tm_tensor dialect, with which PyTorch writes a static cache."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    BoolAttr,
    DenseArrayBase,
    IntegerType,
    MemRefType,
    TensorType,
    i64,
)
from xdsl.ir import Dialect, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    ParsePropInAttrDict,
    base,
    irdl_op_definition,
    lazy_traits_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import HasParent, IsTerminator, Pure, SingleBlockImplicitTerminator
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects._checks import (
    check_same_elements,
    element_of,
    require,
    shapes_agree,
    value_shape,
)

__all__ = ["ScatterOp", "TMTensor", "YieldOp"]


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "tm_tensor.yield"

    arguments = var_operand_def()

    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(ScatterOp), Pure()))
    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"

    def __init__(self, *arguments: SSAValue | Operation):
        super().__init__(operands=[arguments])


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """Combines each slice `updates[n]` with the part of `original` that `indices[n]` points to.

    A slice lies along the last dimensions of `original`. Its offset in dimension
    `dimension_map[k]` is `indices[n, k]`, and 0 in the others. `body` takes an element of the
    slice and the old element, and yields the new one. On buffers, the op has no result.
    """

    name = "tm_tensor.scatter"

    inputs = var_operand_def(base(TensorType) | base(MemRefType))
    outputs = var_operand_def(base(TensorType) | base(MemRefType))
    res = var_result_def(TensorType)
    dimension_map = prop_def(DenseArrayBase[I64])
    unique_indices = prop_def(BoolAttr)
    body = region_def("single_block")

    traits = traits_def(SingleBlockImplicitTerminator(YieldOp))
    irdl_options = (AttrSizedOperandSegments(as_property=True), ParsePropInAttrDict())
    assembly_format = (
        "attr-dict `unique_indices` `(` $unique_indices `)` "
        "`ins` `(` $inputs `:` type($inputs) `)` `outs` `(` $outputs `:` type($outputs) `)` "
        "$body (`->` type($res)^)?"
    )

    def __init__(
        self,
        updates: SSAValue | Operation,
        indices: SSAValue | Operation,
        original: SSAValue | Operation,
        dimension_map: Sequence[int],
        body: Region,
        unique_indices: bool = True,
    ):
        type = SSAValue.get(original).type
        super().__init__(
            operands=[[updates, indices], [original]],
            result_types=[[type] if isa(type, TensorType) else []],
            properties={
                "dimension_map": DenseArrayBase.from_list(i64, dimension_map),
                "unique_indices": BoolAttr.from_bool(unique_indices),
            },
            regions=[body],
        )

    @property
    def updates(self) -> SSAValue:
        return self.inputs[0]

    @property
    def indices(self) -> SSAValue:
        return self.inputs[1]

    @property
    def original(self) -> SSAValue:
        return self.outputs[0]

    def verify_(self) -> None:
        require(
            len(self.inputs) == 2 and len(self.outputs) == 1,
            "expected updates and indices as inputs, and one output",
        )
        on_tensors = isinstance(self.original.type, TensorType)
        require(
            all(isinstance(type, TensorType) == on_tensors for type in self.operand_types),
            "the operands must be all tensors or all buffers",
        )
        require(
            self.result_types == ((self.original.type,) if on_tensors else ()),
            "a tensor output gives a result of its type, and a buffer gives none",
        )
        check_same_elements(self.updates.type, self.original.type)
        self._verify_shapes()
        element, block = element_of(self.original.type), self.body.block
        require(
            block.arg_types == (element, element)
            and block.last_op is not None
            and block.last_op.operand_types == (element,),
            "the body must take two elements and yield one",
        )

    def _verify_shapes(self) -> None:
        updates, indices, original = map(value_shape, self.operands)
        dimensions = self.dimension_map.get_values()
        require(
            len(indices) == 2 and isinstance(element_of(self.indices.type), IntegerType),
            "the indices must be a matrix of integers",
        )
        require(
            indices[1] == len(dimensions) == len(set(dimensions))
            and all(dimension in range(len(original)) for dimension in dimensions),
            "'dimension_map' must give each column of the indices its own dimension of the output",
        )
        require(
            shapes_agree(updates[:1], indices[:1]), "expected an update for each row of indices"
        )
        sizes = updates[1:]
        require(
            len(sizes) <= len(original) <= len(sizes) + len(dimensions),
            "the indices and the updates must cover the dimensions of the output",
        )
        for size, room in zip(reversed(sizes), reversed(original), strict=False):
            require(
                DYNAMIC_INDEX in (size, room) or size <= room, "an update is larger than the output"
            )


TMTensor = Dialect("tm_tensor", [ScatterOp, YieldOp])
