"""Pass pipelines as `mlir-opt` spells them: `builtin.module(a{x y=1}, func.func(b))`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple, NoReturn

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.arg_spec import ArgSpec, ParameterListType
from xdsl.utils.exceptions import DiagnosticException

from xdsl_bufferization.analysis.symbols import symbol_name
from xdsl_bufferization.ir.errors import BufferizationError

PassFactories = Mapping[str, Callable[[], type[ModulePass]]]

# xDSL's other passes stay out. Several have the name of one of MLIR's, and do much less.
_STOCK_PASSES = ("canonicalize", "cse", "transform-interpreter")
# These only steer how MLIR's `canonicalize` goes about its work.
_IGNORED_CANONICALIZE_OPTIONS = (
    "max-iterations",
    "max-num-rewrites",
    "region-simplify",
    "test-convergence",
    "top-down",
)
_DEEPEST_NESTING = 100

_NAME = re.compile(r"\s*([\w.-]+)\s*")
_QUOTED = r""""[^"]*"|'[^']*'"""
_OPTION = re.compile(rf"""\s*([\w-]+)(?:=((?:{_QUOTED}|\{{[^{{}}]*\}}|[^\s{{}}"'])*))?\s*""")
_VALUE = re.compile(rf"""{_QUOTED}|[^\s,{{}}"']+""")


class OnNestedModules(NamedTuple):
    """A `builtin.module(...)` within another."""

    steps: "Sequence[Step]"


Step = ModulePass | OnNestedModules


def available_passes(universe: Universe) -> PassFactories:
    """Ours, those of other plugins, and a few of xDSL's."""
    return {
        name: factory
        for name, factory in sorted(universe.all_passes.items())
        if name in _STOCK_PASSES or name not in XDSL_UNIVERSE.all_passes
    }


def parse_pipeline(text: str, passes: PassFactories) -> Sequence[Step]:
    """The steps of `--pass-pipeline=text`. The outer `builtin.module(...)` may be left out."""
    parser = _PipelineParser(text, passes)
    steps = parser.steps(depth=0)
    parser.expect_end()
    match steps:
        case [OnNestedModules() as outermost]:
            return outermost.steps
        case _:
            return steps


def parse_pass(name: str, options: str, passes: PassFactories) -> ModulePass:
    """The pass of `--name=options`."""
    parser = _PipelineParser(options, passes)
    parameters = parser.options_in_braces() if parser.accept("{") else parser.options()
    parser.expect_end()
    return _make_pass(name, parameters, passes)


def run_pipeline(steps: Sequence[Step], ctx: Context, module: ModuleOp) -> None:
    for step in steps:
        if isinstance(step, OnNestedModules):
            for nested in [op for op in module.ops if isinstance(op, ModuleOp)]:
                run_pipeline(step.steps, ctx, nested)
            continue
        if step.name == "transform-interpreter":
            _require_sequence(module, vars(step)["entry_point"])
        step.apply(ctx, module)
        try:
            module.verify()
        except DiagnosticException as error:
            raise BufferizationError(f"error: {step.name} left invalid IR: {error}") from None


def _require_sequence(module: ModuleOp, name: str) -> None:
    """xDSL's own message holds the whole module."""
    sequences = (op for op in module.walk() if op.name == "transform.named_sequence")
    if name not in map(symbol_name, sequences):
        raise BufferizationError(
            f"error: transform-interpreter finds no transform.named_sequence @{name}. "
            "Add it to the input, or name another with entry-point."
        )


def did_you_mean(name: str, names: Iterable[str]) -> str:
    """A question that offers the one of `names` that is spelled nearly as `name`, if any is."""
    close = get_close_matches(name, list(names), n=1, cutoff=0.8)
    return f" Did you mean '{close[0]}'?" if close else ""


def _make_pass(
    name: str, parameters: dict[str, ParameterListType], passes: PassFactories
) -> ModulePass:
    if name not in passes:
        raise BufferizationError(
            f"error: there is no pass '{name}'.{did_you_mean(name, passes)} "
            "--help lists the passes; run MLIR's others with mlir-opt."
        )
    if name == "canonicalize":
        for ignored in _IGNORED_CANONICALIZE_OPTIONS:
            parameters.pop(ignored, None)
    try:
        return passes[name]().from_spec(ArgSpec(name, parameters))
    except ValueError as error:
        raise BufferizationError(f"error: wrong options for {name}: {error}") from None


def _value(text: str) -> str | bool | int:
    """A value in the types that xDSL's passes expect."""
    if text[0] in "\"'":
        return text[1:-1]
    if text in ("true", "false"):
        return text == "true"
    return int(text) if re.fullmatch(r"-?[0-9]{1,40}", text) else text


class _PipelineParser:
    def __init__(self, text: str, passes: PassFactories) -> None:
        self._text, self._position, self._passes = text.rstrip(), 0, passes

    def steps(self, depth: int) -> list[Step]:
        if depth > _DEEPEST_NESTING:
            raise BufferizationError(f"error: the pipeline nests more than {_DEEPEST_NESTING} deep")
        if _NAME.match(self._text, self._position) is None:
            return []
        steps = self._element(depth)
        while self.accept(","):
            steps += self._element(depth)
        return steps

    def _element(self, depth: int) -> list[Step]:
        if (found := _NAME.match(self._text, self._position)) is None:
            self._fail("the name of a pass")
        name, self._position = found[1], found.end()
        if not self.accept("("):
            parameters = self.options_in_braces() if self.accept("{") else {}
            return [_make_pass(name, parameters, self._passes)]

        steps = self.steps(depth + 1)
        if not self.accept(")"):
            self._fail("',' or ')'")
        if name == "builtin.module" or (name == "any" and depth == 0):
            return [OnNestedModules(steps)]
        if name in ("func.func", "any"):
            # Our passes take a module, and work on each function in it.
            return steps
        raise BufferizationError(
            f"error: passes cannot be nested under '{name}'. Nest them under builtin.module or "
            "func.func: they then run on all that the module holds."
        )

    def options(self) -> dict[str, ParameterListType]:
        parameters: dict[str, ParameterListType] = {}
        while found := _OPTION.match(self._text, self._position):
            parameters[found[1]] = tuple(map(_value, _VALUE.findall(found[2] or "")))
            self._position = found.end()
        return parameters

    def options_in_braces(self) -> dict[str, ParameterListType]:
        """After the opening brace."""
        parameters = self.options()
        if not self.accept("}"):
            self._fail("an option or '}'")
        return parameters

    def accept(self, punctuation: str) -> bool:
        rest = self._text[self._position :].lstrip()
        if rest.startswith(punctuation):
            self._position = len(self._text) - len(rest) + 1
        return rest.startswith(punctuation)

    def expect_end(self) -> None:
        if self._position < len(self._text):
            self._fail("nothing more")

    def _fail(self, expected: str) -> NoReturn:
        rest = self._text[self._position :].strip()
        place = f"at {rest[:40]!r}" if rest else f"after {self._text[-40:]!r}"
        raise BufferizationError(f"error: cannot read the passes: expected {expected} {place}")
