// RUN: xdsl-opt %s --split-input-file -p 'one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}' | filecheck %s
// RUN: xdsl-opt %s --split-input-file --verify-diagnostics -p 'one-shot-bufferize{bufferize-function-boundaries}' | filecheck %s --check-prefix=BACK

func.func @own_argument(%t: tensor<?xf32>, %x: f32, %a: index, %b: index) -> tensor<?xf32> {
  %r = scf.for %i = %a to %b step %a iter_args(%u = %t) -> tensor<?xf32> {
    %v = tensor.insert %x into %u[%i] : tensor<?xf32>
    scf.yield %v : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
// CHECK:      @own_argument
// CHECK-NEXT:   scf.for %i = %a to %b step %a {
// CHECK-NEXT:     memref.store %x, %t[%i]
// CHECK-NEXT:   }
// CHECK-NEXT:   func.return %t

// -----

func.func @same_size(%t: tensor<?xf32>, %x: f32, %a: index, %b: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %r = scf.for %i = %a to %b step %a iter_args(%u = %t) -> tensor<?xf32> {
    %n = tensor.dim %u, %c0 : tensor<?xf32>
    %v = tensor.splat %x[%n] : tensor<?xf32>
    scf.yield %v : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
// CHECK:     @same_size
// CHECK:       %v = memref.alloc(%n)
// CHECK-NOT:   memref.{{alloc|copy}}
// CHECK:       func.return
// BACK:      @same_size
// BACK:        memref.copy %v, %t

// -----

func.func @other_size(%t: tensor<?xf32>, %x: f32, %a: index, %b: index) -> tensor<?xf32> {
  %r = scf.for %i = %a to %b step %a iter_args(%u = %t) -> tensor<?xf32> {
    %v = tensor.splat %x[%i] : tensor<?xf32>
    scf.yield %v : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
// BACK: error: 'scf.yield' in @other_size {{.*}} Use allow-return-allocs-from-loops.
