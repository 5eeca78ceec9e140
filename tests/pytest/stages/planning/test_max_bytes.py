"""`max-bytes` accepts a program at exactly the bytes that it may need, and refuses it below."""

import pytest

from every_pass import compiled
from ir_text import read, write
from planning_programs import brief, call, callee, loop, main, make, use
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.transforms.plan_buffers import PlanBuffersPass

HELD = [make("a", "16xf32"), call("f"), use("a", "16xf32")]
F = callee("f", brief("t", "32xf32"))
FOUR = "%c4 = arith.constant 4 : index"
AGAIN = f"""%zero = arith.constant 0 : index
%more = arith.cmpi ne, %n, %zero : index
scf.if %more {{ {call("f", "%zero")} }}"""
CARRIED = f"""{make("start", "16xf32")}
%r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> memref<16xf32> {{
  {make("new", "16xf32")} {use("old", "16xf32")}
  scf.yield %new : memref<16xf32>
}}"""
GIVES = f"""func.func private @gives() -> memref<16xf32> {{
  {make("r", "16xf32")} return %r : memref<16xf32> }}"""
GET = "%got = func.call @gives() : () -> memref<16xf32>"


def on_stack(text):
    return text.replace("memref.alloc(", "memref.alloca(")


NEEDS = {
    "private callee": (main(*HELD) + F, 192),
    "public callee": (main(*HELD) + F.replace("private ", ""), 192),
    "callee after the caller's last use": (main(brief("a", "16xf32"), call("f")) + F, 128),
    "pointer": (
        main(
            "%p = func.constant @f : (memref<f64>, index) -> ()",
            make("a", "16xf32"),
            "func.call_indirect %p(%total, %n) : (memref<f64>, index) -> ()",
            use("a", "16xf32"),
        )
        + F,
        192,
    ),
    "recursion with nothing live": (main(*HELD) + callee("f", brief("t", "32xf32"), AGAIN), 192),
    "own allocation": (
        main(make("a", "16xf32", extra="{pinned}"), brief("b", "32xf32"), use("a", "16xf32")),
        192,
    ),
    "stack": (main(on_stack(brief("a", "16xf32")), brief("b", "32xf32")), 192),
    "stack in a loop": (
        main(FOUR, loop(on_stack(brief("a", "16xf32"))).replace("%n", "%c4")),
        256,
    ),
    "parallel loop": (main(f"scf.forall (%i) in (3) {{ {make('a', '16xf32')} }}"), 192),
    "own allocation in a parallel loop": (
        main(f"scf.forall (%i) in (3) {{ {make('a', '16xf32', extra='{pinned}')} }}"),
        192,
    ),
    "task": (
        main(
            f"%token = async.execute {{ {make('a', '16xf32')} async.yield }}",
            brief("b", "32xf32"),
            "async.await %token : !async.token",
        ),
        192,
    ),
    "bounded size": (
        main(FOUR, "%k = arith.minsi %n, %c4 : index", brief("a", "?x?xf32", "%k, %k")),
        64,
    ),
    "result": (main(brief("a", "16xf64"), make("r", "?xf32", "%n"), returns=("r", "?xf32")), 128),
    "result of a callee": (main(GET, use("got", "16xf32")) + GIVES, 64),
    "result of a pointer": (
        main(
            "%p = func.constant @gives : () -> memref<16xf32>",
            "%got = func.call_indirect %p() : () -> memref<16xf32>",
            use("got", "16xf32"),
        )
        + GIVES,
        64,
    ),
    "carried": (main(CARRIED), 192),
}


@pytest.mark.parametrize(("text", "need"), NEEDS.values(), ids=NEEDS)
def test_the_limit_is_exact(text, need):
    compiled(text, f"plan-buffers{{max-bytes={need}}}")
    with pytest.raises(BufferizationError, match=f"{need} bytes.* max-bytes is {need - 1}"):
        compiled(text, f"plan-buffers{{max-bytes={need - 1}}}")


def test_a_result_that_is_passed_on_does_not_count():
    compiled(main(GET, returns=("got", "16xf32")) + GIVES, "plan-buffers{max-bytes=0}")


