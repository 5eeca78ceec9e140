// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries}' | filecheck %s --check-prefix=INFER
// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries=1 function-boundary-type-conversion=identity-layout-map buffer-alignment=16}' | filecheck %s --check-prefix=IDENTITY
// RUN: xdsl-opt %s -p 'one-shot-bufferize{unknown-type-conversion=identity-layout-map},one-shot-bufferize' | filecheck %s --check-prefix=OFF

func.func private @external(tensor<4xf32> {bufferization.access = "read"})

func.func @half(%t: tensor<8xf32>) -> tensor<4xf32> {
  %s = tensor.extract_slice %t[4] [4] [1] : tensor<8xf32> to tensor<4xf32>
  func.call @external(%s) : (tensor<4xf32>) -> ()
  return %s : tensor<4xf32>
}

// INFER:      func.func private @external(memref<4xf32, strided<[?], offset: ?>> {bufferization.access = "read"})
// INFER:      @half(%t: memref<8xf32, strided<[?], offset: ?>>) -> memref<4xf32, strided<[?], offset: ?>>
// INFER-NEXT:   %s = memref.subview %t[4] [4] [1]
// INFER-NEXT:   func.call @external(%s)
// INFER-NEXT:   func.return %s

// IDENTITY:      @half(%t: memref<8xf32>) -> memref<4xf32>
// IDENTITY:        %[[NEW:.*]] = memref.alloc() {alignment = 16 : i64} : memref<4xf32>
// IDENTITY-NEXT:   memref.copy %s, %[[NEW]]
// IDENTITY-NEXT:   func.call @external(%[[NEW]])

// OFF:      @half(%t: tensor<8xf32>) -> tensor<4xf32>
// OFF-NEXT:   %[[M:.*]] = bufferization.to_buffer %t read_only : tensor<8xf32> to memref<8xf32>
// OFF-NEXT:   %s = memref.subview %[[M]][4] [4] [1]
// OFF-NEXT:   %[[T:.*]] = bufferization.to_tensor %s
// OFF-NEXT:   func.call @external(%[[T]])
// OFF-NEXT:   func.return %[[T]]
