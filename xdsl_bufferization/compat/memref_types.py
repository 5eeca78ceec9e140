"""In MLIR, an identity map is the same as no layout, and memory space 0 the same as none.

xDSL keeps what the text says. It still prints that, but the types now compare equal.
"""

from typing import cast

from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr, MemRefType, NoneAttr
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.compat.patching import replace


def has_identity_layout(type: MemRefType) -> bool:
    layout = type.layout
    if isinstance(layout, AffineMapAttr):
        return layout.data == AffineMap.identity(type.get_num_dims())
    return isinstance(layout, NoneAttr)


def memory_space_of(type: MemRefType) -> Attribute:
    """The memory space, or a `NoneAttr` for the default one."""
    space = type.memory_space
    is_zero = isinstance(space, IntegerAttr) and space.value.data == 0
    return NoneAttr() if is_zero else type.memory_space


@replace(MemRefType, "__eq__")
def same_memref_type(self: MemRefType, other: object) -> bool:
    if self is other:
        return True
    if other.__class__ is not MemRefType:
        return False
    that = cast(MemRefType, other)
    return (
        self.shape == that.shape
        and self.element_type == that.element_type
        and (
            self.layout == that.layout or (has_identity_layout(self) and has_identity_layout(that))
        )
        and (
            self.memory_space == that.memory_space or memory_space_of(self) == memory_space_of(that)
        )
    )


@replace(MemRefType, "__hash__")
def hash_memref_type(self: MemRefType) -> int:
    layout = None if has_identity_layout(self) else self.layout
    return hash((self.shape, self.element_type, layout))
