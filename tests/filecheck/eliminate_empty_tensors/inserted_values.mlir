// RUN: xdsl-opt %s --split-input-file -p eliminate-empty-tensors | filecheck %s

func.func @late_offset(%t: tensor<8xf32>, %x: f32, %i: index) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %f = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %at = arith.addi %i, %i : index
  %u = tensor.insert_slice %f into %t[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %u : tensor<8xf32>
}
// CHECK:      @late_offset
// CHECK-NEXT:   %[[AT:.*]] = arith.addi %i, %i
// CHECK-NEXT:   %[[S:.*]] = tensor.extract_slice %t[%[[AT]]] [4] [1]
// CHECK-NEXT:   linalg.fill ins(%x : f32) outs(%[[S]] : tensor<4xf32>)

// -----

func.func @forall(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %u = scf.forall (%i) in (8) shared_outs(%o = %t) -> tensor<8xf32> {
    %e = tensor.empty() : tensor<1xf32>
    %f = linalg.fill ins(%x : f32) outs(%e : tensor<1xf32>) -> tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %f into %o[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %u : tensor<8xf32>
}
// CHECK:      scf.forall
// CHECK-NEXT:   %[[S:.*]] = tensor.extract_slice %o[%i] [1] [1]
// CHECK-NEXT:   linalg.fill ins(%x : f32) outs(%[[S]] : tensor<1xf32>)

// -----

func.func @late_destination(%x: f32) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %f = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %t = tensor.splat %x : tensor<8xf32>
  %u = tensor.insert_slice %f into %t[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %u : tensor<8xf32>
}
// CHECK:      @late_destination
// CHECK-NEXT:   %e = tensor.empty()
// CHECK-NEXT:   linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>)
