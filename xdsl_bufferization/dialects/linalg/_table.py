"""Every named structured op of MLIR 22, one row each.

A signature such as `"nwfWC: n(wW)C, WCf -> nwf"` lists the loops in order, and then how each
operand is indexed. A loop in upper case is a reduction. `(wW)` is a sliding window: `w` times its
stride plus `W` times its dilation. An operand with no letters is a scalar.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from xdsl_bufferization.dialects.linalg import _bodies as bodies


@dataclass(frozen=True)
class Row:
    inputs: int
    computation: bodies.Computation
    signature: str = ""
    """Empty for an op of any rank."""
    windows: int = 0
    """How many strides, and how many dilations, the op takes."""
    unsigned: bool = False


_POINTWISE = {
    **{name: name for name in ("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal")},
    **{name: name for name in ("round", "sqrt", "rsqrt", "square", "tanh", "erf")},
    **{name: name for name in ("add", "sub", "mul", "div", "div_unsigned", "powf", "select")},
    "max": "max_signed",
    "min": "min_signed",
}

_PRODUCTS = {
    "dot": "K: K, K -> ",
    "matvec": "mK: mK, K -> m",
    "vecmat": "nK: K, Kn -> n",
    "matmul": "mnK: mK, Kn -> mn",
    "batch_matvec": "bmK: bmK, bK -> bm",
    "batch_vecmat": "bnK: bK, bKn -> bn",
    "batch_matmul": "bmnK: bmK, bKn -> bmn",
    "batch_reduce_matmul": "BmnK: BmK, BKn -> mn",
    "mmt4d": "mnKijL: mKiL, nKjL -> mnij",
    "batch_mmt4d": "bmnKijL: bmKiL, bnKjL -> bmnij",
    # These three take no strides or dilations.
    "conv_1d": "wW: (wW), W -> w",
    "conv_2d": "hwHW: (hH)(wW), HW -> hw",
    "conv_3d": "dhwDHW: (dD)(hH)(wW), DHW -> dhw",
}

_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfWC: n(wW)C, WCf -> nwf",
    "conv_1d_ncw_fcw": "nfwCW: nC(wW), fCW -> nfw",
    "conv_2d_nhwc_hwcf": "nhwfHWC: n(hH)(wW)C, HWCf -> nhwf",
    "conv_2d_nhwc_fhwc": "nhwfHWC: n(hH)(wW)C, fHWC -> nhwf",
    "conv_2d_nchw_fchw": "nfhwCHW: nC(hH)(wW), fCHW -> nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwCHW: ngC(hH)(wW), fgCHW -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwCHW: ngC(hH)(wW), gfCHW -> ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfHWC: n(hH)(wW)gC, gfHWC -> nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfDHWC: n(dD)(hH)(wW)C, DHWCf -> ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwCDHW: nC(dD)(hH)(wW), fCDHW -> nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcW: n(wW)c, Wc -> nwc",
    "depthwise_conv_1d_ncw_cw": "nwcW: nc(wW), cW -> ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmW: n(wW)c, Wcm -> nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcHW: n(hH)(wW)c, HWc -> nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcHW: nc(hH)(wW), cHW -> nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmHW: n(hH)(wW)c, HWcm -> nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwDHWc: n(dD)(hH)(wW)c, DHWc -> ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwDHWc: nc(dD)(hH)(wW), cDHW -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmDHWc: n(dD)(hH)(wW)c, DHWcm -> ndhwcm",
}

# Each takes two zero points after the inputs of the op that it names.
_QUANTIZED = {
    "quantized_matmul": "matmul",
    "quantized_batch_matmul": "batch_matmul",
    "conv_2d_nhwc_hwcf_q": "conv_2d_nhwc_hwcf",
    "conv_2d_nhwc_fhwc_q": "conv_2d_nhwc_fhwc",
    "conv_2d_nchw_fchw_q": "conv_2d_nchw_fchw",
    "conv_2d_ngchw_gfchw_q": "conv_2d_ngchw_gfchw",
    "conv_2d_nhwgc_gfhwc_q": "conv_2d_nhwgc_gfhwc",
    "conv_3d_ndhwc_dhwcf_q": "conv_3d_ndhwc_dhwcf",
    "depthwise_conv_2d_nhwc_hwc_q": "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_nhwc_hwcm_q": "depthwise_conv_2d_nhwc_hwcm",
}

# The signature of each layout, and the poolings that exist for it.
_POOLINGS = {
    "nwc": ("nwcW: n(wW)c, W -> nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwW: nc(wW), W -> ncw", "sum max"),
    "nhwc": ("nhwcHW: n(hH)(wW)c, HW -> nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwHW: nc(hH)(wW), HW -> nchw", "sum max"),
    "ndhwc": ("ndhwcDHW: n(dD)(hH)(wW)c, DHW -> ndhwc", "sum max min"),
}


def _rows() -> dict[str, Row]:
    rows = {
        "fill": Row(1, bodies.first_input),
        "copy": Row(1, bodies.converted_input),
        "fill_rng_2d": Row(3, bodies.random_value, "mn: , ,  -> mn"),
        "contract": Row(2, bodies.multiply_add),
    }
    for name, function in _POINTWISE.items():
        rows[name] = Row(bodies.arity(function), bodies.pointwise(function))
    for name, signature in _PRODUCTS.items():
        rows[name] = Row(2, bodies.multiply_add, signature)
    for name, signature in _CONVOLUTIONS.items():
        rows[name] = Row(2, bodies.multiply_add, signature, signature.count("("))
    for name, plain in _QUANTIZED.items():
        signature = rows[plain].signature.replace(" ->", ", ,  ->")
        rows[name] = Row(4, bodies.quantized_multiply_add, signature, rows[plain].windows)
    for layout, (signature, kinds) in _POOLINGS.items():
        for kind in kinds.split():
            function = "add" if kind == "sum" else _POINTWISE.get(kind, kind)
            rows[f"pooling_{layout}_{kind}"] = Row(
                2, bodies.pool(function), signature, signature.count("("), "unsigned" in kind
            )
    return {f"linalg.{name}": row for name, row in rows.items()}


ROWS = _rows()


def loops(signature: str) -> str:
    return signature.partition(":")[0]


@lru_cache(maxsize=1024)
def indexing_maps(
    signature: str, strides: tuple[int, ...] = (), dilations: tuple[int, ...] = ()
) -> tuple[AffineMap, ...]:
    """The map of each operand. Strides and dilations that are not given are 1."""
    letters, _, operands = signature.partition(":")
    dims = {letter: AffineDimExpr(position) for position, letter in enumerate(letters)}
    steps, gaps = iter(strides), iter(dilations)

    def index(term: str) -> AffineExpr:
        if len(term) == 1:
            return dims[term]
        return dims[term[1]] * next(steps, 1) + dims[term[2]] * next(gaps, 1)

    return tuple(
        AffineMap(len(letters), 0, tuple(map(index, re.findall(r"\(\w\w\)|\w", operand))))
        for operand in re.split(",|->", operands)
    )
