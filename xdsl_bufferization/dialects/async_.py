"""MLIR's async dialect: tasks that run beside the code that started them."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType
from xdsl.ir import (
    Attribute,
    Dialect,
    Operation,
    ParametrizedAttribute,
    Region,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    lazy_traits_def,
    operand_def,
    opt_result_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure, SingleBlockImplicitTerminator

from xdsl_bufferization.dialects._checks import require
from xdsl_bufferization.dialects._syntax import (
    parse_attributes_into,
    parse_results,
    print_result_types,
    terminated,
)

__all__ = [
    "AddToGroupOp",
    "Async",
    "AwaitAllOp",
    "AwaitOp",
    "CreateGroupOp",
    "ExecuteOp",
    "GroupType",
    "TokenType",
    "ValueType",
    "YieldOp",
]


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    """Says when a task has ended."""

    name = "async.token"


@irdl_attr_definition
class ValueType(ParametrizedAttribute, TypeAttribute):
    """A result of a task, which is there once the task has ended."""

    name = "async.value"

    value_type: Attribute


@irdl_attr_definition
class GroupType(ParametrizedAttribute, TypeAttribute):
    """Tokens and values that are awaited together."""

    name = "async.group"


_TOKEN_OR_VALUE = base(TokenType) | base(ValueType)


def _contents(types: Sequence[Attribute]) -> list[Attribute]:
    """`T` for each `!async.value<T>`."""
    return [type.value_type for type in types if isinstance(type, ValueType)]


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Ends a task, and gives its results."""

    name = "async.yield"

    arguments = var_operand_def()

    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(ExecuteOp), Pure()))
    assembly_format = "($arguments^ `:` type($arguments))? attr-dict"

    def __init__(self, *arguments: SSAValue | Operation):
        super().__init__(operands=[arguments])


@irdl_op_definition
class ExecuteOp(IRDLOperation):
    """Starts a task, which runs `body` once its `dependencies` and `body_operands` are ready.

    The arguments of `body` are the contents of `body_operands`.
    """

    name = "async.execute"

    dependencies = var_operand_def(TokenType)
    body_operands = var_operand_def(_TOKEN_OR_VALUE)
    token = result_def(TokenType)
    body_results = var_result_def(ValueType)
    body = region_def("single_block")

    traits = traits_def(SingleBlockImplicitTerminator(YieldOp))
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        dependencies: Sequence[SSAValue | Operation],
        body_operands: Sequence[SSAValue | Operation],
        yielded_types: Sequence[Attribute],
        body: Region,
    ):
        super().__init__(
            operands=[dependencies, body_operands],
            result_types=[TokenType(), [ValueType(type) for type in yielded_types]],
            regions=[body],
        )

    def verify_(self) -> None:
        block = self.body.block
        require(
            all(isinstance(type, ValueType) for type in self.body_operands.types)
            and list(block.arg_types) == _contents(self.body_operands.types),
            "the arguments of the body must have the types that the operands hold",
        )
        require(
            block.last_op is not None
            and list(block.last_op.operand_types) == _contents(self.body_results.types),
            "the body must yield the types that the results hold",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_operand_and_argument() -> tuple[SSAValue, Parser.Argument]:
            operand = parser.parse_unresolved_operand()
            parser.parse_keyword("as")
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation(":")
            type = parser.parse_type()
            if not isinstance(type, ValueType):
                parser.raise_error("expected an !async.value")
            return parser.resolve_operand(operand, type), argument.resolve(type.value_type)

        dependencies = parser.parse_optional_comma_separated_list(
            Parser.Delimiter.SQUARE,
            lambda: parser.resolve_operand(parser.parse_unresolved_operand(), TokenType()),
        )
        pairs = parser.parse_optional_comma_separated_list(
            Parser.Delimiter.PAREN, parse_operand_and_argument
        )
        operands = [operand for operand, _ in pairs or ()]
        arguments = [argument for _, argument in pairs or ()]
        types = parse_results(parser)
        if not all(isinstance(type, ValueType) for type in types):
            parser.raise_error("each result must be an !async.value")
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = terminated(parser.parse_region(arguments), YieldOp)
        op = cls(dependencies or (), operands, _contents(types), body)
        if attributes is not None:
            op.attributes |= attributes.data
        return op

    def print(self, printer: Printer) -> None:
        def print_operand_and_argument(pair: tuple[SSAValue, SSAValue]) -> None:
            operand, argument = pair
            printer.print_operand(operand)
            printer.print_string(" as ")
            printer.print_operand(argument)
            printer.print_string(": ")
            printer.print_attribute(operand.type)

        if self.dependencies:
            with printer.delimited(" [", "]"):
                printer.print_list(self.dependencies, printer.print_operand)
        if self.body_operands:
            with printer.delimited(" (", ")"):
                pairs = zip(self.body_operands, self.body.block.args, strict=True)
                printer.print_list(pairs, print_operand_and_argument)
        print_result_types(printer, self.body_results.types)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class AwaitOp(IRDLOperation):
    """Waits for a token or a value. For a value, it gives the contents."""

    name = "async.await"

    operand = operand_def(_TOKEN_OR_VALUE)
    result = opt_result_def()

    def __init__(self, operand: SSAValue | Operation):
        super().__init__(operands=[operand], result_types=[_contents([SSAValue.get(operand).type])])

    def verify_(self) -> None:
        require(
            list(self.result_types) == _contents([self.operand.type]),
            "a value gives a result of the type that it holds, and a token gives none",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        op = cls(parser.resolve_operand(operand, parser.parse_type()))
        return parse_attributes_into(op, parser)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.operand)
        printer.print_string(" : ")
        printer.print_attribute(self.operand.type)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class CreateGroupOp(IRDLOperation):
    """An empty group, to which `size` tokens or values will be added."""

    name = "async.create_group"

    size = operand_def(IndexType)
    result = result_def(GroupType)

    assembly_format = "$size `:` type($result) attr-dict"

    def __init__(self, size: SSAValue | Operation):
        super().__init__(operands=[size], result_types=[GroupType()])


@irdl_op_definition
class AddToGroupOp(IRDLOperation):
    """Adds a token or a value to a group, and gives its place there."""

    name = "async.add_to_group"

    operand = operand_def(_TOKEN_OR_VALUE)
    group = operand_def(GroupType)
    rank = result_def(IndexType)

    assembly_format = "$operand `,` $group `:` type($operand) attr-dict"

    def __init__(self, operand: SSAValue | Operation, group: SSAValue | Operation):
        super().__init__(operands=[operand, group], result_types=[IndexType()])


@irdl_op_definition
class AwaitAllOp(IRDLOperation):
    """Waits for all that a group holds."""

    name = "async.await_all"

    operand = operand_def(GroupType)

    assembly_format = "$operand attr-dict"

    def __init__(self, group: SSAValue | Operation):
        super().__init__(operands=[group])


Async = Dialect(
    "async",
    [AddToGroupOp, AwaitAllOp, AwaitOp, CreateGroupOp, ExecuteOp, YieldOp],
    [GroupType, TokenType, ValueType],
)
