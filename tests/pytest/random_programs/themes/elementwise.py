"""Every `arith` and `math` op, on whole tensors."""

from dataclasses import replace

from random_programs.values import listed, types

# By the elements of their operands. A `small` operand is a constant that any op can take.
_OPS = {
    "i32": "math.absi math.ctlz math.cttz math.ctpop",
    "i32 i32": "arith.addi arith.subi arith.muli arith.minsi arith.maxsi arith.minui arith.maxui "
    "arith.andi arith.ori arith.xori",
    "i32 small": "arith.divui arith.divsi arith.floordivsi arith.ceildivsi arith.ceildivui "
    "arith.remui arith.remsi arith.shli arith.shrui arith.shrsi math.ipowi",
    "f32": "arith.negf math.absf math.acos math.acosh math.asin math.asinh math.atan math.atanh "
    "math.cbrt math.ceil math.cos math.cosh math.erf math.erfc math.exp math.exp2 math.expm1 "
    "math.floor math.log math.log10 math.log1p math.log2 math.round math.roundeven math.rsqrt "
    "math.sin math.sinh math.sqrt math.tan math.tanh math.trunc",
    "f32 f32": "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.minimumf "
    "arith.minnumf arith.maximumf arith.maxnumf math.atan2 math.copysign math.powf",
    "f32 f32 f32": "math.fma",
}
_PLAIN = [(op, operands.split()) for operands, ops in _OPS.items() for op in ops.split()]
_ROUND_TRIPS = [
    "extsi i64 trunci i32",
    "extui i64 trunci i32",
    "index_cast index index_castui i32",
    "uitofp f64 fptoui i32",
    "sitofp f32 extf f64 truncf f32 bitcast i32",
    "sitofp f64 fptosi i32",
]


def _convert(w, value, op, element):
    return w.make(value, f"arith.{op} {value} : {value.type} to {{}}", element=element)


def _operands(w, elements):
    first, operands = w.with_elements(), []
    for element in elements:
        if element == "small":
            small = w.make(first.with_static_shape(), "arith.constant dense<3> : {}")
            operands.append(w.cast(small, first))
        else:
            value = w.for_slot(first) if operands else first
            operands.append(_convert(w, value, "sitofp", "f32") if element == "f32" else value)
    return operands


def _keep(w, value):
    ways_back = {"f32": "bitcast", "i1": "extui"}
    op = ways_back.get(value.element)
    w.keep(_convert(w, value, op, "i32") if op else value)


def plain(w):
    op, elements = w.choose.one_of(_PLAIN)
    operands = _operands(w, elements)
    _keep(w, w.make(operands[0], f"{op} {listed(operands)} : {{}}"))


def round_trip(w):
    value, words = w.anything(), w.choose.one_of(_ROUND_TRIPS).split()
    for op, element in zip(words[::2], words[1::2], strict=True):
        value = _convert(w, value, op, element)
    w.keep(value)


def compare(w):
    """An op that gives booleans, which may then select."""
    tests = {"arith.cmpi slt,": "i32 i32", "arith.cmpf olt,": "f32 f32"}
    tests |= {f"math.is{kind}": "f32" for kind in ("finite", "inf", "nan", "normal")}
    op = w.choose.one_of(list(tests))
    operands = _operands(w, tests[op].split())
    flags = w.make(operands[0], f"{op} {listed(operands)} : {operands[0].type}", element="i1")
    if w.choose.chance(50):
        like = replace(flags, element="i32")
        choices = listed([w.for_slot(like), w.for_slot(like)])
        flags = w.make(like, f"arith.select {flags}, {choices} : {flags.type}, {{}}")
    _keep(w, flags)


def two_results(w):
    op = w.choose.one_of(["mului_extended", "mulsi_extended", "addui_extended", "sincos"])
    operands = _operands(w, ["f32"] if op == "sincos" else ["i32", "i32"])
    first, second = w.named_like([operands[0]] * 2)
    if op == "addui_extended":
        second = replace(second, element="i1")
    shown = types([first, second] if op == "addui_extended" else [first])
    dialect = "math" if op == "sincos" else "arith"
    w.line(f"{first}, {second} = {dialect}.{op} {listed(operands)} : {shown}")
    _keep(w, first)
    _keep(w, second)


def own_syntax(w):
    if w.choose.chance(50):
        base, power = _operands(w, ["f32", "small"])
        _keep(w, w.make(base, f"math.fpowi {base}, {power} : {{}}, {power.type}"))
    else:
        value, bound = _operands(w, ["f32", "f32"])
        _keep(w, w.make(value, f"math.clampf {value} to [{bound}, {bound}] : {{}}"))


STATEMENTS = {"tensor": {plain: 12, round_trip: 2, compare: 3, two_results: 2, own_syntax: 1}}
