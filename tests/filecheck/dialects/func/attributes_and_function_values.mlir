// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func private @outside(tensor<4xf32> {bufferization.access = "read"}, i32) -> (i32 {test.tag}) attributes {no_inline}
func.func private @named(%a: i32 {test.tag})
func.func private @maker() -> ((i32) -> ())
func.func @f(%t: tensor<4xf32>, %i: i32 {test.tag}) -> ((i32) -> ()) attributes {no_inline} {
  %0 = call @outside(%t, %i) {arg_attrs = [{test.tag}, {}], no_inline, res_attrs = [{test.tag}], tag} : (tensor<4xf32>, i32) -> i32
  %1 = constant @named : (i32) -> ()
  %2 = call @maker() : () -> ((i32) -> ())
  call_indirect %1(%i) {tag} : (i32) -> ()
  return %1 : (i32) -> ()
}

// CHECK:      func.func private @outside(tensor<4xf32> {bufferization.access = "read"}, i32) -> (i32 {test.tag}) attributes {no_inline}
// CHECK-NEXT: func.func private @named(i32 {test.tag}) -> ()
// CHECK-NEXT: func.func private @maker() -> ((i32) -> ())
// CHECK-NEXT: func.func @f(%t: tensor<4xf32>, %i: i32 {test.tag}) -> ((i32) -> ()) attributes {no_inline} {
// CHECK-NEXT: %0 = func.call @outside(%t, %i) {tag, arg_attrs = [{test.tag}, {}], no_inline, res_attrs = [{test.tag}]} : (tensor<4xf32>, i32) -> i32
// CHECK-NEXT: %1 = func.constant @named : (i32) -> ()
// CHECK-NEXT: %2 = func.call @maker() : () -> ((i32) -> ())
// CHECK-NEXT: func.call_indirect %1(%i) {tag} : (i32) -> ()
// CHECK-NEXT: func.return %1 : (i32) -> ()
