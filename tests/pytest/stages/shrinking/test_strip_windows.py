"""The arithmetic of windows, against the sets of rows that they stand for."""

from random import Random

from xdsl_bufferization.stages.shrinking.windows import Reach, RowRange


def rows(window, iteration):
    return set(range(window.offset(iteration), window.offset(iteration) + window.size))


def test_the_last_strip_overlaps_the_one_before():
    window = RowRange.tiling(7, 3)
    assert [window.offset(iteration) for iteration in range(3)] == [0, 3, 4]
    assert window.covers(7, 3)
    assert not window.partitions(7, 3)
    assert RowRange.tiling(6, 3).partitions(6, 3)


def test_a_strip_of_columns_is_a_strip_of_heads_only_if_it_holds_whole_ones():
    to_heads = Reach(0, divisor=64)
    assert RowRange.tiling(384, 3).through(to_heads) == RowRange.tiling(6, 3)
    assert RowRange.tiling(384, 4).through(to_heads) is None


def test_a_producer_has_every_row_that_its_consumers_need():
    random = Random(0)
    for _ in range(300):
        extent, source = random.randint(2, 20), random.randint(1, 40)
        count, scale = random.randint(2, extent), random.randint(1, 3)
        result = RowRange.tiling(extent, count)
        reaches = [Reach(0, scale, random.randint(1, 5), -random.randint(0, 4)) for _ in range(2)]
        first, second = (result.through(reach).within(source) for reach in reaches)
        both = first.joined(second).within(source)
        for iteration in range(count):
            needed = {
                row * scale + reach.shift + step
                for reach in reaches
                for row in rows(result, iteration)
                for step in range(reach.span)
            }
            assert needed & set(range(source)) <= rows(both, iteration) <= set(range(source))
