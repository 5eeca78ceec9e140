"""`ownership-based-buffer-deallocation`: frees each buffer once on every path.

`analysis.ownership` says how it decides.
"""

from dataclasses import dataclass, field
from weakref import WeakSet

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.ownership.conventions import Returns
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.transforms.deallocation.builder import PLAIN_ALLOCATOR
from xdsl_bufferization.transforms.deallocation.module import insert_frees
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern

__all__ = ["InsertDeallocations", "OwnershipBasedBufferDeallocationPass"]


@dataclass(eq=False, kw_only=True)
class InsertDeallocations(ModulePattern):
    """Frees each buffer after its last use, and clones a returned one that is not owned.

    It changes nothing where that is done already, and moves a free that has come to stand too
    early or too late.
    """

    private_function_dynamic_ownership: bool = False
    """Each run then computes the flags anew, so the pattern rewrites a module only once."""
    lower: bool = False
    """Build memref ops at once, and no `bufferization.dealloc` or `bufferization.clone`."""
    allocator: Allocator = PLAIN_ALLOCATOR
    _given_flags: WeakSet[ModuleOp] = field(default_factory=WeakSet[ModuleOp], init=False)

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        internal = Returns.OWNED
        if self.private_function_dynamic_ownership:
            if any(done.is_ancestor(module) for done in self._given_flags):
                return False
            self._given_flags.add(module)
            internal = Returns.FLAGGED
        return insert_frees(module, self.allocator, Returns.OWNED, internal, self.lower, erase)


@dataclass(frozen=True, kw_only=True)
class OwnershipBasedBufferDeallocationPass(BufferPass):
    """Inserts a `bufferization.dealloc` for each buffer, after its last use on each path."""

    name = "ownership-based-buffer-deallocation"

    private_function_dynamic_ownership: bool = False
    """A private function returns an `i1` for each buffer result, and so needs no clone."""
    allocator: Allocator = field(default=PLAIN_ALLOCATOR, metadata={"python_only": True})

    def run(self, ctx: Context, module: ModuleOp) -> None:
        InsertDeallocations(
            private_function_dynamic_ownership=self.private_function_dynamic_ownership,
            allocator=self.allocator,
        ).rewrite_module(module)
