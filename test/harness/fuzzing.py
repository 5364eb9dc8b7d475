"""Seeded damage to text, for the parsers that need a server and so have no libFuzzer target."""

import itertools
import os
import random
import re
import time

import psycopg

SECONDS = float(os.environ.get("AUTOLOADER_FUZZ_SECONDS", "0"))
SEED = int(os.environ.get("AUTOLOADER_SEED", "1"))

_TOKEN = r"\s*(?:'[^']*'|\w+|=>|::|\S)|\s+"
_ODD = [
    *"()[]{}<>;,.:*?%&=+-/\\`\"'$#@ \t\r\n\x01\x7f\xa0\ufeffé😀",
    *"${ $$ /* */ -- U&'a' E'\\' \\u0000 \\ud800 %00 %ff .. 0 -1 1e999 2147483648".split(),
    *["9" * 20, "é" * 40, "x" * 300, "(" * 3000, "[" * 3000],
]


class Fuzzer:
    """Mutates texts with pieces of the samples."""

    def __init__(self, samples):
        self.random = random.Random(SEED)
        self.samples = [re.findall(_TOKEN, sample) for sample in samples]

    def rounds(self, count):
        """So many, or as many as AUTOLOADER_FUZZ_SECONDS has time for."""
        deadline = time.monotonic() + SECONDS
        for done in itertools.count():
            if time.monotonic() > deadline if SECONDS else done == count:
                print(f"{done} rounds")
                return
            yield done

    def damage(self, text):
        tokens = re.findall(_TOKEN, text)
        for _ in range(self.random.choice([1, 1, 1, 2, 3, 6])):
            tokens = self._mutate(tokens or [""])
        return "".join(tokens)

    def _mutate(self, tokens):
        choice, below = self.random.choice, self.random.randrange
        at = below(len(tokens))
        end = at + choice([1, 1, 2, 5])
        before, span, after = tokens[:at], tokens[at:end], tokens[end:]
        donor = choice(self.samples) or [""]
        piece = donor[below(len(donor)) :][: choice([1, 1, 2, 5, 50])]
        head, tail = span[0][: (cut := below(len(span[0]) + 1))], span[0][cut:]
        mutations = {
            "dropped": before + after,
            "repeated": before + span * choice([2, 2, 200]) + after,
            "swapped": before + span[::-1] + after,
            "replaced": before + piece + after,
            "spliced": before + piece + span + after,
            "cut short": [*before, head],
            "odd": [*before, head, choice(_ODD), choice([tail, ""]), *span[1:], *after],
        }
        return choice(list(mutations.values()))


def is_accepted(call, *args, **options):
    """Any error must be a plain one: neither internal, nor the end of the session."""
    try:
        call(*args, **options)
    except psycopg.Error as error:
        assert error.sqlstate and not error.sqlstate.startswith("XX"), (error, args, options)
        return False
    return True
