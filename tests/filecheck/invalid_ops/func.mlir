// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: 'func.constant' expects @missing to be a function of its type
func.func @unknown_function() {
  %0 = func.constant @missing : () -> ()
  return
}

// -----

// CHECK: 'func.call_indirect' expects the arguments and results of its callee
func.func @wrong_arguments(%f: (i32) -> ()) {
  "func.call_indirect"(%f) : ((i32) -> ()) -> ()
  return
}
