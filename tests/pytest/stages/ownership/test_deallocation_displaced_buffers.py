"""A buffer that is overwritten in its container is freed or refused. One that stays is accepted."""

import pytest

from deallocation_support import PIPELINE, M, function, new, refusal, rewritten, sound_runs

T = f"memref<8x{M}>"
INDEX_CELL = "memref<index>"


def put(index: str, name: str = "a", table: str = "%t") -> str:
    return f"{new(name, 1)}\nmemref.store %{name}, {table}[{index}] : {T}\n"


def take(index: str, name: str = "old") -> str:
    return f"%{name} = memref.load %t[{index}] : {T}\nmemref.dealloc %{name} : {M}\n"


def loop(body: str, index: str = "%i") -> str:
    return f"scf.for {index} = %c0 to %c5 step %c1 {{ {body} }}\n"


def jumping_loop(body: str, step: str = "%c1") -> str:
    return f"""cf.br ^head(%c0, %c0 : index, index)
    ^head(%n: index, %i: index):
      %more = arith.cmpi slt, %n, %c5 : index
      cf.cond_br %more, ^body, ^end
    ^body: {body}
      %m = arith.addi %n, %c1 : index
      %j = arith.addi %i, {step} : index
      cf.br ^head(%m, %j : index, index)
    ^end:\n"""


def while_loop(body: str) -> str:
    return f"""%end = scf.while (%n = %c0) : (index) -> index {{
      %more = arith.cmpi slt, %n, %c5 : index
      scf.condition(%more) %n : index
    }} do {{ ^bb0(%i: index): {body}
      %j = arith.addi %i, %c1 : index
      scf.yield %j : index
    }}\n"""


def helper(body: str, name: str = "put") -> str:
    return f"""func.func private @{name}(%t: {T}, %k: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {body} return
    }}\n"""


def call(index: str, name: str = "put") -> str:
    return f"func.call @{name}(%t, {index}) : ({T}, index) -> ()\n"


def main(body: str, visibility: str = "") -> str:
    """`%t` is a global."""
    table = f"memref.global {visibility} @t : {T} = uninitialized\n"
    return table + function(f"%t = memref.get_global @t : {T}\n{body} return")


def read(index: str) -> str:
    return f"%seen = memref.load %t[{index}] : {T}\nmemref.copy %seen, %given : {M} to {M}\n"


def recursion(index: str) -> str:
    return helper(f"""{put(index)}
      %more = arith.cmpi sgt, %k, %c0 : index
      %less = arith.subi %k, %c1 : index
      scf.if %more {{ {call("%less")} }}""")


PUT = helper(put("%k"))
KEEP = f"""func.func private @keep(%t: {T}, %a: {M}) {{
  %c0 = arith.constant 0 : index
  memref.store %a, %t[%c0] : {T}
  return
}}\n"""
CALL_KEEP = f"\nfunc.call @keep(%t, %a) : ({T}, {M}) -> ()\n"
MAKE = f"""func.func private @make() -> {T} {{
  %c0 = arith.constant 0 : index
  %t = memref.alloc() : {T} {put("%c0")} return %t : {T}
}}\n"""
COUNT = f'memref.global "private" @count : {INDEX_CELL} = dense<0>\n'
COUNTED = f"""%cell = memref.get_global @count : {INDEX_CELL}
  %count = memref.load %cell[] : {INDEX_CELL}
  %next = arith.addi %count, %c1 : index
  memref.store %next, %cell[] : {INDEX_CELL}
  %first = arith.cmpi eq, %count, %c0 : index\n"""

