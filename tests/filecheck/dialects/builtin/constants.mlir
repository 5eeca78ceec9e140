// Constants that xDSL alone cannot read, or whose bits it changes.
// RUN: xdsl-opt --allow-unregistered-dialect %s | filecheck %s
// RUN: %if mlir %{ mlir-opt --allow-unregistered-dialect %s > %t %}
// RUN: %if mlir %{ xdsl-opt --allow-unregistered-dialect < %t | mlir-opt --allow-unregistered-dialect | diff %t - %}

memref.global constant @s : memref<3x4xf32> = sparse<[[0, 3], [2, 1]], [1.5, 6.5]>
memref.global constant @w : memref<2xi128> = dense<[1, -2]>
func.func @f() {
  %0 = arith.constant sparse<[[0, 3], [2, 1]], [1.5, 0x7F800001]> : tensor<3x4xf32>
  %1 = arith.constant sparse<[3, 1], 7> : tensor<4xi8>
  %2 = arith.constant sparse<1, true> : tensor<2x2xi1>
  %3 = arith.constant sparse<> : tensor<1000000x1000000xf32>
  %4 = arith.constant sparse<[[0],[1]], "0x01000200"> : vector<4xi16>
  %5 = arith.constant dense<[1, -2]> : tensor<2xi128>
  %6 = arith.constant dense<-1> : tensor<2xi65>
  %7 = arith.constant 170141183460469231731687303715884105727 : i128
  %8 = arith.constant dense<[0x7FFF, 0x7C01, 0xFE00]> : tensor<3xf16>
  %9 = arith.constant 0x7F81 : bf16
  %10 = arith.constant 0x7F800001 : f32
  %11 = arith.constant 0x7FF0000000000001 : f64
  %12 = arith.constant dense<0xFF> : tensor<2xf8E4M3FN>
  %13 = arith.constant dense<[0xFD, 0x7F]> : tensor<2xf8E5M2>
  %14 = arith.constant dense<[(0x7F800000, 1.0), (0x7FC00001, 0xFF800000)]> : tensor<2xcomplex<f32>>
  %15 = arith.constant dense<"0x017C"> : tensor<5000xf16>
  %16 = arith.constant dense<340282366920938463463374607431768211455> : tensor<2xui128>
  %17 = arith.constant sparse<[[]], 1.0> : tensor<f32>
  %18 = arith.constant dense<"0xFFFFFF"> : tensor<3xi24>
  %19 = arith.constant dense<[1.0e30, 16777217.0, 123456792.0]> : tensor<3xf32>
  %20 = arith.constant dense<(123456792.0, 1.0)> : tensor<3xcomplex<f32>>
  %21 = arith.constant 0x7FE01 : tf32
  "a.b"() {x = array<f32: 0x7F800001, 1.0>, y = array<f64: 0x7FF0000000000000>} : () -> ()
  return
}

// CHECK: = sparse<{{\[\[}}0, 3], [2, 1]], [1.5, 6.5]>
// CHECK: dense<[1, -2]> : tensor<2xi128>
// CHECK: dense<[0x7fff, 0x7c01, 0xfe00]> : tensor<3xf16>
// CHECK: 0x7f81 : bf16
// CHECK: 0x7f800001 : f32
// CHECK: dense<[(0x7f800000,1.000000e+00), (0x7fc00001,0xff800000)]>
// CHECK: array<f32: 0x7f800001, 1.000000e+00>
