// The size of %late is known only after the loop, so its arena cannot hold the loop's scratch.
// PASSES: plan-buffers,buffer-deallocation-pipeline
// ARGS: 3 -> 5
func.func @main(%n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %sizes = memref.alloca() : memref<2xindex>
  %values = memref.alloca() : memref<2xi32>
  scf.forall (%i) in (2) {
    %scratch = memref.alloc() : memref<4xi32>
    linalg.fill ins(%two : i32) outs(%scratch : memref<4xi32>)
    %x = memref.load %scratch[%i] : memref<4xi32>
    memref.store %x, %values[%i] : memref<2xi32>
    memref.store %n, %sizes[%i] : memref<2xindex>
  }
  %size = memref.load %sizes[%c0] : memref<2xindex>
  %late = memref.alloc(%size) : memref<?x64xi32>
  linalg.fill ins(%three : i32) outs(%late : memref<?x64xi32>)
  %a = memref.load %late[%c0, %c0] : memref<?x64xi32>
  %b = memref.load %values[%c0] : memref<2xi32>
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}
