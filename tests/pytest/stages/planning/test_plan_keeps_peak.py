"""An arena does not raise the peak, keeps odd sizes right, and is not planned twice."""

from random import Random

import pytest

from every_pass import compiled
from ir_text import read, write
from planning_programs import ARENA, brief, call, callee, costs, loop, main, make, use
from random_programs import generate
from xdsl_bufferization.rewriting.passes import sweep
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import BufferizePass, ReuseBuffers
from xdsl_bufferization.transforms.plan_buffers import PlanBuffers, PlanBuffersPass

BOTH = pytest.mark.parametrize("pipeline", ["bufferize", ARENA])


def together(first, second, shape, sizes=""):
    return make(first, shape, sizes) + brief(second, shape, sizes) + use(first, shape)


def test_the_arena_ends_before_a_large_result():
    end = [make("c", "16xf32"), make("r", "64xf64"), use("c", "16xf32")]
    text = main(together("a", "b", "64xf32"), *end, returns=("r", "64xf64"))
    assert costs(text) == (3, 512 + 64)


def test_a_layer_is_split_off_where_each_peak_repeats():
    layers = [together(f"a{i}", f"b{i}", "64xf32") for i in range(6)]
    end = [make("c", "64xf32"), make("r", "32xf64"), use("c", "64xf32"), use("all", "16xf32")]
    text = main(make("all", "16xf32"), *layers, *end, returns=("r", "32xf64"))
    assert costs(text) == (3, 512 + 64)


def test_the_arena_is_not_held_while_a_public_callee_allocates():
    body = [together("a", "b", "64xf32"), call("f"), together("c", "d", "64xf32")]
    text = main(*body) + callee("f", brief("t", "128xf32")).replace("private ", "")
    assert costs(text) == (3, 512)


def test_a_parallel_loop_gets_its_parts_only_under_the_peak():
    parallel = f"""scf.forall (%i) in (4) {{
      {make("a", "16xf32")}
      %v = memref.load %a[%i] : memref<16xf32>
      memref.store %v, %out[%i] : memref<4xf32>
    }}"""
    start, end = make("out", "4xf32"), use("out", "4xf32")
    assert costs(main(start, parallel, end)) == (5, 16 + 64)
    assert costs(main(start, parallel, brief("big", "64xf32"), end)) == (1, 16 + 256)


def test_a_dynamic_result_holds_a_temporary():
    end = [make("c", "?xf32", "%n"), make("r", "?xf32", "%n"), use("c", "?xf32")]
    text = main(together("a", "b", "?x1xf32", "%n"), *end, returns=("r", "?xf32"), n=64)
    assert costs(text) == (2, 512)


@pytest.mark.parametrize("n", [1, 5, 24, 100])
def test_static_linear_and_quadratic_sizes_share_one_tight_arena(n):
    body = [make("x0", "?x16xf32", "%n")]
    for i in range(4):
        body += [make(f"w{i}", "512xf32"), make(f"q{i}", "?x16xf32", "%n"), use(f"w{i}", "512xf32")]
        body += [make(f"s{i}", "?x?xf32", "%n, %n"), use(f"q{i}", "?x16xf32")]
        body += [make(f"x{i + 1}", "?x16xf32", "%n"), use(f"s{i}", "?x?xf32")]
        body += [use(f"x{i}", "?x16xf32")]
    text = main(*body, n=n)
    allocs, peak = costs(text, "plan-buffers")
    assert allocs == 1
    assert peak <= 1.05 * costs(text, "bufferize")[1]


def test_a_size_from_a_division_is_known_early_even_if_the_divisor_is_zero():
    body = loop("%part = arith.divui %m, %n : index", brief("b", "?xf32", "%part"))
    assert costs(main(brief("a", "4xf32"), body, n=0)) == (1, 16)
    assert costs(main(brief("a", "4xf32"), body, n=2, m=64)) == (1, 128)


FREED = "memref.dealloc %a : memref<{}>"


@BOTH
def test_scratch_that_a_loop_frees_itself_is_allocated_once(pipeline):
    static = loop(loop(brief("a", "16xf32"), FREED.format("16xf32")).replace("%i", "%j"))
    assert costs(main(static), pipeline) == (1, 64)
    dynamic = loop(brief("a", "?xf32", "%m"), FREED.format("?xf32"))
    assert costs(main(dynamic, m=16), pipeline) == (1, 64)


@BOTH
@pytest.mark.parametrize("m", [-1, 10**15])
def test_a_size_counts_only_if_its_loop_runs(pipeline, m):
    body = loop(brief("a", "?xf32", "%m"), FREED.format("?xf32"))
    assert costs(main(body, n=0, m=m), pipeline)[1] == 0


def test_reuse_alone_leaves_no_leak():
    module = read(main(loop(brief("a", "16xf32"), FREED.format("16xf32"))))
    sweep(ReuseBuffers(), module.body)
    assert write(module).count("memref.dealloc") == 1
    assert check_buffers(module, args="_, 3, 3").after.allocs == 1


