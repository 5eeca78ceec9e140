// ARGS: 0 -> 32767
func.func @main(%i: index) -> i32 {
  %mask = arith.constant dense<[0x7FFF, 0x3C00]> : tensor<2xf16>
  %e = tensor.extract %mask[%i] : tensor<2xf16>
  %bits = arith.bitcast %e : f16 to i16
  %r = arith.extui %bits : i16 to i32
  return %r : i32
}
