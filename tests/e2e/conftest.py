"""Fixtures that start JVMs and tracers, and end them when the test is over."""
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "reports", "scenarios")

from harness.jdk import find_jdk, installed_jdk  # noqa: E402
from harness.jvm import Jvm  # noqa: E402
from harness.tracer import Tracer  # noqa: E402


def leave_out(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def _as_root():
    if os.geteuid() != 0:
        leave_out("tracing needs root: run `sudo make test`")


@pytest.fixture
def version():
    """Tests that name no JDK version run on the installed JDK."""
    return None


@pytest.fixture
def jdk(version):
    if version is None:
        return installed_jdk()
    return find_jdk(version) or leave_out(f"JDK {version} is missing: install it, or micromamba, which fetches it")


@pytest.fixture
def running():
    with ExitStack() as processes:
        yield processes


@pytest.fixture
def start_jvm(running, jdk, tmp_path):
    def start(*flags, jdk=jdk, **options):
        return running.enter_context(Jvm(jdk, flags, Path(tempfile.mkdtemp(prefix="jvm-", dir=tmp_path)), **options))

    return start


@pytest.fixture
def attach(running, tmp_path):
    """Returns once the tracer has said `Tracing`, unless it says so to a terminal."""
    def start(jvm, *options, terminal=None):
        folder = Path(tempfile.mkdtemp(prefix="tracer-", dir=tmp_path))
        tracer = running.enter_context(Tracer(jvm.pid, options, folder, terminal))
        if terminal is None:
            tracer.await_tracing()
        return tracer

    return start


@pytest.fixture
def public_folder():
    """Unlike tmp_path, a folder that other users can enter."""
    with tempfile.TemporaryDirectory(prefix="jleakbpf-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
