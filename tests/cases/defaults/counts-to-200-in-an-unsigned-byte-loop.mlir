// PASSES: convert-scf-to-cf
// ARGS: 0 -> 200
func.func @main(%start: i32) -> i32 {
  %lo = arith.constant 0 : i8
  %hi = arith.constant 200 : i8
  %st = arith.constant 1 : i8
  %one = arith.constant 1 : i32
  %n = scf.for unsigned %i = %lo to %hi step %st iter_args(%a = %start) -> (i32) : i8 {
    %b = arith.addi %a, %one : i32
    scf.yield %b : i32
  }
  return %n : i32
}
