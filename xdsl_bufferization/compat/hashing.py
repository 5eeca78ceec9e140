"""Lets Python hash and compare IR objects natively.

xDSL compares them by identity too, but in methods written in Python. Analyses do little but look
values and ops up in dictionaries, so those calls are a good share of their time.
"""

from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation

REMOVED = [
    (owner, name)
    for owner in (IRDLOperation, SSAValue, *Operation.__bases__)
    for name in ("__eq__", "__hash__")
    if name in vars(owner)
]

for _owner, _name in REMOVED:
    delattr(_owner, _name)
