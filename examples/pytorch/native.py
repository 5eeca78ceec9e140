"""Calls the `@main` of a compiled model with NumPy arrays."""

import ctypes
import re
from pathlib import Path

import numpy as np

DTYPES = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "index": "i8"}
DTYPES |= {"f16": "f2", "f32": "f4", "f64": "f8"}


def memref_types(text):
    """The shape and dtype of each memref in `text`. A dynamic size is `"?"`."""
    found = re.findall(r"memref<((?:[\d?]+x)*)([^,>]+)", text)
    return [(shape.split("x")[:-1], np.dtype(DTYPES[element])) for shape, element in found]


def call(library, code, *arrays):
    """Returns a list of arrays. `code` is the MLIR file that `library` was compiled from."""
    header = re.search(r"func\.func (?:public )?@main\((.*)", Path(code).read_text())[1]
    parameters, results = map(memref_types, header.partition(") -> ")[::2])

    # A descriptor is words: the allocation, the data, an offset, the sizes and the strides.
    inputs, descriptors = [], []
    for array, (shape, dtype) in zip(arrays, parameters, strict=True):
        # The code takes each argument to be contiguous, whatever strides it is told.
        array = np.asarray(array).astype(dtype, casting="same_kind", copy=False)
        array = np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
        sizes = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(want not in ("?", str(n)) for want, n in sizes):
            raise ValueError(f"expected the shape {'x'.join(shape)}, not {array.shape}")
        strides = [step // array.itemsize for step in array.strides]
        words = [array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides]
        inputs.append(array)
        descriptors.append(np.array(words, np.uintp))

    # The descriptors of all results lie one after the other, behind the first pointer.
    returned = np.zeros(sum(3 + 2 * len(shape) for shape, _ in results), np.uintp)
    pointers = [returned, *descriptors] if results else descriptors
    main = ctypes.CDLL(str(Path(library).resolve()))._mlir_ciface_main
    main(*(ctypes.c_void_p(words.ctypes.data) for words in pointers))

    outputs, words = [], iter(returned.tolist())
    donated = {array.ctypes.data for array in inputs}
    for shape, dtype in results:
        allocation, data, _, *rest = (next(words) for _ in range(3 + 2 * len(shape)))
        output = np.empty(rest[: len(shape)], dtype)
        ctypes.memmove(output.ctypes.data, data, output.nbytes)
        if allocation not in donated:
            ctypes.CDLL(None).free(ctypes.c_void_p(allocation))
        outputs.append(output)
    return outputs
