"""Chooses the cases that `make test` runs."""
import pytest


def case(*values, is_routine):
    return pytest.param(*values, marks=() if is_routine else pytest.mark.sweep)
