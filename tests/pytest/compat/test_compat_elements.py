"""Constants give all their elements, with their exact bits, and cost no memory before that."""

import tracemalloc

import pytest
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, TensorType, f16, f32, i8
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ir_text import context

COUNT = 4097 * 4096


def attribute(text):
    return Parser(context(), text).parse_attribute()


def test_a_large_splat_gives_all_its_elements():
    splat = attribute("dense<7> : tensor<4097x4096xi8>")
    assert len(splat) == COUNT
    assert splat.shape_is_complete
    assert splat.data.data == b"\x07" * COUNT
    assert splat == DenseIntOrFPElementsAttr.from_list(TensorType(i8, [4097, 4096]), [7])


@pytest.mark.parametrize("literal", ["dense<7>", "sparse<>", "sparse<[[1, 2]], [7]>"])
def test_a_large_constant_costs_no_memory_until_it_is_asked_for(literal):
    text = f"{literal} : tensor<4097x4096xi32>"
    parser = Parser(context(), text)
    tracemalloc.start()
    try:
        constant = parser.parse_attribute()
        assert (len(constant), str(constant)) == (COUNT, text)
        assert constant in {constant}
        if constant.is_splat():
            assert next(constant.iter_values()) == next(constant.iter_attrs()).value.data
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < COUNT // 10


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("sparse<[[0, 1], [1, 0]], [5, 6]> : tensor<2x2xi32>", (0, 5, 6, 0)),
        ("sparse<[2, 0], 9> : tensor<3xi8>", (9, 0, 9)),
        ("sparse<1, 2.5> : tensor<2x2xf32>", (0, 0, 0, 2.5)),
        ("sparse<[1, 1], [3, 4]> : tensor<2xindex>", (0, 3)),
        ('sparse<[[0], [2]], "0x0100FFFF"> : vector<3xi16>', (1, 0, -1)),
        ("sparse<> : tensor<2xi1>", (0, 0)),
        ("dense<[1, -2]> : tensor<2xi128>", (1, -2)),
        (f"dense<{2**100}> : tensor<1xui101>", (2**100,)),
        ('dense<"0x0501"> : tensor<9xi1>', (-1, 0, -1, 0, 0, 0, 0, 0, -1)),
    ],
)
def test_values(text, values):
    assert attribute(text).get_values() == values


def test_sparse_data_in_another_shape_prints_its_elements():
    data = attribute("sparse<[[1, 0]], [5]> : tensor<2x2xi8>").data
    assert str(DenseIntOrFPElementsAttr(TensorType(i8, [4]), data)).startswith(
        "dense<[0, 0, 5, 0]>"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sparse<[[0, 2]], [1]> : tensor<2x2xi8>", "out of bounds"),
        ("sparse<[[0]], [1]> : tensor<2x2xi8>", "indices of 2 numbers"),
        ("sparse<[0, 1], [1, 2, 3]> : tensor<2xi8>", "expected 2 values"),
        ("dense<1.0> : tensor<2xf80>", "f80 are not supported"),
        ("1.0 : f128", "f128 are not supported"),
        ("dense<1.0> : tensor<2xcomplex<f32>>", "no value of type complex<f32>"),
    ],
)
def test_messages(text, message):
    with pytest.raises(ParseError, match=message):
        attribute(text)


@pytest.mark.parametrize("type_name", ["f16", "bf16", "f8E5M2", "f8E4M3FN", "f8E4M3"])
def test_every_bit_pattern_of_a_narrow_float_is_kept(type_name):
    type = Parser(context(), type_name).parse_type()
    size = type.compile_time_size
    raw = b"".join(bits.to_bytes(size, "little") for bits in range(256**size))
    assert type.pack(type.unpack(raw, 256**size)) == raw


def test_nans_with_other_bits_are_other_attributes():
    nans = [attribute(f"{bits} : f16") for bits in ("0x7e00", "0x7fff", "0x7c01", "0xffff")]
    assert len(set(nans)) == 4
    assert str(FloatAttr(nans[2].value, f16)) == "0x7c01 : f16"
    assert str(FloatAttr(nans[2].value, f32)) == "0x7fc00000 : f32"
