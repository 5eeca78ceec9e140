// RUN: xdsl-opt %s --split-input-file -p bufferize | filecheck %s

// A step that needs the whole old state swaps two buffers, and carries nothing else.
func.func @swap(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty() : tensor<4x4xf32>
  %start = linalg.fill ins(%x : f32) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> (tensor<4x4xf32>) {
    %new = linalg.transpose ins(%old : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) permutation = [1, 0]
    scf.yield %new : tensor<4x4xf32>
  }
  %r = tensor.extract %end[%c0, %c1] : tensor<4x4xf32>
  return %r : f32
}

// CHECK-LABEL: func.func @swap
// CHECK:         scf.for {{.*}} iter_args(%[[OLD:\w+]] = %{{\w+}}, %[[SPARE:\w+]] = %{{\w+}}) ->
// CHECK-NEXT:      linalg.transpose ins(%[[OLD]]{{.*}}) outs(%[[SPARE]]{{.*}})
// CHECK-NEXT:      scf.yield %[[SPARE]], %[[OLD]] :

// -----

// An elementwise step stays in one buffer, which the caller then owns with no check.
func.func @in_place(%x: f32, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty() : tensor<4xf32>
  %start = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> (tensor<4xf32>) {
    %new = linalg.exp ins(%old : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %new : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}

// CHECK-LABEL: func.func @in_place
// CHECK:         %[[STATE:\w+]] = memref.alloc
// CHECK-NEXT:    linalg.fill
// CHECK-NEXT:    scf.for %i = %c0 to %n step %c1 {
// CHECK-NEXT:      linalg.exp ins(%[[STATE]] : memref<4xf32>) outs(%[[STATE]] : memref<4xf32>)
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %[[STATE]]
