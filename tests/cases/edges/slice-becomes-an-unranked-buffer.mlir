// The slice has a stride and an offset, which neither buffer type shows.
// ARGS: 5, 7 -> 7
func.func @main(%x: i32, %y: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %t = tensor.from_elements %x, %x, %x, %y : tensor<4xi32>
  %odd = tensor.extract_slice %t[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  %unranked = tensor.cast %odd : tensor<2xi32> to tensor<*xi32>
  %buffer = bufferization.to_buffer %unranked read_only : tensor<*xi32> to memref<*xi32>
  %ranked = memref.cast %buffer : memref<*xi32> to memref<2xi32>
  %r = memref.load %ranked[%c1] : memref<2xi32>
  return %r : i32
}