ACCEPTED = {
    "replaced at once": main(put("%c0") + put("%c0", "b")),
    "replaced after a load": main(put("%c0") + read("%c0") + put("%c0", "b")),
    "replaced, and its load used later": main(
        put("%c0") + read("%c0").replace("\n", put("%c0", "b"), 1)
    ),
    "replaced in a result": function(
        f"%t = memref.alloc() : {T}" + put("%c0") + put("%c0", "b") + f"return %t : {T}", T
    ),
    "replaced in a callee": helper(put("%k") + put("%k", "b")) + main(call("%c0")),
    "two slots": main(put("%c0") + put("%c1", "b")),
    "either branch": main(f"scf.if %c {{ {put('%c0')} }} else {{ {put('%c0', 'b')} }}"),
    "either block": main(
        f"cf.cond_br %c, ^a, ^b ^a: {put('%c0')} cf.br ^c ^b: {put('%c0', 'b')} cf.br ^c ^c:"
    ),
    "a slot for each iteration": main(loop(put("%i"))),
    "a slot for each jump": main(jumping_loop(put("%i"))),
    "a slot for each round of a while": main(while_loop(put("%i"))),
    "counted backwards": main(loop("%j = arith.subi %c5, %i : index" + put("%j"))),
    "an affine loop": main(
        f"affine.for %i = 0 to 5 {{ {put('%i').replace('memref.store', 'affine.store')} }}"
    ),
    "a slot for each call": PUT + main(call("%c0") + call("%c1")),
    "a slot for each call in a loop": PUT + main(loop(call("%i"))),
    "a slot for each level": recursion("%k") + main(call("%c5")),
    "the same buffer again": main(new("a", 1) + "\n" + loop(f"memref.store %a, %t[%c0] : {T}")),
    "freed before it is replaced": PUT + main(call("%c0") + loop(take("%c0") + call("%c0"))),
    "freed by a callee": PUT
    + helper(take("%k"), "drop")
    + main(loop(call("%c0") + call("%c0", "drop"))),
    "swapped": main(
        put("%c0")
        + put("%c1", "b")
        + f"%x = memref.load %t[%c0] : {T}\n%y = memref.load %t[%c1] : {T}\n"
        + f"memref.store %y, %t[%c0] : {T}\nmemref.store %x, %t[%c1] : {T}\n"
    ),
    "kept in a second slot": f"memref.global @u : {T} = uninitialized\n"
    + main(
        f"%u = memref.get_global @u : {T}\n" + loop(put("%i") + f"memref.store %a, %u[%c0] : {T}")
    ),
    "appended to a list": COUNT + helper(COUNTED + put("%count")) + main(call("%c0") * 2),
    "made on first use": COUNT
    + helper(COUNTED + f"scf.if %first {{ {put('%c0')} }}")
    + main(call("%c0") * 2, '"private"'),
}

REFUSED = {
    "replaced on one path": main(put("%c0") + f"scf.if %c {{ {put('%c0', 'b')} }}"),
    "replaced in a later block": main(put("%c0") + "cf.br ^next ^next:" + put("%c0", "b")),
    "replaced by a buffer that is not ours": PUT
    + main(call("%c0") + f"memref.store %given, %t[%c0] : {T}\n"),
    "replaced by a copy": main(
        put("%c0") + f"%u = memref.alloca() : {T}\nmemref.copy %u, %t : {T} to {T}\n"
    ),
    "in each iteration": main(loop(put("%c0"))),
    "in each iteration of an outer loop": main(loop(loop(put("%i")), "%outer")),
    "at an index that repeats": main(loop("%j = arith.remui %i, %c5 : index" + put("%j"))),
    "at each jump": main(jumping_loop(put("%i"), step="%c0")),
    "in each round of a while": main(while_loop(put("%c0"))),
    "by a second call": PUT + main(call("%c0") + call("%c0")),
    "by a call in a loop": PUT + main(loop(call("%c0"))),
    "by a call of a call": PUT + helper(call("%k"), "outer") + main(loop(call("%c1", "outer"))),
    "by the next level": recursion("%c0") + main(call("%c5")),
    "given to a callee that stores it": KEEP + main(loop(new("a", 1) + CALL_KEEP)),
    "in a result of a callee": MAKE
    + function(f"%t = func.call @make() : () -> {T}" + put("%c0") + f"return %t : {T}", T),
    "by the next call from outside": main(put("%c0"), '"private"'),
    "with only the last one freed": function(
        f"%t = memref.alloca() : {T}\n" + loop(put("%c0")) + take("%c0") + "return"
    ),
}


def without_an_earlier_call(text: str) -> str:
    """The checker calls twice, so the table is one that the caller gets anew each time."""
    if "@t :" not in text or "@count" in text:
        return text
    text = text.replace(f"memref.get_global @t : {T}", f"memref.alloc() : {T}")
    return text.replace("-> () {", f"-> {T} {{").removesuffix("\n}\n") + f" %t : {T}\n}}"


@pytest.mark.parametrize("name", ACCEPTED)
def test_no_buffer_is_lost(name):
    sound_runs(ACCEPTED[name])
    sound_runs(without_an_earlier_call(ACCEPTED[name]))


@pytest.mark.parametrize("name", REFUSED)
def test_a_buffer_that_may_be_overwritten_is_refused(name):
    message = refusal(REFUSED[name])
    assert "'memref.alloc' in @" in message
    assert "may overwrite it" in message
    assert "bufferization.manual_deallocation" in message


@pytest.mark.parametrize("name", REFUSED)
def test_the_way_out_works(name):
    marked = f"alloc() {{bufferization.manual_deallocation}} : {M}"
    rewritten(REFUSED[name].replace(f"alloc() : {M}", marked), PIPELINE)
