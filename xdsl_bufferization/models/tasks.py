"""The tasks of async, gpu and omp, and the loops of acc. Ops that xDSL may lack go by name."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.dialects import async_
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.data import Access, Model
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.tasks import AddToGroupModel, AwaitModel, TaskModel
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.ir.raw import operands_of


def _gpu_tokens(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if str(value.type) == "!gpu.async.token"]


class ExecuteModel(TaskModel):
    def dependencies(self, op: Operation) -> Sequence[SSAValue]:
        return operands_of(op)


class GpuLaunchModel(TaskModel):
    """It is a task only where it gives a token."""

    def is_asynchronous(self, op: Operation) -> bool:
        return bool(self.tokens(op))

    def tokens(self, op: Operation) -> Sequence[SSAValue]:
        return _gpu_tokens(op.results)

    def dependencies(self, op: Operation) -> Sequence[SSAValue]:
        return _gpu_tokens(operands_of(op))


class GpuCopyModel(GpuLaunchModel):
    """After its dependencies come the target and the source."""

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.NONE] * (len(operands_of(op)) - 2) + [Access.WRITE, Access.READ]

    def dense_operands(self, op: Operation) -> Sequence[int]:
        return range(len(operands_of(op)) - 2, len(operands_of(op)))


class OmpTaskModel(TaskModel):
    def accesses(self, op: Operation) -> Sequence[Access]:
        """A `depend` clause tells tasks apart by the address of a buffer."""
        return [Access.UPDATE | Access.ADDRESS] * len(operands_of(op))


class OmpWaitModel(AwaitModel):
    def awaits_earlier_task(self, op: Operation, task: Operation) -> bool:
        """With a clause, it may wait for some tasks only, or not at all."""
        is_plain = not operands_of(op) and op.get_attr_or_prop("nowait") is None
        return is_plain and op_name(task) == "omp.task"


_SEQUENTIAL = LoopModel()


def _acc_loop(op: Operation) -> Model | None:
    """Only a plain loop that is `seq` on every device has a model. Any other may be parallel."""
    seq = op.get_attr_or_prop("seq")
    is_always_seq = seq is not None and "#acc.device_type<none>" in str(seq)
    others = ("gang", "worker", "vector", "independent", "auto_")
    is_ever_parallel = any(op.get_attr_or_prop(name) is not None for name in others)
    only_counts = all(isinstance(t, IndexType | IntegerType) for t in op.operand_types)
    is_plain = only_counts and not op.results
    return _SEQUENTIAL if is_always_seq and is_plain and not is_ever_parallel else None


register_stock(ExecuteModel(), async_.ExecuteOp)
register_stock(AwaitModel(), async_.AwaitOp, async_.AwaitAllOp)
register_stock(AddToGroupModel(), async_.AddToGroupOp)
register_stock(GpuLaunchModel(), "gpu.launch", "gpu.wait")
register_stock(GpuCopyModel(), "gpu.memcpy")
register_stock(OmpTaskModel(), "omp.task")
register_stock(OmpWaitModel(), "omp.taskwait")
register_stock(_acc_loop, "acc.loop")
