"""Names of values and blocks that xDSL refuses, or prints so that they clash."""

# pyright: reportPrivateUsage=false

import re

from xdsl.ir import Block, SSAValue
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend, replace

_NUMBERED_BLOCK = re.compile(r"\d+|bb\d+(_\d+)?")


@replace(Block, "is_default_block_name")
@staticmethod
def is_numbered(name: str) -> bool:
    """Such a name is no hint: `^1` cannot be one, and `^bb1_2` would print as a second `^bb1`."""
    return _NUMBERED_BLOCK.fullmatch(name) is not None


@amend
class NamePrinter(Printer):
    def print_ssa_value(self, value: SSAValue) -> str:
        if (name := self._ssa_values.get(value)) is None:
            hint = value.name_hint
            name = self._unused_name(hint) if hint else self._get_new_valid_name_id()
            self._ssa_values[value] = name
        self.print_string(f"%{name}")
        return name

    def _unused_name(self, hint: str) -> str:
        """The stock printer calls both `%a_1_2` and the second `%a` by the name `%a_1`."""
        counts = self.ssa_names
        while True:
            count = counts.get(hint, 0)
            counts[hint] = count + 1
            name = f"{hint}_{count}" if count else hint
            if (mark := f"%{name}") not in counts:
                counts[mark] = 1
                return name
