"""Lets xDSL read `d0 * s0` and `s0 ceildiv s1`, which tiling by a dynamic size makes."""

# pyright: reportPrivateUsage=false

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser.affine_parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

from xdsl_bufferization.compat.patching import amend

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}
_simplified = AffineParser._create_binop_expr


@amend
class _SemiAffineParser(AffineParser):
    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return _simplified(self, lhs, rhs, binop)
        except (NotImplementedError, ZeroDivisionError):
            return AffineBinaryOpExpr(_KINDS[binop.text], lhs, rhs)
