"""Models of the ops at which a tensor meets memory that the program names itself."""

from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import Access, GlobalModel, Model
from xdsl_bufferization.interfaces.insertion import InsertSliceModel


class ConstantModel(GlobalModel):
    """An op whose one result is a constant tensor. It becomes a constant global."""

    def value(self, op: Operation) -> Attribute:
        """The elements, as the initial value of a `memref.global`."""
        return op.properties["value"]


class ToTensorModel(Model):
    """An op whose one result is a tensor with the present contents of its one buffer operand."""

    def is_restrict(self, op: Operation) -> bool:
        """Whether no other tensor is made from that memory, and no op changes it in secret."""
        return "restrict" in op.properties

    def is_writable(self, op: Operation) -> bool:
        """Whether updates of the tensor may change the buffer."""
        return "writable" in op.properties

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.UPDATE if self.is_writable(op) else Access.READ]


class ToBufferModel(Model):
    """An op whose one result is a buffer with the contents of its one tensor operand."""

    def is_read_only(self, op: Operation) -> bool:
        """Whether nothing writes the buffer."""
        return "read_only" in op.properties

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.READ if self.is_read_only(op) else Access.UPDATE]


class MaterializeModel(InsertSliceModel):
    """An insertion that must reach the very memory of its destination, a tensor or a buffer."""

    def is_restrict(self, op: Operation) -> bool:
        """Whether no tensor is made from the memory of a destination that is a buffer."""
        return "restrict" in op.properties


class FreeTensorModel(Model):
    """An op that says that its one operand, a tensor, is needed no more.

    It becomes a free only where the analysis proves that the buffer holds no other live tensor.
    """

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.NONE]

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        builder.insert(builder.allocator.free(operands[0]))
        return ()


class GlobalTensorModel(Model):
    """A symbol that holds a tensor of a static shape. It becomes a `memref.global`."""

    def tensor_type(self, op: Operation) -> Attribute:
        return op.properties["type"]

    def is_mutable(self, op: Operation) -> bool:
        return True

    def initial_value(self, op: Operation) -> Attribute | None:
        """Its elements, a `UnitAttr` if they are undefined, or `None` if it is external."""
        return UnitAttr()


class _GlobalAccessModel(Model):
    def symbol(self, op: Operation) -> SymbolRefAttr:
        """The global. By default, the op's one property or attribute that is a symbol."""
        entries = (*op.properties.values(), *op.attributes.values())
        return next(entry for entry in entries if isinstance(entry, SymbolRefAttr))


class GlobalLoadModel(_GlobalAccessModel):
    """An op whose one result is the present value of a global tensor."""


class GlobalStoreModel(_GlobalAccessModel):
    """An op that sets a global tensor to its one operand."""
