"""What an op can say of itself: the contract for other people's ops."""

from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import (
    BranchModel,
    Jump,
    LoopModel,
    ParallelLoopModel,
    RegionModel,
)
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    ChoiceModel,
    CopyModel,
    DestinationModel,
    FreeModel,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder, OwnershipModel
from xdsl_bufferization.interfaces.registry import register_model
from xdsl_bufferization.interfaces.slices import Slice
from xdsl_bufferization.interfaces.types import BufferType

__all__ = [
    "Access",
    "AllocationModel",
    "Allocator",
    "BranchModel",
    "BufferBuilder",
    "BufferType",
    "ChoiceModel",
    "CopyModel",
    "DestinationModel",
    "Flag",
    "FlagBuilder",
    "FreeModel",
    "Jump",
    "LoopModel",
    "Model",
    "NewTensorModel",
    "OwnershipModel",
    "ParallelLoopModel",
    "RegionModel",
    "Slice",
    "ViewModel",
    "register_model",
]
