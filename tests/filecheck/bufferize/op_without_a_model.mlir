// RUN: not xdsl-opt %s --allow-unregistered-dialect -p bufferize 2>&1 | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'one-shot-bufferize{allow-unknown-ops bufferize-function-boundaries}' | filecheck %s --check-prefix=KEPT

func.func @f(%t: tensor<4xf32>, %i: index) -> f32 {
  %u = "my.op"(%t) {keep = 1} : (tensor<4xf32>) -> tensor<4xf32> loc("model.py":3:1)
  %r = tensor.extract %u[%i] : tensor<4xf32>
  return %r : f32
}

// CHECK-NOT: Traceback
// CHECK:     error: 'my.op' in @f (model.py:3:1) works on tensors, but has no model {{.*}}register_model{{.*}}allow-unknown-ops

// KEPT:      %[[T:.*]] = bufferization.to_tensor %t
// KEPT-NEXT: %u = "my.op"(%[[T]]) {keep = 1 : i64}
// KEPT-NEXT: %[[M:.*]] = bufferization.to_buffer %u read_only
// KEPT-NEXT: memref.load %[[M]][%i]
