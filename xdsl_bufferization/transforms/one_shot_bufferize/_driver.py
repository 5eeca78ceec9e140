"""Carries out the plans of all functions, and then changes their signatures."""

from functools import cache, partial
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufferization.compat.raw_ir import discard
from xdsl_bufferization.transforms.module_pattern import Erase
from xdsl_bufferization.transforms.one_shot_bufferize._constants import Globals
from xdsl_bufferization.transforms.one_shot_bufferize._functions import ModulePlan
from xdsl_bufferization.transforms.one_shot_bufferize._rewrite import Rewrite
from xdsl_bufferization.transforms.one_shot_bufferize._signatures import rewrite_signatures


def carry_out(module: ModulePlan, erase: Erase = discard) -> bool:
    """Returns whether anything changed."""

    @cache
    def globals_of(table: Operation) -> Globals:
        return Globals(cast(ModuleOp, table), module.options.allocator.alignment)

    for scope in module.plans:
        table = scope if isinstance(scope, ModuleOp) else scope.parent_op()
        Rewrite(module, scope, partial(globals_of, table), erase).run()
    return rewrite_signatures(module) or bool(module.plans)
