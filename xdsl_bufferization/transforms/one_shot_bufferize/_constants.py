"""Turns constant tensors into constant globals."""

from typing import cast

from xdsl.dialects.builtin import (
    IntegerAttr,
    ModuleOp,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute

from xdsl_bufferization.compat.raw_ir import ops_of
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import BufferType


class Globals:
    """The constant globals of one module. Equal constants share one."""

    def __init__(self, module: ModuleOp, alignment: int | None) -> None:
        self._block = module.body.block
        self._alignment = IntegerAttr(alignment, i64) if alignment else None
        self._last: Operation | None = None
        self._names: set[str] = set()
        self._counts: dict[str, int] = {}
        self._known: dict[tuple[Attribute, Attribute], SymbolRefAttr] = {}
        for op in ops_of(self._block):
            if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr):
                self._names.add(name.data)
            if isinstance(op, memref.GlobalOp) and op.constant and op.alignment == self._alignment:
                value = op.properties.get("initial_value", UnitAttr())
                self._known.setdefault((value, op.type), SymbolRefAttr(op.sym_name))

    def get(self, constant: Operation, buffer_type: BufferType) -> Operation:
        """A `memref.get_global` of the value of `constant`, not yet inserted."""
        value, memref_type = _without_encoding(constant.properties["value"]), buffer_type.memref()
        if (symbol := self._known.get((value, memref_type))) is None:
            symbol = self._known[value, memref_type] = self._add(constant, value, buffer_type)
        return memref.GetGlobalOp.create(result_types=[memref_type], properties={"name": symbol})

    def _add(self, constant: Operation, value: Attribute, buffer_type: BufferType) -> SymbolRefAttr:
        parts = [*map(str, buffer_type.shape), str(buffer_type.element)]
        stem = name = "__constant_" + "".join(filter(str.isalnum, "x".join(parts)))
        while name in self._names:
            self._counts[stem] = self._counts.get(stem, -1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._names.add(name)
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
        if self._last is None:
            self._block.insert_op_before(op, cast(Operation, self._block.first_op))
        else:
            self._block.insert_op_after(op, self._last)
        self._last = op
        return SymbolRefAttr(name)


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
