"""Turns constant tensors and global tensors into global buffers."""

from typing import cast

from xdsl.dialects.builtin import (
    IntegerAttr,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.rewriter import InsertPoint

from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import BufferType, GlobalTensorModel
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.program import TensorProgram


class ConstantGlobals:
    """The constant globals of one module. Equal constants share one."""

    def __init__(
        self, symbols: SymbolIndex, table: Operation, alignment: int | None, rewriter: IRRewriter
    ) -> None:
        self._symbols, self._table, self._rewriter = symbols, table, rewriter
        self._alignment = IntegerAttr(alignment, i64) if alignment else None

    def get(self, constant: Operation, value: Attribute, buffer_type: BufferType) -> Operation:
        """A `memref.get_global` of the value of `constant`, not yet inserted."""
        value, memref_type = _without_encoding(value), buffer_type.memref()
        known = self._symbols.constant(self._table, value, memref_type, self._alignment)
        symbol = SymbolRefAttr(known.sym_name) if known else self._add(constant, value, buffer_type)
        return memref.GetGlobalOp.create(result_types=[memref_type], properties={"name": symbol})

    def _add(self, constant: Operation, value: Attribute, buffer_type: BufferType) -> SymbolRefAttr:
        parts = [*map(str, buffer_type.shape), str(buffer_type.element)]
        stem = "__constant_" + "".join(filter(str.isalnum, "x".join(parts)))
        name = self._symbols.unused_name(self._table, stem)
        properties: dict[str, Attribute] = {
            "sym_name": StringAttr(name),
            "sym_visibility": StringAttr("private"),
            "type": buffer_type.memref(),
            "initial_value": value,
            "constant": UnitAttr(),
        }
        if self._alignment is not None:
            properties["alignment"] = self._alignment
        op = memref.GlobalOp.create(properties=properties, location=constant.location)
        last = self._symbols.newest_global.get(self._table)
        if last is None or last.parent is None:
            self._rewriter.insert(op, InsertPoint.at_start(self._table.regions[0].block))
        else:
            self._rewriter.insert(op, InsertPoint.after(last))
        return SymbolRefAttr(name)


def plan_global_buffers(program: TensorProgram) -> list[tuple[Operation, Operation]]:
    """Each global tensor of a module, with a `memref.global` for it that is not yet inserted."""
    found: list[tuple[Operation, Operation]] = []
    for op, model in zip(program.order.ops, program.order.models, strict=True):
        if isinstance(model, GlobalTensorModel) and program.options.covers(op):
            found.append((op, _global_buffer(op, model, program)))
    return found


def _global_buffer(op: Operation, model: GlobalTensorModel, program: TensorProgram) -> Operation:
    buffer_type = program.options.buffer_type(model.tensor_type(op), op)
    if not buffer_type.is_static:
        raise BufferizationError.at(
            op, "has a dynamic shape, which a memref.global cannot have. Give it a static one."
        )
    properties: dict[str, Attribute] = {"type": buffer_type.memref()}
    for name in ("sym_name", "sym_visibility"):
        if (entry := op.get_attr_or_prop(name)) is not None:
            properties[name] = entry
    if (value := model.initial_value(op)) is not None:
        properties["initial_value"] = _without_encoding(value)
    if not model.is_mutable(op):
        properties["constant"] = UnitAttr()
    # Whoever defines an external one has chosen its alignment.
    if value is not None and (alignment := program.options.allocator.alignment):
        properties["alignment"] = IntegerAttr(alignment, i64)
    others = {name: entry for name, entry in op.attributes.items() if "." in name}
    return memref.GlobalOp.create(properties=properties, attributes=others)


def _without_encoding(value: Attribute) -> Attribute:
    """A global's initial value must be a plain tensor."""
    if not isinstance(value, ParametrizedAttribute):
        return value
    parameters = list(value.parameters)
    for i, old in enumerate(parameters):
        if isinstance(old, TensorType) and not isinstance(old.encoding, NoneAttr):
            encoded = cast(TensorType, old)
            parameters[i] = TensorType(encoded.element_type, encoded.shape)
            return type(value).new(parameters)
    return value
