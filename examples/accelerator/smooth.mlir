// ARGS: _, 0
// ARGS: _, 5
func.func @main(%signal: tensor<64xf32>, %steps: index) -> tensor<32xf32> {
  %c16 = arith.constant 16 : index
  %start = tosa.reciprocal %signal : (tensor<64xf32>) -> tensor<64xf32>
  %end = npu.repeat(%steps, %start) : (index, tensor<64xf32>) -> tensor<64xf32> {
  ^bb0(%x: tensor<64xf32>):
    %mirror = npu.flip(%x) : (tensor<64xf32>) -> tensor<64xf32>
    %sum = npu.add(%x, %mirror, %x) : (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
    npu.yield %sum : tensor<64xf32>
  }
  %middle = npu.window(%end, %c16) : (tensor<64xf32>, index) -> tensor<32xf32>
  %twice = linalg.add ins(%middle, %middle : tensor<32xf32>, tensor<32xf32>)
                      outs(%middle : tensor<32xf32>) -> tensor<32xf32>
  return %twice : tensor<32xf32>
}
