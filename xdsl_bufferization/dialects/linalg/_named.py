"""Makes an op class of each row of the table. Stock ops take their bodies and maps from it too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar, Self, cast

from xdsl.dialects import linalg as stock_dialect
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    MemRefType,
    TensorType,
)
from xdsl.dialects.linalg import ops as stock
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import OptPropertyDef, irdl_op_definition, opt_prop_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.compat.building import outside_implicit_builder
from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import parse_results, print_results, take_properties
from xdsl_bufferization.dialects.linalg import _bodies as bodies
from xdsl_bufferization.dialects.linalg import _syntax as syntax
from xdsl_bufferization.dialects.linalg import _table as table
from xdsl_bufferization.dialects.linalg._attributes import (
    ElementwiseKindAttr,
    TypeFn,
    TypeFnAttr,
)
from xdsl_bufferization.dialects.linalg._checks import verify_structure

Maps = ArrayAttr[AffineMapAttr]

_UNPRINTED = ("operandSegmentSizes", "linalg.memoized_indexing_maps")
_UNSIGNED = TypeFnAttr(TypeFn.CAST_UNSIGNED)


@lru_cache(maxsize=1024)
def iterators(loops: str) -> ArrayAttr[IteratorTypeAttr]:
    """A reduction for each letter in upper case, and a parallel loop for any other."""
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return ArrayAttr(reduction if loop.isupper() else parallel for loop in loops)


def rank(value: SSAValue) -> int:
    kind = value.type
    return len(kind.shape.data) if isinstance(kind, TensorType | MemRefType) else 0


def pointwise_maps(operands: Sequence[SSAValue]) -> Maps:
    """The identity for each operand, but for those of rank 0, which are broadcast."""
    return _pointwise_maps(tuple(map(rank, operands)))


@lru_cache(maxsize=1024)
def _pointwise_maps(ranks: tuple[int, ...]) -> Maps:
    return ArrayAttr(
        AffineMapAttr(AffineMap.identity(ranks[-1]) if dims else AffineMap(ranks[-1], 0, ()))
        for dims in ranks
    )


@lru_cache(maxsize=1024)
def _table_maps(signature: str, *steps: tuple[int, ...]) -> Maps:
    return ArrayAttr(map(AffineMapAttr, table.indexing_maps(signature, *steps)))


def _default_maps(name: str, operands: Sequence[SSAValue]) -> Maps:
    row = table.ROWS.get(name)
    return _table_maps(row.signature) if row and row.signature else pointwise_maps(operands)


def _window_steps(op: NamedOperation, name: str, windows: int) -> tuple[int, ...]:
    given = cast(DenseIntElementsAttr | None, op.properties.get(name))
    if given is None:
        return ()
    expect(op, len(given) == windows, f"{windows} {name}")
    return tuple(given.get_values())


def _row(name: str, properties: Mapping[str, Attribute]) -> table.Row:
    if isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
        return table.Row(bodies.arity(kind.data), bodies.pointwise(kind.data))
    return _STOCK_ROWS.get(name) or table.ROWS.get(name) or table.ROWS["linalg.copy"]


def _body(name: str, operands: Sequence[SSAValue], properties: Mapping[str, Attribute]) -> Region:
    row = _row(name, properties)
    unsigned = row.unsigned or properties.get("cast") == _UNSIGNED
    with outside_implicit_builder():
        body = bodies.Body([syntax.element_type(operand) for operand in operands], unsigned)
        return body.finish(row.computation(body))


class NamedOp(NamedOperation):
    """The base of the ops that the table defines. Their name says what their body computes."""

    PRINT_ATTRS_IN_FRONT: ClassVar[bool] = True

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        attributes: Mapping[str, Attribute] | None = None,
    ):
        """`attributes` may hold `strides`, `dilations`, `indexing_maps`, `cast` and `kind`."""
        operands, attributes = (*inputs, *outputs), dict(attributes or {})
        properties = _properties(type(self), operands, attributes)
        body = _body(self.name, operands, properties)
        super().__init__(
            inputs, outputs, [syntax.tensor_types(outputs)], properties, attributes, body
        )

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return _body(cls.name, (*inputs, *outputs), {})

    def get_indexing_maps(self) -> Maps:
        if (given := self.properties.get("indexing_maps")) is not None:
            return cast(Maps, given)
        row = table.ROWS.get(self.name)
        if row is None or not row.windows:
            return _default_maps(self.name, self.operands)
        steps = (_window_steps(self, name, row.windows) for name in ("strides", "dilations"))
        return _table_maps(row.signature, *steps)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        return [entry.data for entry in self.get_indexing_maps()]

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        row = table.ROWS.get(self.name)
        if row and row.signature:
            return iterators(table.loops(row.signature))
        return iterators("p" * rank(self.operands[-1]) if self.operands else "")

    def verify_(self) -> None:
        inputs = _row(self.name, self.properties).inputs
        counts = (len(self.inputs), len(self.outputs))
        expect(self, counts == (inputs, 1), f"{inputs} inputs and one output")
        verify_structure(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.pos
        attributes: dict[str, Attribute] = {}
        for keyword in ("kind", "indexing_maps"):
            if parser.parse_optional_keyword(keyword):
                parser.parse_punctuation("=")
                attributes[keyword] = parser.parse_attribute()
        attributes |= parser.parse_optional_properties_dict() | parser.parse_optional_attr_dict()
        inputs = syntax.parse_operands(parser, "ins")
        outputs = syntax.parse_operands(parser, "outs")
        attributes |= syntax.parse_trailing_attributes(parser) | parser.parse_optional_attr_dict()
        results = parse_results(parser)

        operands = (*inputs, *outputs)
        properties = _properties(cls, operands, attributes)
        if len(operands) < (needed := _row(cls.name, properties).inputs):
            parser.raise_error(f"'{cls.name}' expects {needed} inputs and one output", position)
        return cls.build(
            operands=(inputs, outputs),
            result_types=(results,),
            properties=properties,
            attributes=attributes,
            regions=(_body(cls.name, operands, properties),),
        )

    def print(self, printer: Printer) -> None:
        attributes = self.attributes | self.properties
        for name in _UNPRINTED:
            attributes.pop(name, None)
        if "kind" in self.properties:
            printer.print_string(" kind=")
            printer.print_attribute(attributes.pop("kind"))
        if "indexing_maps" in self.properties:
            maps = attributes.pop("indexing_maps")
            if self.name == "linalg.contract" or maps != _default_maps(self.name, self.operands):
                printer.print_string(" indexing_maps = ")
                printer.print_attribute(maps)
        # MLIR cannot read `attrs = ` after a named op, which is how xDSL prints some.
        trailing = attributes and not self.PRINT_ATTRS_IN_FRONT and stock_syntax_wanted()
        if not trailing:
            printer.print_op_attributes(attributes)
        syntax.print_operands(printer, self.inputs, self.outputs)
        if trailing:
            printer.print_string(" attrs = ")
            printer.print_op_attributes(attributes)
        print_results(printer, self)


def _properties(
    op_type: type[NamedOperation], operands: Sequence[SSAValue], attributes: dict[str, Attribute]
) -> dict[str, Attribute]:
    """Takes the properties out of `attributes`, and adds the maps that MLIR spells out."""
    properties = take_properties(op_type, attributes)
    if isinstance(op_type.get_irdl_definition().properties.get("indexing_maps"), OptPropertyDef):
        properties.setdefault("indexing_maps", _default_maps(op_type.name, operands))
    return properties


# `irdl_op_definition` is slow, so it runs once for each set of properties and not for each op.


@irdl_op_definition
class _PlainOp(NamedOp):
    name = "linalg.named"


@irdl_op_definition
class _WindowOp(NamedOp):
    name = "linalg.named"

    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)


@irdl_op_definition
class _BatchMatmulOp(NamedOp):
    name = "linalg.named"

    indexing_maps = opt_prop_def(Maps)
    cast = opt_prop_def(TypeFnAttr)


@irdl_op_definition
class ContractOp(NamedOp):
    """A product of two inputs, summed over the loops that do not index the output."""

    name = "linalg.contract"

    indexing_maps = prop_def(Maps)
    cast = opt_prop_def(TypeFnAttr)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        expect(self, self.indexing_maps.data, "an indexing map for each operand")
        output = self.indexing_maps.data[-1].data
        kept = (AffineDimExpr(dim) in output.results for dim in range(output.num_dims))
        return iterators("".join("p" if parallel else "R" for parallel in kept))


@irdl_op_definition
class ElementwiseOp(NamedOp):
    """Applies the function `kind`. Its maps may transpose and broadcast the inputs."""

    name = "linalg.elementwise"

    kind = prop_def(ElementwiseKindAttr)
    indexing_maps = opt_prop_def(Maps)


def _define(name: str, row: table.Row) -> type[NamedOperation]:
    if name == ContractOp.name:
        return ContractOp
    if name in ("linalg.batch_matmul", "linalg.batch_reduce_matmul"):
        base = _BatchMatmulOp
    else:
        base = _WindowOp if row.windows else _PlainOp
    class_name = name.removeprefix("linalg.").title().replace("_", "") + "Op"
    return cast(
        type[NamedOperation], type(class_name, (base,), {"name": name, "__module__": __name__})
    )


def _initialize_stock(
    self: NamedOperation,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue] = (),
    res: Sequence[Attribute] | None = None,
    attributes: Mapping[str, Attribute] | None = None,
    *,
    strides: Attribute | None = None,
    dilations: Attribute | None = None,
) -> None:
    """Without `res`, most stock ops give a buffer a result, and the others give a tensor none."""
    steps = {"strides": strides, "dilations": dilations}
    attributes = {**(attributes or {}), **{name: step for name, step in steps.items() if step}}
    properties = take_properties(type(self), attributes)
    results = syntax.tensor_types(outputs) if res is None else res
    body = _body(self.name, (*inputs, *outputs), properties)
    NamedOperation.__init__(self, inputs, outputs, [results], properties, attributes, body)


def _complete(op_type: type[NamedOperation]) -> type[NamedOperation]:
    """Stock ops lack conversions, scalar inputs, and some properties or their defaults."""
    members: dict[str, Any] = {}
    if table.ROWS[op_type.name].windows:
        members = {name: opt_prop_def(DenseIntElementsAttr) for name in ("strides", "dilations")}
    elif op_type in (stock.MatmulOp, stock.CopyOp):
        members = {"cast": opt_prop_def(TypeFnAttr)}
    if members:
        amend(type("Changes", (op_type,), members))
    for method in _SHARED_METHODS:
        setattr(op_type, method, vars(NamedOp)[method])
    setattr(op_type, "__init__", _initialize_stock)  # noqa: B010
    return op_type


_SHARED_METHODS = (
    "parse",
    "print",
    "get_hidden_region",
    "get_indexing_maps",
    "get_default_indexing_maps",
    "get_iterator_types",
)
_STOCK = {op.name: op for op in stock_dialect.Linalg.operations if issubclass(op, NamedOperation)}
_STOCK_ROWS = {
    name: replace(row, computation=bodies.multiply_add_swapped)
    for name, row in table.ROWS.items()
    if name in _STOCK and row.computation is bodies.multiply_add
}

NAMED_OPS: Mapping[str, type[NamedOperation]] = {
    name: _complete(_STOCK[name]) if name in _STOCK else _define(name, row)
    for name, row in table.ROWS.items()
} | {ElementwiseOp.name: ElementwiseOp}
"""The class of each named op, by names such as `linalg.batch_matmul`."""


@amend
class _Fill(stock.FillOp):
    def verify_(self) -> None:
        """xDSL refuses to fill with an index, a complex number or a vector."""
        for value in self.inputs:
            scalar = not isinstance(value.type, TensorType | MemRefType)
            expect(self, scalar, "a scalar to fill with")
