// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-results-to-out-params{add-result-attr}' | filecheck %s

// Out-parameters come last and take the attributes of their results.
// CHECK-LABEL: @mixed(
// CHECK-SAME: %m: memref<4xi32> {test.in}, %x: i32, [[OUT:%.*]]: memref<4xi32> {test.out, bufferize.result}) -> (i32 {test.scalar})
// CHECK-NEXT: memref.copy %m, [[OUT]]
// CHECK-NEXT: return %x : i32
func.func private @mixed(%m: memref<4xi32> {test.in}, %x: i32) -> (memref<4xi32> {test.out}, i32 {test.scalar}) {
  return %m, %x : memref<4xi32>, i32
}

// CHECK-LABEL: @caller(
// CHECK-NEXT: %p = memref.alloc() : memref<4xi32>
// CHECK-NEXT: %i = func.call @mixed(%m, %x, %p) {test.kept}
// CHECK: memref.store %i, %to[]
func.func @caller(%m: memref<4xi32>, %x: i32, %to: memref<i32>) {
  %p, %i = func.call @mixed(%m, %x) {test.kept} : (memref<4xi32>, i32) -> (memref<4xi32>, i32)
  memref.store %i, %to[] : memref<i32>
  return
}

// -----

// Public functions, declarations, unranked results and functions that are named stay as they are.
// CHECK: @public(%m: memref<i32>) -> memref<i32>
// CHECK: @declared() -> memref<i32>
// CHECK: @unranked(%m: memref<*xi32>) -> memref<*xi32>
// CHECK: @named(%m: memref<i32>) -> memref<i32>
func.func @public(%m: memref<i32>) -> memref<i32> {
  "test.register"() {callback = @named} : () -> ()
  return %m : memref<i32>
}
func.func private @declared() -> memref<i32>
func.func private @unranked(%m: memref<*xi32>) -> memref<*xi32> {
  return %m : memref<*xi32>
}
func.func private @named(%m: memref<i32>) -> memref<i32> {
  return %m : memref<i32>
}

// -----

// Each module has its own function of this name.
// CHECK-LABEL: module @inner
// CHECK: @get({{.*}}: memref<i32> {bufferize.result}) {
// CHECK: call @get(%m) : (memref<i32>) -> ()
// CHECK: func.func private @get() -> memref<i32>
builtin.module @inner {
  func.func private @get() -> memref<i32> {
    %m = memref.alloc() : memref<i32>
    return %m : memref<i32>
  }
  func.func @use() {
    %m = func.call @get() : () -> memref<i32>
    "test.sink"(%m) : (memref<i32>) -> ()
    return
  }
}
func.func private @get() -> memref<i32>
