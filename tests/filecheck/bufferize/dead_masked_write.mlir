// RUN: xdsl-opt %s -p bufferize | filecheck %s

// Nothing reads what is written. The mask goes with the write, and is not left empty.
func.func @f(%v: vector<2xi32>, %mask: vector<2xi1>, %i: index) {
  %empty = tensor.empty() : tensor<4xi32>
  %t = vector.mask %mask {
    vector.transfer_write %v, %empty[%i] : vector<2xi32>, tensor<4xi32>
  } : vector<2xi1> -> tensor<4xi32>
  return
}

// CHECK:      func.func @f(
// CHECK-NEXT:   func.return
