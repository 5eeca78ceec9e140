// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: 'linalg.dot' expects 2 inputs and one output
func.func @too_few_operands() {
  linalg.dot
  return
}

// -----

// CHECK: 'linalg.abs' expects 1 inputs and one output
func.func @too_many_inputs(%m: memref<4xf32>) {
  linalg.abs ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

// CHECK: expected operand #0 of rank 1 to match the result count of indexing_map #0, 2
func.func @wrong_rank(%m: memref<4xf32>) {
  linalg.matvec ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

// CHECK: 'linalg.abs' expects a result for each tensor output
func.func @missing_result(%v: tensor<4xf32>) {
  linalg.abs ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>)
  return
}

// -----

// CHECK: operand 'operand' at position 0 does not verify:
func.func @float_function_of_integers(%m: memref<4xi8>) {
  linalg.tanh ins(%m : memref<4xi8>) outs(%m : memref<4xi8>)
  return
}

// -----

// CHECK: 'linalg.pooling_nwc_sum' expects 1 strides
func.func @too_many_strides(%m: memref<1x1x1xf32>, %w: memref<1xf32>) {
  linalg.pooling_nwc_sum {strides = dense<1> : tensor<2xi64>} ins(%m, %w : memref<1x1x1xf32>, memref<1xf32>) outs(%m : memref<1x1x1xf32>)
  return
}

// -----

// CHECK: property 'indexing_maps' expected in operation 'linalg.contract'
func.func @contract_without_maps(%m: memref<4xf32>) {
  linalg.contract ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

// CHECK: 'linalg.map' expects operands of one shape
func.func @map_of_other_shapes(%m: memref<4xf32>, %n: memref<?xf32>) {
  linalg.map { math.absf } ins(%m : memref<4xf32>) outs(%n : memref<?xf32>)
  return
}

// -----

// CHECK: 'linalg.map' expects its body to yield one element of each output
func.func @map_that_yields_nothing(%m: memref<4xf32>) {
  linalg.map outs(%m : memref<4xf32>) (%x: f32) { linalg.yield }
  return
}

// -----

// CHECK: Output rank must equal input rank minus number of dimensions being reduced over
func.func @reduce_out_of_range(%m: memref<4xf32>) {
  linalg.reduce { arith.addf } ins(%m : memref<4xf32>) outs(%m : memref<4xf32>) dimensions = [1]
  return
}

// -----

// CHECK: 'linalg.reduce' expects an input and an output
func.func @reduce_of_nothing() {
  "linalg.reduce"() <{dimensions = array<i64>}> ({ linalg.yield }) : () -> ()
  return
}

// -----

// CHECK: 'linalg.transpose' expects distinct dimensions from 0 to 0
func.func @transpose_out_of_range(%m: memref<4xf32>) {
  linalg.transpose ins(%m : memref<4xf32>) outs(%m : memref<4xf32>) permutation = [3]
  return
}

// -----

// CHECK: 'linalg.index' expects parent op 'linalg.generic', or another structured op
func.func @index_outside_a_body() {
  %0 = linalg.index 0 : index
  return
}

// -----

// CHECK: 'linalg.softmax' expects a dimension of its input
func.func @softmax_out_of_range(%m: memref<4xf32>) {
  linalg.softmax dimension(1) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// -----

// CHECK: 'linalg.pack' expects a padding value where a tile is partial
func.func @partial_tile_without_padding(%v: tensor<4xf32>, %p: tensor<2x3xf32>) {
  %0 = linalg.pack %v inner_dims_pos = [0] inner_tiles = [3] into %p : tensor<4xf32> -> tensor<2x3xf32>
  return
}

// -----

// CHECK: 'linalg.unpack' expects a packed shape that fits the tiles
func.func @wrong_packed_shape(%v: tensor<4xf32>, %p: tensor<3x2xf32>) {
  %0 = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [2] into %v : tensor<3x2xf32> -> tensor<4xf32>
  return
}
