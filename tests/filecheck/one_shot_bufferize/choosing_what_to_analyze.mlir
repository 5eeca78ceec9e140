// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries no-analysis-func-filter=g}' | filecheck %s
// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries copy-before-write}' | filecheck %s --check-prefix=COPY
// RUN: xdsl-opt %s -p 'one-shot-bufferize{dialect-filter=linalg}' | filecheck %s --check-prefix=FILTER

func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %u : tensor<4xf32>
}
func.func @g(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %v = linalg.exp ins(%u : tensor<4xf32>) outs(%u : tensor<4xf32>) -> tensor<4xf32>
  return %v : tensor<4xf32>
}

// CHECK:      @f
// CHECK-NEXT:   memref.store %x, %t
// CHECK:      @g
// CHECK:        memref.copy %t
// COPY:       @f
// COPY:         memref.copy %t
// COPY:       @g
// FILTER:     @g
// FILTER-NEXT:  %u = tensor.insert
// FILTER:       linalg.exp {{.*}} outs(%v : memref<4xf32>)
