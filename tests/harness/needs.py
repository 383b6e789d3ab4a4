"""What becomes of a test that this machine lacks something for."""
import os

import pytest

from harness.jdk import find_jdk, openj9_jdk


def leave_out(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def needed_jdk(version):
    return find_jdk(version) or leave_out(f"JDK {version} is missing: install it, or micromamba, which fetches it")


def needed_openj9():
    """No package has it, so CI goes without it too."""
    return openj9_jdk() or pytest.skip("OpenJ9 was NOT tested: set OPENJ9_HOME to such a JDK, as IBM Semeru is")
