"""Reads products and quotients in affine maps as MLIR does.

xDSL refuses `d0 * s0` and `s0 ceildiv s1`, which tiling by a dynamic size makes. It also
multiplies out `(d0 + 1) * 2`, which MLIR takes for another map.
"""

# pyright: reportPrivateUsage=false

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineConstantExpr, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}
_simplified = AffineParser._create_binop_expr


def _is_kept_sum(expression: AffineExpr) -> bool:
    is_sum = isinstance(expression, AffineBinaryOpExpr) and expression.kind == _KINDS["+"]
    return is_sum and not stock_syntax_wanted()


@amend
class _SemiAffineParser(AffineParser):
    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text == "-" and _is_kept_sum(rhs):
            return lhs + AffineBinaryOpExpr(_KINDS["*"], rhs, AffineConstantExpr(-1))
        if binop.text == "*":
            if isinstance(lhs, AffineConstantExpr):
                lhs, rhs = rhs, lhs
            if _is_kept_sum(lhs):
                return AffineBinaryOpExpr(_KINDS["*"], lhs, rhs)
        try:
            return _simplified(self, lhs, rhs, binop)
        except (NotImplementedError, ZeroDivisionError):
            return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)
