from xdsl.dialects import test

from xdsl_bufferization.compat import hashing


def test_xdsl_still_hashes_ir_in_python():
    assert hashing.REMOVED


def test_ir_objects_still_compare_by_identity():
    a, b = (test.TestOp(result_types=[test.TestType("t")]) for _ in range(2))
    assert len({a, b, a.results[0], b.results[0], a.results[0]}) == 4
    assert a != b
    assert a.results[0] != b.results[0]
