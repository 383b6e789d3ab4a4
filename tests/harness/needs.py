"""What becomes of a test that this machine lacks something for."""
import os

import pytest

from harness.jdk import find_jdk


def leave_out(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def needed_jdk(version):
    return find_jdk(version) or leave_out(f"JDK {version} is missing: install it, or micromamba, which fetches it")
