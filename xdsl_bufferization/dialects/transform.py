"""The bufferization ops of the transform dialect."""

from collections.abc import Mapping

from xdsl.dialects import transform as stock
from xdsl.dialects.builtin import I32, BoolAttr, IntegerAttr, StringAttr, UnitAttr, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_bufferization.compat.registration import extended

__all__ = [
    "BufferLoopHoistingOp",
    "BufferizeToAllocationOp",
    "EliminateEmptyTensorsOp",
    "EmptyTensorToAllocTensorOp",
    "OneShotBufferizeOp",
    "Transform",
]

_FALSE, _TRUE = BoolAttr.from_bool(False), BoolAttr.from_bool(True)
_LAYOUTS = ("InferLayoutMap", "IdentityLayoutMap", "FullyDynamicLayoutMap")
_LAYOUT_PROPERTY = "function_boundary_type_conversion"
_COPY_OPS = ("memref.copy", "linalg.copy")
_FILLING_OPS = ("bufferization.materialize_in_destination", *_COPY_OPS)
_ALLOCATING_OPS = ("memref.alloc", "memref.alloca")


@irdl_op_definition
class BufferLoopHoistingOp(IRDLOperation):
    """Hoists allocations out of the loops within each target, and never out of the target."""

    name = "transform.bufferization.buffer_loop_hoisting"

    target = operand_def(stock.TransformHandleType)

    assembly_format = "$target attr-dict `:` type($target)"

    def __init__(self, target: SSAValue):
        super().__init__(operands=[target])


@irdl_op_definition
class OneShotBufferizeOp(IRDLOperation):
    """Runs `one-shot-bufferize` on each target, which is a module or a function."""

    name = "transform.bufferization.one_shot_bufferize"

    target = operand_def(stock.TransformHandleType)
    transformed = result_def(stock.TransformHandleType)

    function_boundary_type_conversion = opt_prop_def(IntegerAttr[I32])
    allow_return_allocs_from_loops = prop_def(BoolAttr, default_value=_FALSE)
    allow_unknown_ops = prop_def(BoolAttr, default_value=_FALSE)
    bufferize_function_boundaries = prop_def(BoolAttr, default_value=_FALSE)
    dump_alias_sets = prop_def(BoolAttr, default_value=_FALSE)
    test_analysis_only = prop_def(BoolAttr, default_value=_FALSE)
    print_conflicts = prop_def(BoolAttr, default_value=_FALSE)
    check_parallel_regions = prop_def(BoolAttr, default_value=_TRUE)
    memcpy_op = prop_def(StringAttr, default_value=StringAttr(_COPY_OPS[0]))

    def __init__(self, target: SSAValue, options: Mapping[str, Attribute] | None = None):
        super().__init__(operands=[target], result_types=[target.type], properties=options)

    def verify_(self) -> None:
        layout = self.function_boundary_type_conversion
        if layout is not None and layout.value.data not in range(len(_LAYOUTS)):
            raise VerifyException(f"the layout must be one of {', '.join(_LAYOUTS)}")
        if self.memcpy_op.data not in _COPY_OPS:
            raise VerifyException(f"'memcpy_op' must be one of {', '.join(_COPY_OPS)}")
        for name in ("print_conflicts", "dump_alias_sets"):
            if self.properties[name] == _TRUE and self.test_analysis_only == _FALSE:
                raise VerifyException(f"'{name}' requires 'test_analysis_only'")

    @classmethod
    def parse(cls, parser: Parser) -> "OneShotBufferizeOp":
        written: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("layout"):
            with parser.in_braces():
                layout = parser.parse_identifier()
                if layout not in _LAYOUTS:
                    parser.raise_error(f"the layout must be one of {', '.join(_LAYOUTS)}")
            written[_LAYOUT_PROPERTY] = IntegerAttr(_LAYOUTS.index(layout), i32)
        target = parser.parse_unresolved_operand()
        written |= parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        if len(signature.inputs) != 1 or len(signature.outputs) != 1:
            parser.raise_error("expected the types of one operand and one result")
        known = cls.get_irdl_definition().properties
        return cls.build(
            operands=[parser.resolve_operand(target, signature.inputs.data[0])],
            result_types=signature.outputs.data,
            properties={name: value for name, value in written.items() if name in known},
            attributes={name: value for name, value in written.items() if name not in known},
        )

    def print(self, printer: Printer) -> None:
        if (layout := self.function_boundary_type_conversion) is not None:
            printer.print_string(f" layout{{{_LAYOUTS[layout.value.data]}}}")
        printer.print_string(" ")
        printer.print_ssa_value(self.target)
        known = self.get_irdl_definition().properties
        options = {
            name: value
            for name, value in self.properties.items()
            if name != _LAYOUT_PROPERTY and value != known[name].default_value
        }
        printer.print_op_attributes(options | self.attributes)
        printer.print_string(" : ")
        printer.print_operation_type(self)


@irdl_op_definition
class EliminateEmptyTensorsOp(IRDLOperation):
    """Runs `eliminate-empty-tensors` within each target."""

    name = "transform.bufferization.eliminate_empty_tensors"

    target = operand_def(stock.TransformHandleType)

    assembly_format = "$target attr-dict `:` type($target)"

    def __init__(self, target: SSAValue):
        super().__init__(operands=[target])


@irdl_op_definition
class EmptyTensorToAllocTensorOp(IRDLOperation):
    """Replaces each target, a `tensor.empty`, by a `bufferization.alloc_tensor`."""

    name = "transform.bufferization.empty_tensor_to_alloc_tensor"

    target = operand_def(stock.OperationType("tensor.empty"))
    transformed = result_def(stock.OperationType("bufferization.alloc_tensor"))

    assembly_format = "$target attr-dict `:` functional-type(operands, results)"

    def __init__(self, target: SSAValue):
        transformed = stock.OperationType("bufferization.alloc_tensor")
        super().__init__(operands=[target], result_types=[transformed])


@irdl_op_definition
class BufferizeToAllocationOp(IRDLOperation):
    """Gives each target a new allocation for its result, and bufferizes the target into it."""

    name = "transform.structured.bufferize_to_allocation"

    target = operand_def(stock.TransformHandleType)
    allocated_buffer = result_def(stock.AnyValueType())
    new_ops = result_def(stock.AnyOpType())

    memory_space = opt_prop_def(Attribute)
    memcpy_op = prop_def(StringAttr, default_value=StringAttr(_FILLING_OPS[0]))
    alloc_op = prop_def(StringAttr, default_value=StringAttr(_ALLOCATING_OPS[0]))
    bufferize_destination_only = opt_prop_def(UnitAttr)
    emit_dealloc = opt_prop_def(UnitAttr)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$target attr-dict `:` type($target)"

    def __init__(self, target: SSAValue, options: Mapping[str, Attribute] | None = None):
        results = [stock.AnyValueType(), stock.AnyOpType()]
        super().__init__(operands=[target], result_types=results, properties=options)

    def verify_(self) -> None:
        if self.memcpy_op.data not in _FILLING_OPS:
            raise VerifyException(f"'memcpy_op' must be one of {', '.join(_FILLING_OPS)}")
        if self.alloc_op.data not in _ALLOCATING_OPS:
            raise VerifyException(f"'alloc_op' must be one of {', '.join(_ALLOCATING_OPS)}")


Transform = extended(
    stock.Transform,
    [
        BufferLoopHoistingOp,
        BufferizeToAllocationOp,
        EliminateEmptyTensorsOp,
        EmptyTensorToAllocTensorOp,
        OneShotBufferizeOp,
    ],
)
