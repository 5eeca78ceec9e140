"""What an op can say of itself: the contract for other people's ops."""

from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.boundary import (
    ConstantModel,
    FreeTensorModel,
    GlobalLoadModel,
    GlobalStoreModel,
    GlobalTensorModel,
    MaterializeModel,
    ToBufferModel,
    ToTensorModel,
)
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import (
    BranchModel,
    CallModel,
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
from xdsl_bufferization.interfaces.extents import Dimension, Product
from xdsl_bufferization.interfaces.guards import Guard, GuardedModel
from xdsl_bufferization.interfaces.insertion import InsertSliceModel, SharedOutputsModel
from xdsl_bufferization.interfaces.ownership import (
    Flag,
    FlagBuilder,
    OwnAllocatorModel,
    OwnershipModel,
)
from xdsl_bufferization.interfaces.registry import register_model
from xdsl_bufferization.interfaces.slices import Slice
from xdsl_bufferization.interfaces.tasks import AddToGroupModel, AwaitModel, TaskModel
from xdsl_bufferization.interfaces.type_models import (
    FutureTypeModel,
    TensorTypeModel,
    register_type_model,
)
from xdsl_bufferization.interfaces.types import BufferType

__all__ = [
    "Access",
    "AddToGroupModel",
    "AllocationModel",
    "Allocator",
    "AwaitModel",
    "BranchModel",
    "BufferBuilder",
    "BufferType",
    "CallModel",
    "ChoiceModel",
    "ConstantModel",
    "CopyModel",
    "DestinationModel",
    "Dimension",
    "Flag",
    "FlagBuilder",
    "FreeModel",
    "FreeTensorModel",
    "FutureTypeModel",
    "GlobalLoadModel",
    "GlobalStoreModel",
    "GlobalTensorModel",
    "Guard",
    "GuardedModel",
    "InsertSliceModel",
    "Jump",
    "LoopModel",
    "MaterializeModel",
    "Model",
    "NewTensorModel",
    "OwnAllocatorModel",
    "OwnershipModel",
    "ParallelLoopModel",
    "Product",
    "RegionModel",
    "SharedOutputsModel",
    "Slice",
    "TaskModel",
    "TensorTypeModel",
    "ToBufferModel",
    "ToTensorModel",
    "ViewModel",
    "register_model",
    "register_type_model",
]
