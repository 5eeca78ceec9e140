"""What the attribute of a constant holds."""

from typing import cast

from xdsl.dialects.builtin import ComplexType, DenseIntOrFPElementsAttr, IntegerType, Signedness
from xdsl.ir import Attribute


def splat_element(value: Attribute) -> Attribute | None:
    """The one element that `value` has everywhere, if an `arith.constant` can give it."""
    if not isinstance(value, DenseIntOrFPElementsAttr):
        return None
    elements = cast(DenseIntOrFPElementsAttr, value)
    if not len(elements) or not elements.is_splat():
        return None
    element = elements.get_element_type()
    if isinstance(element, ComplexType):
        return None
    if isinstance(element, IntegerType) and element.signedness.data is not Signedness.SIGNLESS:
        return None
    return next(iter(elements.iter_attrs()))
