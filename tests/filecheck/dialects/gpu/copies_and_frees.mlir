// RUN: xdsl-opt %s | filecheck %s
// RUN: %if mlir %{ xdsl-opt %s | mlir-opt --mlir-print-op-generic | xdsl-opt | filecheck %s %}

func.func @upload(%host: memref<4xf32>, %device: memref<?xf32, 1>, %ready: !gpu.async.token) {
  "gpu.memcpy"(%device, %host) : (memref<?xf32, 1>, memref<4xf32>) -> ()
  %copied = "gpu.memcpy"(%ready, %host, %host) : (!gpu.async.token, memref<4xf32>, memref<4xf32>) -> !gpu.async.token
  %freed = "gpu.dealloc"(%ready, %copied, %device) : (!gpu.async.token, !gpu.async.token, memref<?xf32, 1>) -> !gpu.async.token
  "gpu.dealloc"(%host) : (memref<4xf32>) -> ()
  return
}

// CHECK: "gpu.memcpy"(%{{.*}}, %{{.*}}) : (memref<?xf32, 1 : i64>, memref<4xf32>) -> ()
// CHECK: "gpu.memcpy"({{.*}}) : (!gpu.async.token, memref<4xf32>, memref<4xf32>) -> !gpu.async.token
// CHECK: "gpu.dealloc"({{.*}}) : (!gpu.async.token, !gpu.async.token, memref<?xf32, 1 : i64>) -> !gpu.async.token
// CHECK: "gpu.dealloc"(%{{.*}}) : (memref<4xf32>) -> ()
