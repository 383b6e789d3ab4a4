"""On Linux 5.10 even root gets no probes."""
import pytest

from test_without_probes import *  # noqa: F401, F403


@pytest.fixture
def hobble():
    return [], "Linux 5.10"
