// PASSES: buffer-deallocation-pipeline
!shifted = memref<8xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
func.func @f(%m: !shifted) -> !shifted {
  return %m : !shifted
}
