"""Hoisting in arbitrary graphs of branches: nested, overlapping, with several ways in, or dead."""

from random import Random

import pytest

from xdsl_bufferization.tools.check_buffers import check_buffers

M = "memref<i32>"


def program(seed):
    """Each block writes a new buffer, then reads an older one, and hands on either of them."""
    random = Random(seed)
    count = random.randint(2, 6)
    lines = [
        f"func.func @main(%sum: {M}, %given: {M}) {{",
        "%zero = arith.constant 0 : i32",
        "%one = arith.constant 1 : i32",
        "%limit = arith.constant 12 : i32",
        f"%leak = memref.alloc() : {M}",
        f"cf.br ^b0(%zero, %given : i32, {M})",
    ]

    def jump(i, target):
        buffer = random.choice([f"%new{i}", f"%old{i}", "%given", "%given"])
        return f"^b{target}(%next{i}, {buffer} : i32, {M})"

    for i in range(count):
        back, ahead = random.randint(0, i), random.choice([i + 1, random.randint(i + 1, count)])
        lines += [
            f"^b{i}(%step{i}: i32, %old{i}: {M}):",
            f"%new{i} = memref.alloc() : {M}",
            f"memref.store %step{i}, %new{i}[] : {M}",
            f"%x{i} = memref.load %old{i}[] : {M}",
            f"%y{i} = memref.load %sum[] : {M}",
            f"%z{i} = arith.addi %x{i}, %y{i} : i32",
            f"memref.store %z{i}, %sum[] : {M}",
            f"%next{i} = arith.addi %step{i}, %one : i32",
            f"%k{i} = arith.constant {random.randint(1, 3)} : i32",
            f"%bits{i} = arith.andi %next{i}, %k{i} : i32",
            f"%odd{i} = arith.cmpi ne, %bits{i}, %zero : i32",
            f"%early{i} = arith.cmpi slt, %next{i}, %limit : i32",
            f"%go{i} = arith.andi %odd{i}, %early{i} : i1",
            f"cf.cond_br %go{i}, {jump(i, random.choice([back, back, i + 1]))}, {jump(i, ahead)}",
        ]
    return "\n".join([*lines, f"^b{count}(%steps: i32, %last: {M}):", "return", "}"])


@pytest.mark.parametrize("first", ["", "buffer-hoisting,"])
def test_results_are_kept_and_allocations_saved(first):
    reports = [check_buffers(program(seed), f"{first}buffer-loop-hoisting") for seed in range(30)]
    assert any(report.after.allocs < report.before.allocs for report in reports)
