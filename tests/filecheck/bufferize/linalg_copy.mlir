// RUN: xdsl-opt %s -p 'bufferize{linalg-copy}' | filecheck %s

// The copy of the exponentials is removed as usual, and that of the argument stays.
// CHECK-NOT: copy
// CHECK: linalg.exp
// CHECK: linalg.copy ins(%b
// CHECK-NOT: copy
func.func @joined(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %x = linalg.exp ins(%a : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.concat dim(0) %x, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
