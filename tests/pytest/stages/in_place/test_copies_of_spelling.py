"""Programs that mean the same as a cheaper one cost what that one does."""

import pytest

from tensor_programs import costs, main

INIT = "%e = tensor.empty() : T8x8\n%init = linalg.exp ins(%x : T8x8) outs(%e : T8x8) -> T8x8\n"


def tile(read: str, written: str, sizes: str = "2, 8", type_: str = "T2x8") -> str:
    return f"""%d = tensor.extract_slice %init[{read}] [{sizes}] [1, 1] : T8x8 to {type_}
        %m = linalg.add ins(%d, %d : {type_}, {type_}) outs(%d : {type_}) -> {type_}
        INSERT %m into %o[{written}] [{sizes}] [1, 1] : {type_} into T8x8"""


def sequential(body: str, step: str = "%c2", start: str = "%c0") -> str:
    return f"""%r = scf.for %i = {start} to %c8 step {step} iter_args(%o = %init) -> T8x8 {{
        {body.replace("INSERT", "%n = tensor.insert_slice")}\nscf.yield %n : T8x8 }}"""


def parallel(body: str, grid: str = "(%i) = (0) to (8) step (2)") -> str:
    insertion = "scf.forall.in_parallel { tensor.parallel_insert_slice"
    body = body.replace("INSERT", insertion)
    return f"%r = scf.forall {grid} shared_outs(%o = %init) -> T8x8 {{ {body} }} }}"


def copied(loop: str) -> int:
    body = f"%c8 = arith.constant 8 : index\n{INIT} {loop}\nreturn %r : T8x8"
    return costs(main("%x: T8x8, %size: index", "T8x8", body), "_, 3", "bufferize")[1]


NESTED = f"""%r = scf.for %i = %c0 to %c8 step %c2 iter_args(%outer = %init) -> T8x8 {{
    %row = scf.for %j = %c0 to %c8 step %c4 iter_args(%o = %outer) -> T8x8 {{
      {tile("%i, %j", "%i, %j", "2, 4", "T2x4").replace("INSERT", "%n = tensor.insert_slice")}
      scf.yield %n : T8x8 }}\nscf.yield %row : T8x8 }}"""
LAST_TILE = "%rows = affine.min affine_map<(i)[s] -> (s, 8 - i)>(%i)[%size]\n"
SCALED = "%at = affine.apply affine_map<(i) -> (2 * i)>(%i)\n"


@pytest.mark.parametrize(
    "loop",
    [
        sequential(tile("%i, 0", "%i, 0")),
        sequential(LAST_TILE + tile("%i, 0", "%i, 0", "%rows, 8", "T?x8"), step="%size"),
        NESTED,
        parallel(tile("%i, 0", "%i, 0")),
        parallel(SCALED + tile("%at, 0", "%at, 0"), "(%i) in (4)"),
        parallel(
            tile("%i, %j", "%i, %j", "2, 4", "T2x4"), "(%i, %j) = (0, 0) to (8, 8) step (2, 4)"
        ),
    ],
    ids=["for", "dynamic step", "nested", "forall", "normalized", "grid"],
)
def test_tiles_slice_the_initial_tensor(loop):
    assert copied(loop) == 0


@pytest.mark.parametrize(
    "loop",
    [
        sequential(tile("0, 0", "%i, 0")),
        sequential(tile("0, 0", "0, 0")),
        sequential(
            "%before = arith.subi %i, %c1 : index\n" + tile("%before, 0", "%i, 0"), start="%c2"
        ),
        sequential("%half = arith.divui %i, %c2 : index\n" + tile("%half, 0", "%half, 0")),
        parallel(tile("0, 0", "%i, 0")),
    ],
    ids=["first", "same", "halo", "overlapping", "forall"],
)
def test_a_tile_that_another_iteration_writes_still_comes_from_the_initial_tensor(loop):
    assert copied(loop) > 0


@pytest.mark.parametrize(("order", "expected"), [("%k, %v", 0), ("%v, %k", 256)])
def test_a_tensor_is_split_updated_and_joined(order, expected):
    body = f"""{INIT} %keys = tensor.extract_slice %init[0, 0] [4, 8] [1, 1] : T8x8 to T4x8
        %values = tensor.extract_slice %init[4, 0] [4, 8] [1, 1] : T8x8 to T4x8
        %k = tensor.insert %y into %keys[%c1, %c2] : T4x8
        %v = tensor.insert %y into %values[%c3, %c0] : T4x8
        %r = tensor.concat dim(0) {order} : (T4x8, T4x8) -> T8x8\nreturn %r : T8x8"""
    assert costs(main("%x: T8x8, %y: f32", "T8x8", body), "_, 2", "bufferize")[1] == expected


@pytest.mark.parametrize(("type_", "at"), [("tensor<f32>", ""), ("T1x1", "%c0, %c0")])
def test_an_insertion_of_the_only_element_copies_nothing(type_, at):
    body = f"%r = tensor.insert %x into %t[{at}] : {type_}\nreturn %r : {type_}"
    assert costs(main(f"%t: {type_}, %x: f32", type_, body), "_, 2", "bufferize") == (1, 0)
