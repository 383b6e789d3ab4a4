"""Paired measurements. The sides of a round run close together, so the machine's changes of speed cancel out."""
import math
import random
import statistics
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.jvm import Jvm


def interleave(count, sides):
    """Calls each of {name: function} once a round, in a new order. Returns {name: result} for each round."""
    return [{name: sides[name]() for name in random.sample(list(sides), len(sides))} for _ in range(count)]


def summary(values, digits):
    values = sorted(values)
    return f"{statistics.median(values):,.{digits}f} ({values[0]:,.{digits}f} to {values[-1]:,.{digits}f})"


def mean_ratio(pairs):
    """The geometric mean of second over first, and its 95% confidence interval."""
    logs = [math.log(second / first) for first, second in pairs]
    if len(logs) == 1:
        return f"{math.exp(logs[0]):.3f}"
    student_t = 1.96 + 2.4 / (len(logs) - 2) if len(logs) > 2 else 12.71  # within 2%
    mean, margin = statistics.fmean(logs), student_t * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{math.exp(mean):.3f} ({math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f})"


@contextmanager
def jvm_in_folder(jdk, flags, **options):
    """Yields a JVM and its working folder."""
    with tempfile.TemporaryDirectory() as folder, Jvm(jdk, flags, Path(folder), **options) as jvm:
        yield jvm, Path(folder)
