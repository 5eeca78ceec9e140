"""Buffers that are stored in other buffers."""

from dataclasses import replace

from random_programs.buffers import slot_type
from random_programs.values import Value

_EXCUSE = "a buffer is stored in another"


def _cell(holder):
    """The holder itself, which the scopes know by the type of what it holds."""
    return Value("memref", name=holder.name, element=holder.type)


def _store(w, value, cell):
    w.line(f"memref.store {value}, {cell}[] : {cell.type}")


def _new_holder(w):
    value = w.anything()
    slot = slot_type(value).with_roots(*value.roots)
    cell = w.blank(Value("memref", element=slot.type))
    _store(w, w.cast(value, slot), cell)
    w.program.hard_to_free[_EXCUSE] = None
    w.scopes[-1].holders.append(replace(slot, name=cell.name))
    return w.scopes[-1].holders[-1]


def hold(w):
    """Stores a buffer in another buffer or loads one back, here or in a callee."""
    holders = [holder for scope in w.scopes for holder in scope.holders]
    holder = w.choose.one_of(holders) if holders and w.choose.chance(80) else _new_holder(w)

    def store(w, cell, value):
        _store(w, value, cell)
        return []

    def load(w, cell):
        return [w.make(holder, f"memref.load {cell}[] : {cell.type}")]

    if w.choose.chance(45):
        w.maybe_outlined(25, [_cell(holder), w.for_slot(holder)], store)
    if w.choose.chance(70):
        w.receive(w.maybe_outlined(25, [_cell(holder)], load))


def table_of_rows(w):
    """One loop makes the rows, and another reads them and may free them."""
    row, frees = w.shaped(w.with_elements().shape), w.choose.chance(w.program.free_percent)
    table = w.blank(Value("memref", (2,), (False,), element=row.type))
    w.program.hard_to_free[_EXCUSE] = None

    def place():
        return f"{table}[{w.scopes[-1].indices[0].name}] : {table.type}"

    def make_row():
        for _ in range(2 if w.choose.chance(30) else 1):
            w.line(f"memref.store {w.initialized(w.allocated(row))}, {place()}")
        return w.scalar()

    def read_row():
        loaded = w.make(row, f"memref.load {place()}")
        element = w.element_of(loaded)
        if frees:
            w.line(f"memref.dealloc {loaded} : {loaded.type}")
        return element

    w.summed(2, make_row)
    w.keep(w.summed(2, read_row))


def replace_and_free(w):
    """Buffers take turns in one slot, and the program frees the last and perhaps the others."""
    row = w.shaped(w.with_elements().shape)
    cell = w.blank(Value("memref", element=row.type))
    w.program.hard_to_free[_EXCUSE] = None

    def free_old(w, cell):
        old = w.make(row, f"memref.load {cell}[] : {cell.type}")
        element = w.element_of(old)
        w.line(f"memref.dealloc {old} : {old.type}")
        return element

    def put(w, cell):
        _store(w, w.initialized(w.allocated(row)), cell)
        return []

    def take_turn():
        element = free_old(w, cell) if w.choose.chance(80) else w.scalar()
        put(w, cell)
        return element

    put(w, cell)
    w.keep(w.summed(2, take_turn))
    w.keep(w.summed(1, lambda: free_old(w, cell)))


STATEMENTS = {"memref": {hold: 10, table_of_rows: 1, replace_and_free: 1}}
