#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
#map2 = affine_map<() -> ()>
#map3 = affine_map<(d0, d1) -> (d1, d0)>
module @jit_step {
  func.func public @main(%arg0: tensor<32x64xf32> {iree.abi.output = 0 : index}, %arg1: tensor<64x8xf32> {iree.abi.output = 1 : index}, %arg2: tensor<16x32xf32>, %arg3: tensor<16x8xf32>) -> (tensor<32x64xf32>, tensor<64x8xf32>, tensor<f32>) {
    %cst = arith.constant 7.812500e-03 : f32
    %cst_0 = arith.constant 1.000000e-01 : f32
    %cst_1 = arith.constant 1.280000e+02 : f32
    %cst_2 = arith.constant 2.000000e+00 : f32
    %cst_3 = arith.constant 1.000000e+00 : f32
    %cst_4 = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<16x64xf32>
    %1 = linalg.fill ins(%cst_4 : f32) outs(%0 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %2 = linalg.matmul ins(%arg2, %arg0 : tensor<16x32xf32>, tensor<32x64xf32>) outs(%1 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %3 = tensor.empty() : tensor<16x64xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%2 : tensor<16x64xf32>) outs(%3 : tensor<16x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = math.tanh %in : f32
      linalg.yield %60 : f32
    } -> tensor<16x64xf32>
    %5 = tensor.empty() : tensor<16x64xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<16x64xf32>) outs(%5 : tensor<16x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.subf %cst_3, %in : f32
      linalg.yield %60 : f32
    } -> tensor<16x64xf32>
    %7 = tensor.empty() : tensor<16x8xf32>
    %8 = linalg.fill ins(%cst_4 : f32) outs(%7 : tensor<16x8xf32>) -> tensor<16x8xf32>
    %9 = linalg.matmul ins(%4, %arg1 : tensor<16x64xf32>, tensor<64x8xf32>) outs(%8 : tensor<16x8xf32>) -> tensor<16x8xf32>
    %10 = tensor.empty() : tensor<16x8xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%9, %arg3 : tensor<16x8xf32>, tensor<16x8xf32>) outs(%10 : tensor<16x8xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.subf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<16x8xf32>
    %12 = tensor.empty() : tensor<16x8xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<16x8xf32>) outs(%12 : tensor<16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.mulf %in, %in : f32
      linalg.yield %60 : f32
    } -> tensor<16x8xf32>
    %14 = tensor.empty() : tensor<16x8xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<16x8xf32>) outs(%14 : tensor<16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.mulf %in, %cst_2 : f32
      linalg.yield %60 : f32
    } -> tensor<16x8xf32>
    %16 = tensor.empty() : tensor<f32>
    %17 = linalg.fill ins(%cst_4 : f32) outs(%16 : tensor<f32>) -> tensor<f32>
    %18 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "reduction"]} ins(%13 : tensor<16x8xf32>) outs(%17 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.addf %out, %in : f32
      linalg.yield %60 : f32
    } -> tensor<f32>
    %19 = tensor.empty() : tensor<f32>
    %20 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = []} ins(%18 : tensor<f32>) outs(%19 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.divf %in, %cst_1 : f32
      linalg.yield %60 : f32
    } -> tensor<f32>
    %21 = tensor.empty() : tensor<f32>
    %22 = linalg.generic {indexing_maps = [#map2], iterator_types = []} outs(%21 : tensor<f32>) {
    ^bb0(%out: f32):
      linalg.yield %cst : f32
    } -> tensor<f32>
    %23 = tensor.empty() : tensor<16x8xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<f32>) outs(%23 : tensor<16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x8xf32>
    %25 = tensor.empty() : tensor<16x8xf32>
    %26 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%24, %15 : tensor<16x8xf32>, tensor<16x8xf32>) outs(%25 : tensor<16x8xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.mulf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<16x8xf32>
    %27 = tensor.empty() : tensor<8x16xf32>
    %28 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%26 : tensor<16x8xf32>) outs(%27 : tensor<8x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8x16xf32>
    %29 = tensor.empty() : tensor<8x64xf32>
    %30 = linalg.fill ins(%cst_4 : f32) outs(%29 : tensor<8x64xf32>) -> tensor<8x64xf32>
    %31 = linalg.matmul ins(%28, %4 : tensor<8x16xf32>, tensor<16x64xf32>) outs(%30 : tensor<8x64xf32>) -> tensor<8x64xf32>
    %32 = tensor.empty() : tensor<64x8xf32>
    %33 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%31 : tensor<8x64xf32>) outs(%32 : tensor<64x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<64x8xf32>
    %34 = tensor.empty() : tensor<8x64xf32>
    %35 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<64x8xf32>) outs(%34 : tensor<8x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8x64xf32>
    %36 = tensor.empty() : tensor<16x64xf32>
    %37 = linalg.fill ins(%cst_4 : f32) outs(%36 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %38 = linalg.matmul ins(%26, %35 : tensor<16x8xf32>, tensor<8x64xf32>) outs(%37 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %39 = tensor.empty() : tensor<16x64xf32>
    %40 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%38, %6 : tensor<16x64xf32>, tensor<16x64xf32>) outs(%39 : tensor<16x64xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.mulf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<16x64xf32>
    %41 = tensor.empty() : tensor<16x64xf32>
    %42 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%40, %4 : tensor<16x64xf32>, tensor<16x64xf32>) outs(%41 : tensor<16x64xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.mulf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<16x64xf32>
    %43 = tensor.empty() : tensor<16x64xf32>
    %44 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%40, %42 : tensor<16x64xf32>, tensor<16x64xf32>) outs(%43 : tensor<16x64xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.addf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<16x64xf32>
    %45 = tensor.empty() : tensor<64x16xf32>
    %46 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%44 : tensor<16x64xf32>) outs(%45 : tensor<64x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<64x16xf32>
    %47 = tensor.empty() : tensor<64x32xf32>
    %48 = linalg.fill ins(%cst_4 : f32) outs(%47 : tensor<64x32xf32>) -> tensor<64x32xf32>
    %49 = linalg.matmul ins(%46, %arg2 : tensor<64x16xf32>, tensor<16x32xf32>) outs(%48 : tensor<64x32xf32>) -> tensor<64x32xf32>
    %50 = tensor.empty() : tensor<32x64xf32>
    %51 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%49 : tensor<64x32xf32>) outs(%50 : tensor<32x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<32x64xf32>
    %52 = tensor.empty() : tensor<32x64xf32>
    %53 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%51 : tensor<32x64xf32>) outs(%52 : tensor<32x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.mulf %in, %cst_0 : f32
      linalg.yield %60 : f32
    } -> tensor<32x64xf32>
    %54 = tensor.empty() : tensor<32x64xf32>
    %55 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %53 : tensor<32x64xf32>, tensor<32x64xf32>) outs(%54 : tensor<32x64xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.subf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<32x64xf32>
    %56 = tensor.empty() : tensor<64x8xf32>
    %57 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%33 : tensor<64x8xf32>) outs(%56 : tensor<64x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %60 = arith.mulf %in, %cst_0 : f32
      linalg.yield %60 : f32
    } -> tensor<64x8xf32>
    %58 = tensor.empty() : tensor<64x8xf32>
    %59 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %57 : tensor<64x8xf32>, tensor<64x8xf32>) outs(%58 : tensor<64x8xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %60 = arith.subf %in, %in_5 : f32
      linalg.yield %60 : f32
    } -> tensor<64x8xf32>
    return %55, %59, %20 : tensor<32x64xf32>, tensor<64x8xf32>, tensor<f32>
  }
}

