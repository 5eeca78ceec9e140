"""Applies the rules that MLIR has and xDSL lacks."""

# pyright: reportUnusedImport=false

from xdsl.ir import Operation

from xdsl_bufferization.compat.reading import blame
from xdsl_bufferization.compat.verifier import unchanging_ir

# Each of these adds its rules to the table. `_buffers` imports `_shapes`, whose rules it relies on.
from xdsl_bufferization.dialects.validation import (  # noqa: F401
    _accesses,
    _buffers,
    _control,
    _functions,
    _linalg,
    _tensors,
)
from xdsl_bufferization.dialects.validation._dominance import check_dominance
from xdsl_bufferization.dialects.validation._table import RULES


def apply_rules(root: Operation) -> None:
    """Raises what a verifier would, for the first op within `root` that breaks a rule."""
    with unchanging_ir():
        for op in root.walk():
            try:
                _buffers.check_layouts(op)
                for check in RULES.get(type(op), ()):
                    check(op)
            except Exception as error:
                blame(error, op)
                raise
        check_dominance(root)