def test_an_arena_argument_counts_with_the_rest():
    text = main(on_stack(brief("a", "16xf32")), brief("b", "32xf32"))
    compiled(text, "plan-buffers{arena-mode=arg max-bytes=192}")
    with pytest.raises(BufferizationError, match="needs 192 bytes"):
        compiled(text, "plan-buffers{arena-mode=arg max-bytes=191}")


KEPT = "%address = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index"
KEPT += '\n"vector.print"(%address) : (index) -> ()'
UNBOUNDED = {
    "size has no bound": main(brief("a", "?xf32", "%n")),
    "whose size has no bound": main(
        FOUR,
        "%k = arith.minsi %n, %c4 : index\n%square = arith.muli %k, %k : index",
        brief("a", "?xf32", "%square"),
    ),
    "recurses": main(call("f")) + callee("f", make("t", "4xf32"), AGAIN, use("t", "4xf32")),
    "any number of times": main(f"scf.forall (%i) in (%n) {{ {brief('a', '4xf32')} }}"),
    "loop of unknown length": main(loop(on_stack(brief("a", "4xf32")), KEPT)),
}


@pytest.mark.parametrize("pipeline", ["plan-buffers{%s}", "bufferize{arena=true %s}"])
@pytest.mark.parametrize(("why", "text"), UNBOUNDED.items(), ids=UNBOUNDED)
def test_what_has_no_bound_is_refused_and_left_unchanged(why, text, pipeline):
    module = read(text)
    before = write(module)
    with pytest.raises(BufferizationError, match=f"{why}.*max-bytes is 1000000"):
        compiled(module, pipeline % "max-bytes=1000000")
    assert write(module) == before


def test_a_buffer_that_deallocation_adds_counts():
    grown = "%b = memref.realloc %a : memref<16xf32> to memref<32xf32>"
    text = main(make("a", "16xf32"), grown, use("b", "32xf32"))
    compiled(text, "bufferize{arena=true max-bytes=192}")
    with pytest.raises(BufferizationError, match="needs 192 bytes"):
        compiled(text, "bufferize{arena=true max-bytes=191}")


def test_each_memory_space_has_its_limit():
    fast = """%b = memref.alloc() : memref<f64, 1>
    memref.copy %total, %b : memref<f64> to memref<f64, 1>"""
    text = main(make("a", "16xf32"), fast, use("a", "16xf32"))
    compiled(text, "plan-buffers{max-bytes=64}")
    compiled(text, 'plan-buffers{max-bytes=8 max-bytes-in="0:64"}')
    compiled(text, 'plan-buffers{max-bytes-in="1:8"}')
    with pytest.raises(BufferizationError, match=r"in memory space 1, but max-bytes-in .* is 7"):
        compiled(text, 'plan-buffers{max-bytes-in="0:64","1:7"}')


def test_the_message_follows_the_chain_of_calls():
    with pytest.raises(BufferizationError) as refusal:
        compiled(NEEDS["public callee"][0], "plan-buffers{max-bytes=128}")
    _, of_call, own, _, within = (" ".join(s.split()) for s in str(refusal.value).splitlines())
    assert of_call.startswith("128 bytes the temporaries of 'func.call' in @main")
    assert own.startswith("64 bytes %a : memref<16xf32>")
    assert within.startswith("128 bytes %t : memref<32xf32>")


@pytest.mark.parametrize(
    ("make_pass", "message"),
    [
        (lambda: PlanBuffersPass(effort=0), "'effort' cannot be '0'"),
        (lambda: PlanBuffersPass(max_bytes_in=("4096",)), "'max-bytes-in' cannot be '4096'"),
        (lambda: PlanBuffersPass(max_bytes_in=("1:-4",)), "'max-bytes-in' cannot be '1:-4'"),
        (lambda: PlanBuffersPass(arena_mode="stack"), "it takes: alloc, arg"),
        (lambda: BufferizePass(arena_mode="arg"), "'arena-mode' of bufferize needs 'arena'"),
    ],
)
def test_wrong_options_are_refused(make_pass, message):
    with pytest.raises(BufferizationError, match=message):
        make_pass().patterns()
