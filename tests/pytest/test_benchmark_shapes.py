"""The programs that compile time is measured on are valid, and come out right."""

import pytest

from benchmarks.compile_time import attacking_shapes, pipeline_of
from benchmarks.shapes_typical import SHAPES
from ir_text import context
from tensor_programs import transformed
from xdsl_bufferization.tools.check_buffers import check_buffers


@pytest.mark.parametrize("shape", [*SHAPES, *attacking_shapes()], ids=lambda shape: shape.__name__)
def test_shape_keeps_its_meaning(shape):
    text = shape(40)
    assert "tensor<" not in transformed(text, pipeline_of(text))
    if "// ARGS:" in text:
        check_buffers(text, pipeline_of(text), context=context())
