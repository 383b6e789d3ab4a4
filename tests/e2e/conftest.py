"""Fixtures that start JVMs and tracers, and end them when the test is over."""
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "native_counts", "pages", "reports", "scenarios")

from harness.browser import Page, chromium  # noqa: E402
from harness.jdk import installed_jdk  # noqa: E402
from harness.jvm import Jvm  # noqa: E402
from harness.needs import leave_out, needed_jdk  # noqa: E402
from harness.tracer import Tracer, run_tracer, tracer_path  # noqa: E402
from harness.waiting import wait_until  # noqa: E402
from launchers import as_nobody  # noqa: E402

# A shell starts a job in the background with SIGINT ignored, which every program of a test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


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
    return installed_jdk() if version is None else needed_jdk(version)


@pytest.fixture
def running():
    with ExitStack() as processes:
        yield processes


@pytest.fixture
def new_folder(tmp_path):
    return lambda purpose: Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=tmp_path))


@pytest.fixture
def start_jvm(running, jdk, new_folder):
    def start(*flags, jdk=jdk, **options):
        return running.enter_context(Jvm(jdk, flags, new_folder("jvm"), **options))

    return start


@pytest.fixture
def attach(running, new_folder):
    """Returns once the tracer has said `Tracing`, unless it says so to a terminal."""
    def start(jvm, *options, terminal=None):
        tracer = running.enter_context(Tracer(jvm.pid, options, new_folder("tracer"), terminal))
        if terminal is None:
            tracer.await_tracing()
        return tracer

    return start


@pytest.fixture(scope="module")
def open_page():
    """Takes a file or a URL, and a width."""
    with chromium() as browser:
        yield lambda place, *width: Page(browser, place if isinstance(place, str) else place.as_uri(), *width)


@pytest.fixture
def public_folder():
    """Unlike tmp_path, a folder that other users can enter."""
    with tempfile.TemporaryDirectory(prefix="jleakbpf-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def run_unprivileged(public_folder):
    """Like run_tracer, as nobody."""
    return partial(run_tracer, launcher=as_nobody(), program=shutil.copy(tracer_path(), public_folder), cwd="/")


@pytest.fixture
def start_cat(running):
    """Starts a `cat` that has loaded these libraries, to pass for a JVM."""
    def start(*libraries, name="cat", **settings):
        cat = running.enter_context(subprocess.Popen(
            [name], executable="cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={"PATH": os.environ["PATH"], "LD_PRELOAD": " ".join(map(str, libraries)), **settings}))
        cat.stdin.write(b"loaded\n")
        assert cat.stdout.readline() == b"loaded\n"
        return cat

    return start


@pytest.fixture
def start_impostor(start_cat, tmp_path):
    """Starts a `cat` that has loaded empty libraries of the given names."""
    def start(*library_names, **options):
        libraries = [tmp_path / name for name in library_names]
        for library in libraries:
            subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", library], check=True)
        return start_cat(*libraries, **options)

    return start


@pytest.fixture
def small_disk(running, tmp_path):
    """Mounts a file system of this size, such as "64k"."""
    def mount(size):
        disk = tmp_path / "disk"
        subprocess.run(["mount", "--mkdir", "-t", "tmpfs", "-o", f"size={size}", "none", disk], check=True)
        running.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        return disk

    return mount


@pytest.fixture
def in_cgroup():
    """A launcher that joins a new cgroup of this name."""
    root = Path(subprocess.check_output(["findmnt", "-nft", "cgroup2", "-o", "TARGET"], text=True).strip())
    made = []

    def launcher(name):
        made.append(root / name)
        made[-1].mkdir()
        return ["sh", "-c", f'echo $$ > {made[-1]}/cgroup.procs; exec "$@"', "sh"]

    yield launcher
    for group in made:
        (group / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "the cgroup is empty")
        group.rmdir()


@pytest.fixture
def stripped(jdk, tmp_path):
    """The JDK, and the file with its symbols."""
    copy, symbols = jdk.with_private_libjvm(tmp_path / "jdk"), tmp_path / "libjvm.debuginfo"
    subprocess.run(["objcopy", "--only-keep-debug", copy.libjvm, symbols], check=True)
    subprocess.run(["strip", "--remove-section=.gnu_debuglink", copy.libjvm], check=True)
    return copy, symbols
