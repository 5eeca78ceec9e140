"""Arguments of `@main` that come back as results. `entry.py` marks them."""

from random_programs.values import Index


def next_state(w):
    """Another value of the shape of an argument, so that it may be that argument's result."""
    w.keep(w.updated(w.anything()))


def stepped_state(w):
    """A state that a loop or a branch computes anew from the old one."""
    if not w.can_nest():
        return
    old = w.anything()
    state, result = w.named_like([old, old])

    def step(value):
        new = w.generic(w.shared_blank(value.shape), reading=w.keep(value))
        w.statements(w.choose.chance(30))
        w.leave(1)
        w.line(f"scf.yield {w.cast(new, old)} : {old.type}")

    if w.choose.chance(60):
        count, i = w.trip_count(), w.new_name("%i")
        bounds = w.bounds(count)
        opening = f"{result} = scf.for {i} = {bounds} iter_args({state} = {old}) -> ({old.type})"
        with w.region(opening, Index(i, max(count - 1, 0))):
            step(state)
    else:
        unchanged = f" else {{ scf.yield {old} : {old.type} }}"
        with w.region(f"{result} = scf.if {w.condition()} -> ({old.type})", closing=unchanged):
            step(old)
    w.keep(result)


STATEMENTS = {"tensor": {next_state: 1, stepped_state: 3}}
