"""Chooses the cases that `make test` runs. `make sweep` runs them all."""
import pytest

from harness.concurrent_modes import MODES
from harness.jdk import COLLECTORS, VERSIONS

INSTALLED = pytest.param(None, id="installed")  # as a version
PAUSING_PAIRS = [(version, collector) for version in VERSIONS for collector in COLLECTORS]


def case(*values, is_routine, id=None):
    return pytest.param(*values, marks=() if is_routine else pytest.mark.sweep, id=id)


def on_every_version(routine):
    return pytest.mark.parametrize("version", [case(version, is_routine=version in routine) for version in VERSIONS])


def on_every_pausing_pair(routine):
    return pytest.mark.parametrize("version, collector",
                                   [case(*pair, is_routine=pair in routine) for pair in PAUSING_PAIRS])


def on_every_collector(routine):
    """All 23 pairs, as `version` and a list of `flags`."""
    pairs = {f"{version}-{collector}": (version, [f"-XX:+Use{collector}GC"]) for version, collector in PAUSING_PAIRS}
    pairs |= {name: (mode.version, mode.flags) for name, mode in MODES.items()}
    return pytest.mark.parametrize("version, flags", [
        case(*pair, is_routine=name in routine, id=name) for name, pair in pairs.items()])
