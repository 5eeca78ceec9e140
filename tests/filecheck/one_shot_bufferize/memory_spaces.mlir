// RUN: xdsl-opt %s -p 'one-shot-bufferize{use-encoding-for-memory-space}' | filecheck %s
// RUN: xdsl-opt %s --verify-diagnostics -p 'one-shot-bufferize{must-infer-memory-space}' | filecheck %s --check-prefix=INFER

func.func @f(%x: f32, %i: index, %c: i1) -> (f32, f32) {
  %a = bufferization.alloc_tensor() {memory_space = 1 : i64} : tensor<4xf32>
  %b = tensor.splat %x : tensor<4xf32>
  %e = tensor.from_elements %x : tensor<1xf32, 2 : i64>
  %s = arith.select %c, %a, %b : tensor<4xf32>
  %p = tensor.extract %s[%i] : tensor<4xf32>
  %q = tensor.extract %e[%i] : tensor<1xf32, 2 : i64>
  return %p, %q : f32, f32
}

// CHECK: %a = memref.alloc() {{.*}} : memref<4xf32, 1 : i64>
// CHECK: %e = memref.alloc() {{.*}} : memref<1xf32, 2 : i64>
// CHECK: %s = arith.select {{.*}} : memref<4xf32, 1 : i64>
// INFER: error: 'tensor.splat' in @f has a tensor whose memory space cannot be inferred.