@BOTH
@pytest.mark.parametrize(
    ("size", "peak"),
    [
        ("%k = arith.minsi %y, %c2 : index\n%size = arith.muli %k, %k : index", 4 * 40 * 40),
        ("%k = arith.minsi %y, %c2 : index\n%size = arith.subi %c2, %k : index", 4 * 42),
        ("%k = arith.minui %y, %minus : index\n%size = arith.muli %k, %minus : index", 4 * 40),
    ],
)
def test_a_minimum_that_may_be_negative_bounds_nothing(pipeline, size, peak):
    constants = "%c2 = arith.constant 2 : index\n%minus = arith.constant -1 : index"
    body = loop("%y = arith.addi %m, %i : index", size, brief("a", "?xf32", "%size"))
    assert costs(main(constants, body, n=2, m=-40), pipeline)[1] == peak


@pytest.mark.parametrize("pipeline", ["bufferize", ARENA, "plan-buffers"])
def test_empty_buffers_and_alignments(pipeline):
    aligned = make("b", "3xf32", extra="{alignment = 256}")
    assumed = "%same = memref.assume_alignment %b, 256 : memref<3xf32>"
    inner = callee("f", make("empty", "0x4xf32"), make("a", "1xf32"), aligned, assumed)
    inner = inner.replace("return", f"{use('same', '3xf32')} {use('a', '1xf32')} return")
    body = [make("x", "5xf32"), brief("none", "?xf32", "%m"), loop(call("f")), use("x", "5xf32")]
    # The checker fails the program where the alignment is lost.
    assert costs(main(*body, m=0) + inner, pipeline)[1] <= 3 * 256


@pytest.mark.parametrize("pipeline", ["bufferize", ARENA, "plan-buffers"])
def test_sizes_that_would_pass_63_bits_keep_their_allocations(pipeline):
    huge = "1073741824x1073741824xf32"
    parts = f"scf.forall (%j) in (1073741824) {{ {brief('p', '1099511627776xf32')} }}"
    output = write(compiled(main(loop(together("a", "b", huge)), parts), pipeline))
    assert "xi8" not in output


def test_a_buffer_that_is_seen_as_a_tensor_shares_nothing():
    seen = "%t = bufferization.to_tensor %a restrict : memref<4xf32> to tensor<4xf32>"
    read_later = "%v = tensor.extract %t[%c0] : tensor<4xf32>"
    text = main(make("a", "4xf32"), seen, brief("b", "4xf32"), read_later)
    assert "memref.view" not in write(compiled(text, "plan-buffers"))


def test_more_effort_packs_no_worse():
    rng, live, body = Random(3), [], []
    for i in range(60):
        live.append((f"b{i}", f"{16 * rng.randrange(1, 50)}xf32"))
        body.append(make(*live[-1]))
        if len(live) > 12:
            body.append(use(*live.pop(rng.randrange(len(live)))))
    text = main(*body, *(use(*buffer) for buffer in live))
    assert costs(text, "plan-buffers{effort=3}")[1] < costs(text, "plan-buffers")[1]


@pytest.mark.parametrize(
    "pass_",
    [
        PlanBuffersPass(),
        PlanBuffersPass(arena_mode="arg"),
        BufferizePass(),
        BufferizePass(arena=True),
    ],
    ids=str,
)
def test_a_second_run_changes_nothing(pass_):
    for seed in range(12):
        module = read(generate("buffer", Random(seed).randrange))
        for pattern in pass_.patterns():
            sweep(pattern, module.body)
            if isinstance(pattern, PlanBuffers | ReuseBuffers):
                break
        once = write(module)
        sweep(pattern, module.body)
        assert write(module) == once, seed


def read_corner(name, shape):
    """Reads one element: the checker is slow to sum many."""
    return f"""%{name}_0 = memref.load %{name}[%c0, %c0] : memref<{shape}>
    %{name}_1 = arith.extf %{name}_0 : f32 to f64
    %{name}_2 = memref.load %total[] : memref<f64>
    %{name}_3 = arith.addf %{name}_1, %{name}_2 : f64
    memref.store %{name}_3, %total[] : memref<f64>"""


def static_beside_dynamic(random):
    """Buffers of both kinds, of which one is returned."""
    body, live = [], []
    for number in range(8):
        rows = random.choice(["?", "?", str(random.choice([16, 300, 700, 1500]))])
        live.append((f"b{number}", f"{rows}x{random.choice([2, 4, 8, 16])}xf32"))
        body.append(make(*live[-1], "%n" * (rows == "?")))
        if number == 5:
            result = live.pop()
        while live and random.random() < 0.6:
            body.append(read_corner(*live.pop(random.randrange(len(live)))))
    return main(*body, *(read_corner(*buffer) for buffer in live), returns=result)


@pytest.mark.parametrize("seed", range(6))
def test_the_peak_is_kept_at_any_dynamic_size(seed):
    text = static_beside_dynamic(Random(seed))
    programs = [compiled(text, pipeline) for pipeline in ("bufferize", ARENA)]
    for n in 40, 272, 560, 1200, 2800, 9600:
        plain, arena = (check_buffers(one, args=f"_, {n}, 0").after.peak for one in programs)
        assert arena <= 1.05 * plain, n
