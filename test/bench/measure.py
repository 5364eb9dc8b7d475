"""Timing ours against an alternative, in alternating runs."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))

# Multiplies the sizes of the generated data.
SCALE = float(os.environ.get("BENCH_SCALE", "1"))


@dataclass
class Side:
    """Only "run" is timed.  "result" says what it did, which must be equal for both sides."""

    run: Callable
    prepare: Callable = lambda: None
    result: Callable = lambda: None


def report(work, against, ours, theirs, goal=None):
    verdict = "" if goal is None else f"{goal}x" + ("" if theirs / ours >= goal else " (missed)")
    times = f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}x"
    print(f"| {work} | {against} | {times} | {verdict} |", flush=True)


def medians(work, sides, same_result=True):
    """The seconds that each side takes."""
    seconds = [[] for _ in sides]
    results = [None] * len(sides)
    for number in range(ROUNDS):
        for index, side in enumerate(sides):
            side.prepare()
            start = time.perf_counter()
            side.run()
            seconds[index].append(time.perf_counter() - start)
            if number == 0:
                results[index] = side.result()
        assert not same_result or all(r == results[0] for r in results), f"{work}: {results}"
    return [statistics.median(times) for times in seconds]


def compare(work, against, ours, theirs, goal=None, same_result=True):
    """Prints a row with the median seconds of each side and their ratio."""
    report(work, against, *medians(work, (ours, theirs), same_result), goal)
