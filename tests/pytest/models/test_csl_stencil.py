"""An access to a neighbour's data is a view, so it costs no copy of the tensors around it."""

from ir_text import context, read, write
from xdsl_bufferization.transforms.one_shot_bufferize import OneShotBufferizePass

KERNEL = """
func.func @kernel(%field: memref<8xf32>, %sum: memref<8xf32>) {
  csl_stencil.apply(%field : memref<8xf32>, %sum : memref<8xf32>) outs (%field : memref<8xf32>) <{
      swaps = [#csl_stencil.exchange<to [1, 0]>, #csl_stencil.exchange<to [0, 1]>],
      topo = #dmp.topo<4x4>, num_chunks = 1 : i64,
      operandSegmentSizes = array<i32: 1, 1, 0, 0, 1>}> ({
  ^bb0(%inbox: memref<2x8xf32>, %offset: index, %acc: memref<8xf32>):
    %east = csl_stencil.access %inbox[1, 0] : memref<2x8xf32>
    %a = bufferization.to_tensor %east restrict : memref<8xf32> to tensor<8xf32>
    %north = csl_stencil.access %inbox[0, 1] : memref<2x8xf32>
    %b = bufferization.to_tensor %north restrict : memref<8xf32> to tensor<8xf32>
    %old = bufferization.to_tensor %acc restrict writable : memref<8xf32> to tensor<8xf32>
    %new = linalg.add ins(%a, %b : tensor<8xf32>, tensor<8xf32>)
                      outs(%old : tensor<8xf32>) -> tensor<8xf32>
    %out = bufferization.to_buffer %new : tensor<8xf32> to memref<8xf32>
    csl_stencil.yield %out : memref<8xf32>
  }, {
  ^bb0(%own: memref<8xf32>, %all: memref<8xf32>):
    csl_stencil.yield
  }) to <[0, 0], [1, 1]>
  func.return
}
"""


def test_the_sum_of_two_neighbours_goes_straight_into_the_accumulator():
    module = read(KERNEL)
    OneShotBufferizePass(allow_unknown_ops=True).apply(context(), module)
    text = write(module)
    assert "ins(%east, %north : memref<8xf32>, memref<8xf32>) outs(%acc :" in text
    assert "memref.alloc" not in text


def test_an_access_leaves_the_tensor_of_its_source_as_it_is():
    whole = "%inputs = bufferization.to_tensor %inbox : memref<2x8xf32> to tensor<2x8xf32>"
    element = "%x = tensor.extract %inputs[%offset, %offset] : tensor<2x8xf32>"
    text = KERNEL.replace("%east =", f"{whole}\n%east =").replace("%old =", f"{element}\n%old =")
    module = read(text)
    OneShotBufferizePass(allow_unknown_ops=True).apply(context(), module)
    assert "memref.load %inbox" in write(module)
