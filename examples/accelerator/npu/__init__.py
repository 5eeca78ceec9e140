"""A small accelerator dialect, as an xDSL plugin. `docs/your-ops.md` walks through it."""

from xdsl.universe import Universe

# Importing these two registers what they hold.
from npu import models, semantics  # noqa: F401
from npu.ops import NPU
from npu.passes import BufferizeForNpuPass, OffloadToNpuPass

UNIVERSE = Universe(
    all_dialects={"npu": lambda: NPU},
    all_passes={
        "bufferize-for-npu": lambda: BufferizeForNpuPass,
        "offload-to-npu": lambda: OffloadToNpuPass,
    },
)
