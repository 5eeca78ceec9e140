"""Several files in one process keep the names and the data of their resources."""

from io import StringIO

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.printer import Printer
from xdsl.transforms.common_subexpression_elimination import cse

from ir_text import read

STORAGE = Builtin.get_interface(OpAsmDialectInterface)
FIRST, SECOND = "0x0100000001", "0x0100000002"


def file(blob):
    return (
        "%w = arith.constant dense_resource<shared> : tensor<1xi8>\n"
        '"a.b"(%w) : (tensor<1xi8>) -> ()\n'
        f'{{-# dialect_resources: {{builtin: {{shared: "{blob}"}}}} #-}}'
    )


def printed(module):
    printer = Printer(stream := StringIO())
    printer.print_op(module)
    printer.print_metadata([Builtin])
    return stream.getvalue()


def weights(module):
    names = [op.value.resource_handle.data for op in module.ops if op.name == "arith.constant"]
    return [(name, STORAGE.lookup(name)) for name in names]


def test_two_files_keep_their_own_weights_under_one_name():
    modules = {blob: read(file(blob)) for blob in (FIRST, SECOND)}
    for blob, module in modules.items():
        assert weights(module) == weights(module.clone()) == [("shared", blob)]
        assert f'shared: "{blob}"' in printed(module)


def test_a_file_reads_and_prints_the_same_each_time():
    first, second = read(file(FIRST)), read(file(FIRST))
    assert first.is_structurally_equivalent(second)
    assert printed(first) == printed(second)


def test_names_that_differ_only_in_what_needs_quotes_stay_apart():
    text = "".join(
        f"arith.constant dense_resource<{name}> : tensor<1xi8> " for name in ('"a/b"', "a_b")
    )
    assert [name for name, _ in weights(read(text))] == ["a_b", "a_b_"]


def test_weights_of_one_name_stay_apart_in_one_module():
    blocks = [read(file(blob)).body.block for blob in (FIRST, SECOND)]
    module = ModuleOp([block.detach_op(op) for block in blocks for op in list(block.ops)])
    cse(module)
    assert weights(read(printed(module))) == [("shared", FIRST), ("shared_1", SECOND)]
