"""The function `@main`, which the checker calls, and the arguments that it gets."""

from dataclasses import replace

from random_programs.calls import Calls
from random_programs.values import ARGUMENT, OUTSIDE, READ_ONLY, Value, listed

_HIDDEN_PARAMETERS = 2


def write_main(w: Calls) -> str:
    """Gives the arguments to run it with."""
    choose, function = w.choose, w.function
    # With only numbers in its signature, a program can also be run natively.
    is_closed = choose.chance(15)
    count = 0 if is_closed else choose.weighted({1: 4, 2: 4, 0: 1, 3: 1})
    parameters = [w.keep(_parameter(w.any_writer())) for _ in range(count)]
    if choose.chance(15):
        function.results = [Value()] if is_closed else [*w.all_result_slots([]), Value()]
    while w.program.statements_left > 0:
        w.statement()

    marks = [_marks(w, parameter) for parameter in parameters]
    if function.results is not None:
        results = w.hand_over(function.results)
    else:
        results = _donated_results(w, parameters, marks)
        results += _chosen_results(w, 0 if is_closed else choose.between(1, 3))
    texts = [
        f"{value}: {value.type}" + f" {{{listed(own)}}}" * bool(own)
        for value, own in zip(parameters, marks, strict=True)
    ]
    w.finish(texts, results, is_public=True)
    return listed([0, choose.between(1, 2), *_arguments(w, parameters, marks)])


def _parameter(w: Calls) -> Value:
    value = replace(w.shaped(), name=w.new_name())
    if w.kind == "tensor":
        return value
    if "layouts" in w.program.themes and w.choose.chance(30):
        value = value.with_any_layout()
    return replace(value, base=OUTSIDE).with_roots(ARGUMENT, *[READ_ONLY] * w.choose.chance(30))


def _marks(w: Calls, parameter: Value) -> list[str]:
    if parameter.kind == "memref":
        return ["bufferization.writable = false"] * (not parameter.is_writable)
    writable = w.choose.one_of(["", "", "true", "true", "false"])
    marks = [f"bufferization.writable = {writable}"] * bool(writable)
    if "layouts" in w.program.themes and len(parameter.shape) == 2 and w.choose.chance(30):
        layout = w.choose.one_of(["(d0, d1) -> (d1, d0)", "(d0, d1)[s0] -> (d0 * 8 + d1 + s0)"])
        marks.append(f"bufferization.buffer_layout = affine_map<{layout}>")
    return marks


def _donated_results(w: Calls, parameters: list[Value], marks: list[list[str]]) -> list[Value]:
    """Results that come back in the buffers of arguments. Adds the marks that say so."""
    results = []
    for parameter, own in zip(parameters, marks, strict=True):
        may_donate = "donation" in w.program.themes and parameter.kind == "tensor" and not own
        if may_donate and w.choose.chance(85):
            name = w.choose.one_of(
                ["tf.aliasing_output = {} : i32", "iree.abi.output = {} : index"]
            )
            own.append(name.format(len(results)))
            results.append(w.on("tensor").for_slot(parameter))
    return results


def _chosen_results(w: Calls, count: int) -> list[Value]:
    results = []
    for _ in range(count):
        if value := w.any_writer().pick(lambda value: value.roots <= {ARGUMENT, READ_ONLY}):
            is_widened = value.layout and w.choose.chance(70)
            results.append(w.cast(value, value.with_any_layout()) if is_widened else value)
    if w.choose.chance(40):
        w.keep(w.anything())
    return [*results, w.summary()]


def _arguments(w: Calls, parameters: list[Value], marks: list[list[str]]) -> list[str]:
    """With the theme `aliases`, one buffer may be passed twice."""
    words, first = [], {}
    for number, (value, own) in enumerate(zip(parameters, marks, strict=True), _HIDDEN_PARAMETERS):
        may_repeat = "aliases" in w.program.themes and not own and value.kind == "memref"
        earlier = first.setdefault((value.type, value.shape), number) if may_repeat else number
        shape = "x".join(map(str, value.shape)) if any(value.dynamic) else "_"
        words.append(shape if earlier == number else f"={earlier}")
    return words
