#!/bin/sh
# Follows docs/from-pytorch.md on all-MiniLM-L6-v2, in the current folder, and compares with PyTorch.
# EXPORT_PYTHON names a Python with torch, torch-mlir and transformers, if `python` lacks them.
set -eux
[ -e examples ] || ln -s "$(realpath "$(dirname "$0")/..")" examples

"${EXPORT_PYTHON:-python}" examples/pytorch/export_minilm.py

xdsl-opt model.mlir -p 'shrink-temporaries,bufferize{arena=true}' -o buffers.mlir

python examples/pytorch/split_weights.py buffers.mlir
mlir-opt code.mlir -o llvm.mlir \
    --convert-linalg-to-loops --expand-strided-metadata --lower-affine --convert-scf-to-cf \
    --llvm-request-c-wrappers --convert-math-to-llvm --convert-math-to-libm --arith-expand \
    --finalize-memref-to-llvm --convert-to-llvm --reconcile-unrealized-casts
mlir-translate --mlir-to-llvmir llvm.mlir -o model.ll

llc -O2 -filetype=obj -relocation-model=pic model.ll -o model.o
LIB=$(dirname "$(realpath "$(command -v mlir-opt)")")/../lib; \
  cc -shared -Wl,-Bsymbolic model.o weights.s "$LIB"/libmlir_c_runner_utils.so.22* \
    -Wl,-rpath,"$LIB" -lm -o model.so

python - <<'END'
import numpy as np

from examples.pytorch.native import call

expected = np.load("expected.npz")
hidden, pooled = call("model.so", "code.mlir", expected["tokens"], expected["mask"])
np.testing.assert_allclose(hidden, expected["hidden"], rtol=0, atol=1e-4)
np.testing.assert_allclose(pooled, expected["pooled"], rtol=0, atol=1e-4)
print("largest difference from PyTorch:", np.abs(hidden - expected["hidden"]).max())
END
