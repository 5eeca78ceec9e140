"""With the switch on, whatever xDSL read and printed before prints the same."""

import pytest

from ir_text import context, dialect_samples, read, reprint_elsewhere, write

# The faults that docs/dialects.md lists.
FAULTS = ("@alloc(", "@empty(", "@execute_region(")


@pytest.fixture(scope="module")
def stock_printed():
    """Samples that stock xDSL reads, in custom or generic form, with what it prints for each."""
    samples = dialect_samples("memref", "scf", "tensor", "bufferization")
    samples = [text for text in samples if not any(fault in text for fault in FAULTS)]
    texts = samples + [write(read(text), generic=True) for text in samples]
    printed = reprint_elsewhere(texts, completed=False)
    return {text: output for text, output in zip(texts, printed, strict=True) if output}


def test_the_switch_keeps_all_that_stock_xdsl_prints(stock_printed):
    ours = reprint_elsewhere(list(stock_printed), completed=True, stock_syntax=True)
    compared = [
        (mine, stock)
        for mine, stock in zip(ours, stock_printed.values(), strict=True)
        # An op that xDSL lacks was unregistered there.
        if not any(f'"{name}"' in stock for name in added_op_names())
    ]
    assert len(compared) > 40
    assert any('"memref.cast"' in stock for _, stock in compared)
    for mine, stock in compared:
        assert mine == stock


def test_what_stock_xdsl_prints_reads_back(stock_printed):
    for text, printed in stock_printed.items():
        assert write(read(printed)) == write(read(text))


def added_op_names() -> set[str]:
    def names(completed: bool) -> set[str]:
        ctx = context(completed)
        dialects = map(ctx.get_dialect, ("memref", "scf", "tensor", "bufferization"))
        return {op.name for dialect in dialects for op in dialect.operations}

    return names(True) - names(False)
