"""Functions whose results alias each other or their arguments, and callers that can tell.

With this theme, more functions are public or called through their address.
"""

from dataclasses import replace


def _store_and_read(w, names):
    """Stores through one name of a buffer, here or in a callee, and reads through the others."""
    first, *others = w.choose.shuffled(names)
    if first.is_writable and w.choose.chance(30):
        w.outlined([first], lambda w, given: [w.digest(w.filled(given))])
    elif first.is_writable:
        w.filled(first)
    w.receive([first, *others])
    w.keep(w.digest(others[0]))


def _view(w, whole):
    return w.slice_of(whole, w.part(whole)) if whole.shape and w.choose.chance(70) else whole


def accessor(w):
    whole = w.with_elements(lambda value: not value.is_opaque)
    _store_and_read(w, [whole, *w.outlined([whole], lambda w, given: [_view(w, given)])])


def two_names(w):
    def make(w):
        made = w.initialized(w.allocated(w.shaped()))
        return w.choose.shuffled([made, _view(w, made)])

    _store_and_read(w, w.outlined([], make))


def given_or_new(w):
    def choose(w, given):
        return [w.passed_along(given, w.cast(w.filled(w.allocated(given)), given))]

    given = w.with_elements(lambda value: value.is_identity)
    _store_and_read(w, [given, *w.outlined([given], choose)])


def one_buffer_twice(w):
    """A callee cannot tell from its types that its arguments overlap."""

    def work(w, first, second):
        (view,) = w.outlined([first], lambda w, given: [_view(w, given)])
        w.filled(second)
        return [w.digest(view)]

    given = w.with_elements(lambda value: value.is_writable and not value.is_opaque)
    w.receive(w.outlined([replace(given, base=None)] * 2, work))


def one_tensor_twice(w):
    def work(w, first, second):
        w.receive([first, second])
        return [w.updated(first), w.updated(second), *[first] * w.choose.chance(30)]

    w.receive(w.outlined([w.anything()] * 2, work))


STATEMENTS = {
    "tensor": {one_tensor_twice: 1},
    "memref": {accessor: 3, two_names: 3, given_or_new: 2, one_buffer_twice: 1},
}
