"""Reads products and quotients in affine maps as MLIR does.

xDSL refuses `d0 * s0` and `s0 ceildiv s1`, which tiling by a dynamic size makes. It also
multiplies out `(d0 + 1) * 2`, which MLIR takes for another map.
"""

# pyright: reportPrivateUsage=false

from collections.abc import Callable

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineConstantExpr, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}
_primary = AffineParser._parse_primary
_simplified = AffineParser._create_binop_expr


def _is_kept_sum(expression: AffineExpr) -> bool:
    is_sum = isinstance(expression, AffineBinaryOpExpr) and expression.kind == _KINDS["+"]
    return is_sum and not stock_syntax_wanted()


def _negated(expression: AffineExpr) -> AffineExpr:
    if _is_kept_sum(expression):
        return AffineBinaryOpExpr(_KINDS["*"], expression, AffineConstantExpr(-1))
    return -expression


@amend
class _SemiAffineParser(AffineParser):
    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        if self.parse_optional_punctuation("-") is None:
            return _primary(self, parse_optional_bare_id)
        return _negated(self._parse_primary(parse_optional_bare_id))

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text == "-":
            return lhs + _negated(rhs)
        if binop.text == "*":
            if isinstance(lhs, AffineConstantExpr):
                lhs, rhs = rhs, lhs
            if _is_kept_sum(lhs):
                return AffineBinaryOpExpr(_KINDS["*"], lhs, rhs)
        try:
            return _simplified(self, lhs, rhs, binop)
        except (NotImplementedError, ZeroDivisionError):
            return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)
