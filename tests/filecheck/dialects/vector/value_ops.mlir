// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

#trait = {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}
func.func @values(%a: vector<4x4xf32>, %v: vector<4xf32>, %f: f32, %n: index, %z: vector<f32>) {
  %0 = vector.contract #trait %a, %a, %a {tag} : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
  %1 = vector.transpose %a, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
  %2 = vector.multi_reduction <maximumf>, %a, %v [1] : vector<4x4xf32> to vector<4xf32>
  %3 = vector.multi_reduction <add>, %a, %f {tag} [0, 1] : vector<4x4xf32> to f32
  %4 = vector.outerproduct %v, %v, %a {kind = #vector.kind<mul>} : vector<4xf32>, vector<4xf32>
  %5 = vector.outerproduct %v, %f : vector<4xf32>, f32
  %6 = vector.shape_cast %a : vector<4x4xf32> to vector<16xf32>
  %7 = vector.extract_strided_slice %a {offsets = [1], sizes = [2], strides = [1]} : vector<4x4xf32> to vector<2x4xf32>
  %8 = vector.insert_strided_slice %v, %a {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<4x4xf32>
  %9 = vector.from_elements %f, %f : vector<2xf32>
  %10:4 = vector.to_elements %v : vector<4xf32>
  %11 = vector.step : vector<4xindex>
  %12 = vector.vscale
  %13 = vector.extract %z[] : f32 from vector<f32>
  %14 = vector.insert %f, %z [] : f32 into vector<f32>
  %15 = vector.extract %a[%n] : vector<4xf32> from vector<4x4xf32>
  %16 = vector.broadcast %f : f32 to vector<[4]xf32>
  %17 = vector.reduction <add>, %v, %f : vector<4xf32> into f32
  %18 = vector.shuffle %v, %v [0, 5] : vector<4xf32>, vector<4xf32>
  vector.print %v : vector<4xf32>
  vector.print %f : f32 punctuation <comma>
  vector.print str "done"
  vector.print punctuation <newline>
  return
}

// CHECK:      func.func @values(%a: vector<4x4xf32>, %v: vector<4xf32>, %f: f32, %n: index, %z: vector<f32>) {
// CHECK-NEXT: %0 = vector.contract {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %a, %a, %a {tag} : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
// CHECK-NEXT: %1 = vector.transpose %a, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
// CHECK-NEXT: %2 = vector.multi_reduction <maximumf>, %a, %v [1] : vector<4x4xf32> to vector<4xf32>
// CHECK-NEXT: %3 = vector.multi_reduction <add>, %a, %f {tag} [0, 1] : vector<4x4xf32> to f32
// CHECK-NEXT: %4 = vector.outerproduct %v, %v, %a {kind = #vector.kind<mul>} : vector<4xf32>, vector<4xf32>
// CHECK-NEXT: %5 = vector.outerproduct %v, %f : vector<4xf32>, f32
// CHECK-NEXT: %6 = vector.shape_cast %a : vector<4x4xf32> to vector<16xf32>
// CHECK-NEXT: %7 = vector.extract_strided_slice %a {offsets = [1 : i64], sizes = [2 : i64], strides = [1 : i64]} : vector<4x4xf32> to vector<2x4xf32>
// CHECK-NEXT: %8 = vector.insert_strided_slice %v, %a {offsets = [1 : i64, 0 : i64], strides = [1 : i64]} : vector<4xf32> into vector<4x4xf32>
// CHECK-NEXT: %9 = vector.from_elements %f, %f : vector<2xf32>
// CHECK-NEXT: %10, %11, %12, %13 = vector.to_elements %v : vector<4xf32>
// CHECK-NEXT: %14 = vector.step : vector<4xindex>
// CHECK-NEXT: %15 = vector.vscale
// CHECK-NEXT: %16 = vector.extract %z[] : f32 from vector<f32>
// CHECK-NEXT: %17 = vector.insert %f, %z [] : f32 into vector<f32>
// CHECK-NEXT: %18 = vector.extract %a[%n] : vector<4xf32> from vector<4x4xf32>
// CHECK-NEXT: %19 = vector.broadcast %f : f32 to vector<[4]xf32>
// CHECK-NEXT: %20 = vector.reduction <add>, %v, %f : vector<4xf32> into f32
// CHECK-NEXT: %21 = vector.shuffle %v, %v [0, 5] : vector<4xf32>, vector<4xf32>
// CHECK-NEXT: vector.print %v : vector<4xf32>
// CHECK-NEXT: vector.print %f : f32 punctuation <comma>
// CHECK-NEXT: vector.print str "done"
// CHECK-NEXT: vector.print punctuation <newline>
