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
    """The geometric mean of second over first, and its 95% confidence interval by resampling the pairs."""
    logs = [math.log(second / first) for first, second in pairs]
    means = [statistics.fmean(random.choices(logs, k=len(logs))) for _ in range(10_000)]
    low, *_, high = statistics.quantiles(means, n=40)
    return f"{math.exp(statistics.fmean(logs)):.3f} ({math.exp(low):.3f} to {math.exp(high):.3f})"


@contextmanager
def jvm_in_folder(jdk, flags, **options):
    """Yields a JVM and its working folder."""
    with tempfile.TemporaryDirectory() as folder, Jvm(jdk, flags, Path(folder), **options) as jvm:
        yield jvm, Path(folder)
