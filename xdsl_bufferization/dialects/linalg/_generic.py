"""What `linalg.generic` and `linalg.index` lack."""

from typing import Self, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.dialects.linalg import ops as stock
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute
from xdsl.irdl import traits_def
from xdsl.parser import Parser

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import parse_results, take_properties
from xdsl_bufferization.dialects.linalg import _syntax as syntax

_ITERATORS: dict[Attribute, Attribute] = {
    StringAttr(str(kind)): IteratorTypeAttr(kind) for kind in IteratorType
}


@amend
class GenericOp(stock.GenericOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Also reads an alias for the maps, other attributes beside them, and several results."""
        position = parser.pos
        head = parser.parse_attribute()
        if not isinstance(head, DictionaryAttr):
            parser.raise_error(
                "expected a dictionary of indexing_maps and iterator_types", position
            )
        attributes = dict(head.data)
        if isinstance(kinds := attributes.get("iterator_types"), ArrayAttr):
            names = cast(ArrayAttr[Attribute], kinds)
            attributes["iterator_types"] = ArrayAttr(_ITERATORS.get(name, name) for name in names)
        properties = take_properties(cls, attributes)
        inputs = syntax.parse_operands(parser, "ins")
        outputs = syntax.parse_operands(parser, "outs")
        attributes |= syntax.parse_trailing_attributes(parser)
        body = parser.parse_region()
        return cls.build(
            operands=(inputs, outputs),
            result_types=(parse_results(parser),),
            properties=properties,
            attributes=attributes,
            regions=(body,),
        )


@amend
class IndexOp(stock.IndexOp):
    def verify_(self) -> None:
        parent = self.parent_op()
        inside = parent is None or isinstance(parent, LinalgStructuredOperation)
        expect(self, inside, "parent op 'linalg.generic', or another structured op")


# Its only trait demands a `linalg.generic` as the parent, and means nothing to any pass.
IndexOp.traits = IndexOp.get_irdl_definition().traits = traits_def()
