// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @ops(%v: vector<4xf32>, %t: tensor<?xi32>, %c: i1, %f: f64, %i: i32, %m: memref<4xf32>, %is: memref<4xi32>) {
  %0 = arith.cmpf olt, %v, %v fastmath<nnan> {tag} : vector<4xf32>
  %1 = arith.cmpi sge, %t, %t : tensor<?xi32>
  %2 = arith.select %0, %v, %v : vector<4xi1>, vector<4xf32>
  %3 = arith.select %1, %t, %t {tag} : tensor<?xi1>, tensor<?xi32>
  %4 = arith.select %c, %m, %m : memref<4xf32>
  %5 = arith.index_cast %t : tensor<?xi32> to tensor<?xindex>
  %6 = arith.index_castui %i : i32 to index
  %7 = arith.fptosi %v : vector<4xf32> to vector<4xi8>
  %8 = arith.fptoui %v : vector<4xf32> to vector<4xi8>
  %9 = arith.sitofp %t : tensor<?xi32> to tensor<?xf16>
  %10 = arith.uitofp %0 : vector<4xi1> to vector<4xf32>
  %11 = arith.extsi %t : tensor<?xi32> to tensor<?xi64>
  %12 = arith.extui %0 : vector<4xi1> to vector<4xi8>
  %13 = arith.trunci %t overflow<nsw> : tensor<?xi32> to tensor<?xi8>
  %14 = arith.trunci %i : i32 to i8
  %15 = arith.extf %v fastmath<contract> : vector<4xf32> to vector<4xf64>
  %16 = arith.truncf %f toward_zero fastmath<contract> : f64 to f32
  %17 = arith.remf %f, %f : f64
  %18 = arith.divsi %i, %i exact : i32
  %19 = arith.divui %i, %i exact : i32
  %20 = arith.shrsi %i, %i exact : i32
  %21 = arith.shrui %i, %i exact : i32
  %22 = arith.cmpf true, %f, %f : f64
  %30 = arith.negf %v fastmath<fast> {tag} : vector<4xf32>
  %31 = arith.addf %v, %v fastmath<nnan,ninf> {tag} : vector<4xf32>
  %32:2 = arith.mulsi_extended %i, %i : i32
  %33 = arith.addi %i, %i overflow<nsw, nuw> : i32
  %35 = arith.extf %v : vector<4xf32> to vector<4xf64>
  %36 = arith.constant dense<[true, false]> : vector<2xi1>
  %37 = arith.constant 0xFF800000 : f32
  %38 = arith.constant {tag} dense<1.0> : tensor<2xbf16>
  %39 = arith.index_cast %is : memref<4xi32> to memref<4xindex>
  return
}

// CHECK:      func.func @ops(%v: vector<4xf32>, %t: tensor<?xi32>, %c: i1, %f: f64, %i: i32, %m: memref<4xf32>, %is: memref<4xi32>) {
// CHECK-NEXT: %0 = arith.cmpf olt, %v, %v fastmath<nnan> {tag} : vector<4xf32>
// CHECK-NEXT: %1 = arith.cmpi sge, %t, %t : tensor<?xi32>
// CHECK-NEXT: %2 = arith.select %0, %v, %v : vector<4xi1>, vector<4xf32>
// CHECK-NEXT: %3 = arith.select %1, %t, %t {tag} : tensor<?xi1>, tensor<?xi32>
// CHECK-NEXT: %4 = arith.select %c, %m, %m : memref<4xf32>
// CHECK-NEXT: %5 = arith.index_cast %t : tensor<?xi32> to tensor<?xindex>
// CHECK-NEXT: %6 = arith.index_castui %i : i32 to index
// CHECK-NEXT: %7 = arith.fptosi %v : vector<4xf32> to vector<4xi8>
// CHECK-NEXT: %8 = arith.fptoui %v : vector<4xf32> to vector<4xi8>
// CHECK-NEXT: %9 = arith.sitofp %t : tensor<?xi32> to tensor<?xf16>
// CHECK-NEXT: %10 = arith.uitofp %0 : vector<4xi1> to vector<4xf32>
// CHECK-NEXT: %11 = arith.extsi %t : tensor<?xi32> to tensor<?xi64>
// CHECK-NEXT: %12 = arith.extui %0 : vector<4xi1> to vector<4xi8>
// CHECK-NEXT: %13 = arith.trunci %t overflow<nsw> : tensor<?xi32> to tensor<?xi8>
// CHECK-NEXT: %14 = arith.trunci %i : i32 to i8
// CHECK-NEXT: %15 = arith.extf %v fastmath<contract> : vector<4xf32> to vector<4xf64>
// CHECK-NEXT: %16 = arith.truncf %f toward_zero fastmath<contract> : f64 to f32
// CHECK-NEXT: %17 = arith.remf %f, %f : f64
// CHECK-NEXT: %18 = arith.divsi %i, %i exact : i32
// CHECK-NEXT: %19 = arith.divui %i, %i exact : i32
// CHECK-NEXT: %20 = arith.shrsi %i, %i exact : i32
// CHECK-NEXT: %21 = arith.shrui %i, %i exact : i32
// CHECK-NEXT: %22 = arith.cmpf true, %f, %f : f64
// CHECK-NEXT: %23 = arith.negf %v fastmath<fast> {tag} : vector<4xf32>
// CHECK-NEXT: %24 = arith.addf %v, %v fastmath<nnan,ninf> {tag} : vector<4xf32>
// CHECK-NEXT: %25, %26 = arith.mulsi_extended %i, %i : i32
// CHECK-NEXT: %27 = arith.addi %i, %i overflow<nsw,nuw> : i32
// CHECK-NEXT: %28 = arith.extf %v : vector<4xf32> to vector<4xf64>
// CHECK-NEXT: %29 = arith.constant dense<[true, false]> : vector<2xi1>
// CHECK-NEXT: %30 = arith.constant 0xff800000 : f32
// CHECK-NEXT: %31 = arith.constant {tag} dense<1.000000e+00> : tensor<2xbf16>
// CHECK-NEXT: %32 = arith.index_cast %is : memref<4xi32> to memref<4xindex>
