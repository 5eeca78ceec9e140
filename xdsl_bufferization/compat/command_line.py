"""Makes `xdsl-opt` end with one short message, and no traceback, where the input is at fault.

The exceptions stay as they are for a caller in Python. Only one that nobody catches prints shorter.
"""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace as with_fields
from types import TracebackType
from typing import IO, NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_bufferization.compat.patching import amend, replace
from xdsl_bufferization.compat.reading import CONVERSION_NOTE, input_message
from xdsl_bufferization.ir.errors import BufferizationError

_stock_setup = xDSLOptMain.setup_pipeline
_stock_prepare = xDSLOptMain.prepare_input
_stock_parse = xDSLOptMain.parse_chunk
_stock_run = xDSLOptMain.run
_stock_emit = Operation.emit_error


def _print_if_uncaught(error: BaseException, message: str) -> None:
    """Should `error` end the program, `message` takes the place of its traceback."""
    usual = sys.excepthook

    def hook(kind: type[BaseException], value: BaseException, trace: TracebackType | None) -> None:
        if value is error:
            print(message, file=sys.stderr)
        else:
            usual(kind, value, trace)

    sys.excepthook = hook


@contextmanager
def _explained(explain: Callable[[Exception], str | None]) -> Generator[None]:
    """The innermost explanation of an error is the one that is printed."""
    try:
        yield
    except Exception as error:
        if "_explained" not in vars(error) and (message := explain(error)) is not None:
            vars(error)["_explained"] = message
        raise


@contextmanager
def _short_endings() -> Generator[None]:
    try:
        with _explained(
            lambda error: str(error) if isinstance(error, BufferizationError) else None
        ):
            yield
    except Exception as error:
        if (message := vars(error).get("_explained")) is not None:
            _print_if_uncaught(error, message)
        raise


@amend
class _Opt(xDSLOptMain):
    def run(self) -> None:
        pipeline = self.pipeline

        def verify(last: ModulePass | None, module: ModuleOp, next: ModulePass | None) -> None:
            """Invalid IR after a pass is a fault of that pass, and keeps its traceback."""
            with _explained(lambda error: None if last else self._input_message(error)):
                if pipeline.callback is not None:
                    pipeline.callback(last, module, next)

        self.pipeline = with_fields(pipeline, callback=verify)
        try:
            with _short_endings():
                _stock_run(self)
        finally:
            self.pipeline = pipeline

    def setup_pipeline(self) -> None:
        """Options are read here, before `run`."""
        with _short_endings():
            _stock_setup(self)

    def prepare_input(self) -> tuple[list[tuple[IO[bytes], int]], str]:
        def explain(error: Exception) -> str | None:
            if isinstance(error, OSError):
                return f"error: {self.get_input_name()}: {error.strerror}"
            # xDSL goes by the file's extension, and `.mlirbc` is none that it knows.
            known = isinstance(error, ValueError)
            return f"error: {self.get_input_name()}: {error}\n{CONVERSION_NOTE}" if known else None

        with _explained(explain):
            return _stock_prepare(self)

    def parse_chunk(
        self, chunk: IO[bytes], file_extension: str, start_offset: int = 0
    ) -> ModuleOp | None:
        self._first_line = start_offset + 1
        with _explained(self._input_message):
            return _stock_parse(self, chunk, file_extension, start_offset)

    def _input_message(self, error: Exception) -> str | None:
        return input_message(error, self.get_input_name(), getattr(self, "_first_line", 1))


@replace(Operation, "emit_error")
def emit_error(self: Operation, message: str, underlying_error: Exception) -> NoReturn:
    """xDSL adds the whole module to an error from a pattern. A refusal already names its op."""
    if isinstance(underlying_error, BufferizationError):
        raise underlying_error
    _stock_emit(self, message, underlying_error)
