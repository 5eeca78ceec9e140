// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @dim(
// CHECK-NEXT: %a = memref.dim %m, %i : memref<?xf32>
// CHECK-NEXT: %b = memref.dim {note} %unranked, %i : memref<*xf32>
func.func @dim(%m: memref<?xf32>, %unranked: memref<*xf32>, %i: index) {
  %a = memref.dim %m, %i : memref<?xf32>
  %b = memref.dim {note} %unranked, %i : memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @rank(
// CHECK-NEXT: %a = memref.rank %m : memref<*xf32>
func.func @rank(%m: memref<*xf32>) {
  %a = memref.rank %m : memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @extract_aligned_pointer_as_index(
// CHECK-NEXT: %a = memref.extract_aligned_pointer_as_index %m : memref<*xf32> -> index
func.func @extract_aligned_pointer_as_index(%m: memref<*xf32>) {
  %a = memref.extract_aligned_pointer_as_index %m : memref<*xf32> -> index
  return
}

// -----

// CHECK-LABEL: func.func @extract_strided_metadata(
// CHECK-NEXT: %base, %offset, %size, %stride = memref.extract_strided_metadata %m : memref<?xf32, 1 : i64> -> memref<f32, 1 : i64>, index, index, index
// CHECK-NEXT: %start, %zero = memref.extract_strided_metadata %one : memref<f32> -> memref<f32>, index
func.func @extract_strided_metadata(%m: memref<?xf32, 1>, %one: memref<f32>) {
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m : memref<?xf32, 1> -> memref<f32, 1>, index, index, index
  %start, %zero = memref.extract_strided_metadata %one : memref<f32> -> memref<f32>, index
  return
}

// -----

// CHECK-LABEL: func.func @assume_alignment(
// CHECK-NEXT: %a = memref.assume_alignment %m, 16 : memref<4xf32>
func.func @assume_alignment(%m: memref<4xf32>) {
  %a = memref.assume_alignment %m, 16 : memref<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @distinct_objects(
// CHECK-NEXT: %a, %b = memref.distinct_objects %m, %n : memref<4xf32>, memref<?xi8>
func.func @distinct_objects(%m: memref<4xf32>, %n: memref<?xi8>) {
  %a, %b = memref.distinct_objects %m, %n : memref<4xf32>, memref<?xi8>
  return
}
