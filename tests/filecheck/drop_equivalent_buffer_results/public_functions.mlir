// RUN: xdsl-opt %s -p 'drop-equivalent-buffer-results{modify-public-functions}' | filecheck %s

// CHECK-LABEL: func.func @update(%state: memref<f32>, %x: f32) -> f32 {
// CHECK:       func.return %x : f32
func.func @update(%state: memref<f32>, %x: f32) -> (memref<f32>, f32) {
  memref.store %x, %state[] : memref<f32>
  return %state, %x : memref<f32>, f32
}

// CHECK-LABEL: func.func @twice(%state: memref<f32>, %x: f32) {
// CHECK-NEXT:  func.call @update(%state, %x)
// CHECK-NEXT:  func.call @update(%state, %y)
func.func @twice(%state: memref<f32>, %x: f32) -> memref<f32> {
  %a, %y = func.call @update(%state, %x) : (memref<f32>, f32) -> (memref<f32>, f32)
  %b, %z = func.call @update(%a, %y) : (memref<f32>, f32) -> (memref<f32>, f32)
  return %b : memref<f32>
}
