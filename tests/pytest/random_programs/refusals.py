"""The only reasons for which a pass may refuse a random program. Each names a way out."""

import re

from random_programs.pipelines import BOUNDARIES, LOOPS


def allowed_reason(program: str, step: str, message: str) -> str | None:
    """`step` is the pass that refused, with its options, or a walk."""
    if LOOPS in message and "one-shot-bufferize" in step and LOOPS not in step:
        return f"a loop changes its shape, without {LOOPS}"
    if "buffer-results-to-out-params" in step and re.search(
        "out-param|cannot allocate result", message
    ):
        return "an out-parameter has a size or a layout that callers cannot know"
    if BOUNDARIES in message and "deallocation" in step:
        return "deallocation meets tensors that cross a function's boundary"
    if "Bufferize its tensors first" in message and "deallocation" in step:
        return "deallocation meets a tensor that outlives the block of its buffer"
    if "arena-mode=arg" in step and "arena-mode=alloc" in message:
        return "a caller cannot know how large an arena to pass"
    if "max-bytes" in step and "max-bytes" in message:
        return "the temporaries may need more than max-bytes"
    if "linalg-copy" in step and "drop the option linalg-copy" in message:
        return "linalg.copy cannot copy a buffer of unknown rank"
    if step == "lower-buffer-ops":
        return "lower-buffer-ops meets more than loads and stores"
    hard = re.search(r"^// HARD-TO-FREE: (.*)", program, re.MULTILINE)
    if hard and re.search("manual_deallocation|private-function-dynamic-ownership", message):
        return f"a free cannot be proved where {hard[1]}"
    return None
