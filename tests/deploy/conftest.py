"""Fixtures of the deployment tests. Those that start something slow last for a whole file."""
import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness", "node", "servers")

from node import Node  # noqa: E402


@pytest.fixture(scope="module")
def running():
    with ExitStack() as processes:
        yield processes


@pytest.fixture(scope="module")
def node(running, tmp_path_factory):
    assert os.geteuid() == 0, "containers need root: run `sudo make deploy-test`"
    return Node(tmp_path_factory.mktemp("node"), running)
