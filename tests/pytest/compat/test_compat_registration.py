"""How the completed dialects get into a context."""

import subprocess
import sys

import pytest
from xdsl.context import Context
from xdsl.dialects import memref as stock
from xdsl.ir import Dialect
from xdsl.parser import Parser

from xdsl_bufferization import register
from xdsl_bufferization.dialects import memref


def test_register_is_enough_for_an_empty_context():
    ctx = Context()
    register(ctx)
    Parser(ctx, "module { func.func @f() { bufferization.dealloc\nreturn } }").parse_module()
    assert ctx.get_op("memref.realloc") is memref.ReallocOp


def test_register_completes_a_loaded_dialect_and_may_be_repeated():
    ctx = Context(allow_unregistered=True)
    ctx.load_dialect(stock.MemRef)
    assert ctx.get_op("memref.realloc") is not memref.ReallocOp
    register(ctx)
    register(ctx)
    assert ctx.get_op("memref.realloc") is memref.ReallocOp
    assert ctx.get_op("memref.load") is stock.LoadOp is memref.LoadOp


def test_repeated_registration_piles_nothing_up():
    ctx = Context()
    for _ in range(sys.getrecursionlimit()):
        register(ctx)
    assert ctx.get_op("memref.realloc") is memref.ReallocOp


@pytest.mark.parametrize("ours_first", [False, True])
def test_a_hosts_own_dialect_takes_the_place_of_one_that_we_add(ours_first):
    ctx, own = Context(), Dialect("index")
    if ours_first:
        register(ctx)
    ctx.load_dialect(own)
    register(ctx)
    assert ctx.get_dialect("index") is own
    assert ctx.get_optional_op("index.add") is None
    assert ctx.get_optional_op("async.await") is not None


def python(program: str) -> str:
    return subprocess.check_output([sys.executable, "-c", program], text=True)


OTHER_PLUGIN = """
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.universe import XDSL_UNIVERSE

def extend(factory=XDSL_UNIVERSE.all_dialects["memref"]):
    ops = {op.name: op for op in factory().operations}
    for name in ("memref.extra", "memref.realloc"):
        ops.setdefault(name, irdl_op_definition(type("Op", (IRDLOperation,), {"name": name})))
    return Dialect("memref", list(ops.values()))

XDSL_UNIVERSE.all_dialects["memref"] = extend
"""
THIS_PLUGIN = "import xdsl_bufferization.universe\n"
LOOK_UP = """
from xdsl.xdsl_opt_main import xDSLOptMain
ctx = xDSLOptMain(args=[]).ctx
print(*(ctx.get_op(f"memref.{name}").name for name in ("extra", "realloc", "prefetch")))
"""


@pytest.mark.parametrize(
    "plugins", [OTHER_PLUGIN + THIS_PLUGIN, THIS_PLUGIN + OTHER_PLUGIN], ids=["after", "before"]
)
def test_beside_a_plugin_that_extends_the_same_dialect(plugins):
    assert python(plugins + LOOK_UP) == "memref.extra memref.realloc memref.prefetch\n"


def test_beside_a_plugin_with_its_own_dialect_of_a_name_that_we_add(tmp_path):
    (record := tmp_path / "own-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: own\nVersion: 0\n")
    (record / "entry_points.txt").write_text("[xdsl.universe]\nown = own:UNIVERSE")
    (tmp_path / "own.py").write_text(
        "from xdsl.ir import Dialect\nfrom xdsl.universe import Universe\n"
        "UNIVERSE = Universe(all_dialects={'shape': lambda: Dialect('shape')})"
    )
    program = (
        f"import sys; sys.path.append({str(tmp_path)!r})\n"
        "from xdsl.xdsl_opt_main import xDSLOptMain\n"
        "ctx = xDSLOptMain(args=[]).ctx\n"
        "print(ctx.get_optional_op('shape.assuming'), ctx.get_op('index.add').name)"
    )
    assert python(program) == "None index.add\n"


def test_the_entry_point_imports_no_dialect_pass_or_numpy():
    modules = python(THIS_PLUGIN + "import sys; print(*sys.modules)").split()
    heavy = ("numpy", "xdsl_bufferization.transforms", "xdsl.dialects.memref", "xdsl.dialects.func")
    assert "xdsl_bufferization.universe" in modules
    assert [name for name in modules if name.startswith(heavy)] == []
