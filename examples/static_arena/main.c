/* Runs model.mlir with no heap. docs/memory-plan.md builds it, and makes arena.h. */
#include <stdint.h>
#include <stdio.h>

#include "arena.h"

/* A memref, as MLIR's C wrappers take it. */
typedef struct { void *allocated, *aligned; intptr_t offset, sizes[1], strides[1]; } Vector;
typedef struct { void *allocated, *aligned; intptr_t offset, sizes[2], strides[2]; } Matrix;

void _mlir_ciface_predict(Matrix *x, Matrix *y, Vector *arena);

/* Calls that run at the same time need one each: add _Thread_local. */
static _Alignas(arena_alignment) unsigned char bytes[arena_size];

int main(void) {
  float input[4] = {1, 2, 3, 4}, output[2];
  Matrix x = {input, input, 0, {1, 4}, {4, 1}};
  Matrix y = {output, output, 0, {1, 2}, {2, 1}};
  Vector arena = {bytes, bytes, 0, {arena_size}, {1}};
  _mlir_ciface_predict(&x, &y, &arena);
  printf("%g %g\n", output[0], output[1]);
  return 0;
}
