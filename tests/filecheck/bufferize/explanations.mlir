// RUN: xdsl-opt %s -p 'bufferize{explain=true}' 2>&1 | filecheck %s
// RUN: xdsl-opt %s -p 'one-shot-bufferize{explain=true bufferize-function-boundaries}' 2>&1 >/dev/null | filecheck %s --check-prefix=ONE

func.func @f(%t: tensor<4xf32> {bufferization.writable = true}, %k: tensor<?xf32> {bufferization.writable = false}, %x: f32, %i: index)
    -> (tensor<4xf32>, tensor<?xf32>, tensor<4xf32>) {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32> loc("model.py":1:1)
  %v = tensor.insert %x into %k[%i] : tensor<?xf32> loc("model.py":2:1)
  return %u, %v, %t : tensor<4xf32>, tensor<?xf32>, tensor<4xf32> loc("model.py":3:1)
}

// CHECK:      remark: copy of 16 bytes (4xf32) for operand 1 (%t) of 'tensor.insert' in @f (model.py:1:1), because operand 2 (%t) of 'func.return' in @f (model.py:3:1) reads the old contents later
// CHECK-NEXT: remark: copy of a run-time size (?xf32) for operand 1 (%k) of 'tensor.insert' in @f (model.py:2:1), because the argument is not writable
// CHECK-NEXT: remark: copy of 16 bytes (4xf32) {{.*}} (model.py:3:1), because the caller must own each result
// CHECK-NOT:  {{remark|reason}}

// ONE-COUNT-2: remark: copy
// ONE-NOT:     remark
