"""In MLIR, an identity map is the same as no layout, and memory space 0 the same as none.

xDSL keeps what the text says. It still prints that, but the types now compare equal. A type that
spells out neither keeps the hash that xDSL gives it.
"""

from typing import cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.compat.patching import replace

_NONE = NoneAttr()
_UNIT_STRIDE = StridedLayoutAttr([1])


def layout_of(type: MemRefType) -> Attribute:
    """The layout, or a `NoneAttr` for an identity map."""
    layout = type.layout
    if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(type.get_num_dims()):
        return _NONE
    return layout


def has_identity_layout(type: MemRefType) -> bool:
    """Whether MLIR takes the layout for the identity.

    It does so for `strided<[1]>`, though that is not the plain type, but not for `strided<[4, 1]>`.
    """
    layout = layout_of(type)
    return isinstance(layout, NoneAttr) or layout == _UNIT_STRIDE


def memory_space_of(type: MemRefType | UnrankedMemRefType) -> Attribute:
    """The memory space, or a `NoneAttr` for the default one."""
    space = type.memory_space
    is_zero = isinstance(space, IntegerAttr) and space.value.data == 0
    return _NONE if is_zero else type.memory_space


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
        and (self.layout == that.layout or layout_of(self) == layout_of(that))
        and (
            self.memory_space == that.memory_space or memory_space_of(self) == memory_space_of(that)
        )
    )


@replace(MemRefType, "__hash__")
def hash_memref_type(self: MemRefType) -> int:
    return hash((self.shape, self.element_type, layout_of(self), memory_space_of(self)))
