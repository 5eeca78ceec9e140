"""Damaged text gets a message, never a Python error. What is accepted prints."""

import random
import re

import pytest
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ir_text import DIALECT_TESTS, dialect_samples, read, write

TOKEN = re.compile(r'"[^"\n]*"|(?:memref|tensor|vector)<[^<>]*>|[%^@#]?[\w.]+|->|\S')
STRANGERS = [
    *("f32", "i1", "index", "tensor<*xf32>", "memref<f32>", "tensor<?x2xi8>", "vector<2xf32>"),
    *("0", "-1", "7", "99999999999999999999", "1.5", "true", "[]", "[0]", '"text"', "unit"),
]
MUTANTS_OF_EACH = 6


def mutate(text: str, chance: random.Random) -> str:
    # xDSL's own verifier of `func.return` needs that property.
    tokens = [token for token in TOKEN.finditer(text) if token[0] != "function_type"]
    victim = chance.choice(tokens)
    alike = [token[0] for token in tokens if token[0][0] == victim[0][0]]
    new = chance.choice(["", f"{victim[0]}, {victim[0]}", *map(chance.choice, (alike, STRANGERS))])
    if "<" in victim[0] and chance.random() < 0.7:
        # A type changes everywhere, or the parser would stop before the verifier sees it.
        return text.replace(victim[0], chance.choice([*alike, *STRANGERS[:7]]))
    return text[: victim.start()] + new + text[victim.end() :]


@pytest.mark.parametrize(
    "dialect", sorted(path.name for path in DIALECT_TESTS.iterdir() if dialect_samples(path.name))
)
def test_mutants_of_the_syntax_tests(dialect):
    chance, refused = random.Random(dialect), 0
    for sample in dialect_samples(dialect):
        for text in (sample, write(read(sample), generic=True)):
            for _ in range(MUTANTS_OF_EACH):
                mutant = mutate(text, chance)
                try:
                    write(read(mutant))
                except (ParseError, DiagnosticException):
                    refused += 1
                except Exception as error:
                    error.add_note(mutant)
                    raise
    assert refused
