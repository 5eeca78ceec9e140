"""`bufferize` gives a dead buffer to a new one, unless that raises the peak."""

import random

from planning_programs import brief, loop, main, make, use
from xdsl_bufferization.analysis.live_bytes import Profile
from xdsl_bufferization.tools.check_buffers import check_buffers


def costs(text: str) -> tuple[int, int]:
    after = check_buffers(text, "bufferize").after
    return after.allocs, after.peak


def test_other_shapes_and_element_types_use_one_allocation():
    assert costs(main(brief("a", "8x8xf32"), brief("b", "16xf32"), brief("c", "4x4xf64"))) == (
        1,
        256,
    )


def test_a_dead_buffer_grows_for_a_larger_one():
    assert costs(main(brief("a", "16xf32"), brief("b", "64xf32"))) == (1, 256)


def test_a_large_buffer_is_not_held_for_a_small_one_across_the_peak():
    body = [brief("a", "256xf32"), make("small", "16xf32"), brief("b", "256xf32")]
    assert costs(main(*body, use("small", "16xf32"))) == (2, 1024 + 64)


def test_a_dead_buffer_is_not_held_while_a_callee_allocates():
    callee = f"func.func private @f(%total: memref<f64>) {{ {brief('t', '64xf32')} return }}"
    call = "func.call @f(%total) : (memref<f64>) -> ()"
    assert costs(main(brief("a", "64xf32"), call, brief("b", "64xf32")) + callee) == (3, 256)


def test_a_returned_buffer_takes_over_only_what_is_no_larger():
    result = make("r", "32xf32")
    assert costs(main(brief("a", "4x4xf32"), result, returns=("r", "32xf32"))) == (1, 128)
    assert costs(main(brief("a", "64xf32"), result, returns=("r", "32xf32"))) == (2, 256)


def test_a_buffer_that_is_chosen_against_another_is_never_a_view_of_bytes():
    choice = """
    %less = arith.cmpi ult, %n, %m : index
    %either = arith.select %less, %b, %c : memref<16xf32>"""
    body = [brief("a", "8xf64"), make("b", "16xf32"), make("c", "16xf32"), choice]
    assert costs(main(*body, use("either", "16xf32"))) == (3, 128)


def test_equal_dynamic_sizes_share_in_any_shape():
    body = [brief("a", "?x?x16xf32", "%n, %m"), brief("b", "?x8x?xf64", "%m, %n")]
    assert costs(main(*body)) == (1, 5 * 7 * 64)


def test_a_dynamic_buffer_is_not_held_across_one_of_another_size():
    body = [
        brief("a", "?x16xf32", "%n"),
        brief("b", "?x16xf32", "%m"),
        brief("c", "?x16xf32", "%n"),
    ]
    assert costs(main(*body)) == (3, 7 * 64)


def test_a_loop_allocates_once_and_only_what_is_live_together():
    both = make("a", "16xf32") + brief("b", "16xf32") + use("a", "16xf32")
    assert costs(main(loop(both, brief("c", "32xf32")))) == (1, 128)


def test_a_growing_slice_is_given_its_whole_source_only_under_the_peak():
    prefix = "%p = memref.subview %all[0] [%i] [1] : memref<256xf32> to memref<?xf32, strided<[1]>>"
    copy = "memref.copy %p, %t : memref<?xf32, strided<[1]>> to memref<?xf32>"
    grow = "linalg.exp ins(%t : memref<?xf32>) outs(%t : memref<?xf32>)"
    steps = loop(prefix, "%t = memref.alloc(%i) : memref<?xf32>", copy, grow, use("t", "?xf32"))
    body = [make("all", "256xf32"), steps, use("all", "256xf32")]
    assert costs(main(*body)) == (2, 1024 + 20)
    assert costs(main(*body, brief("big", "1024xf32"))) == (3, 4096)


def test_an_allocation_moves_down_to_its_first_use_with_its_views():
    early = """
    %late = memref.alloc() : memref<8x8xf32>
    %flat = memref.collapse_shape %late [[0, 1]] : memref<8x8xf32> into memref<64xf32>"""
    fill = (
        "%one = arith.constant 1.0 : f32\nlinalg.fill ins(%one : f32) outs(%flat : memref<64xf32>)"
    )
    text = main(early, brief("a", "?xf32", "%n"), fill, use("flat", "64xf32"), n=64)
    assert costs(text) == (2, 256)


def test_the_profile_agrees_with_adding_up_each_moment():
    rng, length = random.Random(0), 37
    live = [rng.randrange(50) for _ in range(length)]
    live[rng.randrange(length)] = peak = 400
    profile = Profile([(t, t, (amount,)) for t, amount in enumerate(live)])
    for _ in range(500):
        first = rng.randrange(length)
        last, amount = rng.randrange(first, length), rng.randrange(1, 30)
        fits = max(live[first : last + 1]) + amount <= peak
        assert profile.add_if_under_peak([(first, last, (amount,))]) == fits
        for t in range(first, last + 1):
            live[t] += amount * fits
