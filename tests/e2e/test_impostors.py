"""A process that only pretends to be a JVM cannot crash or hang us, or lead us out of its root."""
import ctypes
import os
import re
import shutil
import stat
import struct
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

from harness.tracer import tracer_path
from harness.waiting import DEADLINE_S

CPU_LIMIT_S, MEMORY_LIMIT_KB = 3, 200_000
LINK = "libjvm.debug"
GOT_TO_THE_LAYOUT = "laid out in a way that we cannot follow"
SECTION = struct.Struct("<IIQQQQIIQQ")
SHT_PROGBITS, SHT_NOTE = 1, 7


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A stripped impostor, beside the file that its debug link names."""
    folder = tmp_path_factory.mktemp("impostor")
    source = Path(__file__).with_name("impostor.c")
    for command in (["cc", "-shared", "-fPIC", "-Wl,--build-id=none", source, "-o", LINK],
                    ["objcopy", "--strip-all", f"--add-gnu-debuglink={LINK}", LINK, "libjvm.so"]):
        subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.fixture
def libjvm(built, tmp_path):
    return Path(shutil.copy(built / "libjvm.so", tmp_path))


@pytest.fixture
def start(start_cat, libjvm):
    """Starts a `cat` that has loaded the impostor, and is named after it."""
    return partial(start_cat, libjvm, name=libjvm)


def run_frugally(*arguments):
    """The status and the output, on one line. A child of our own would inherit our peak of memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        tracer = subprocess.run(["time", "-q", "-f", "%U %S %M", "-o", usage.name, "timeout", "-sKILL", str(DEADLINE_S),
                                 tracer_path(), *map(str, arguments)],
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        user_s, system_s, peak_kb = map(float, usage.read().split())
    assert user_s + system_s < CPU_LIMIT_S and peak_kb < MEMORY_LIMIT_KB
    return tracer.returncode, " ".join(tracer.stdout.split())


def assert_turned_away(impostor, cause=GOT_TO_THE_LAYOUT):
    for arguments, expected_status in [(["-p", impostor.pid, "-d", "1s"], 1), (["doctor", "-p", impostor.pid], 1),
                                       (["list", "--match", f"^{re.escape(str(impostor.args[0]))}$"], 0)]:
        status, output = run_frugally(*arguments)
        assert status == expected_status and re.search(rf"\b{impostor.pid}\b.*{cause}", output), output
    assert impostor.poll() is None


@pytest.mark.parametrize("fault", ["cyclic", "huge", "garbage", "wild"])
def test_bad_vmstructs(start, fault):
    assert_turned_away(start(IMPOSTOR=fault), "no VMStructs" if fault == "wild" else GOT_TO_THE_LAYOUT)


@pytest.mark.parametrize("victim", ["notes", "section names", "debug link"])
def test_huge_sections_in_a_sparse_library(start, libjvm, victim):
    image = bytearray(libjvm.read_bytes())
    [table_at], (count, names_at) = struct.unpack_from("<Q", image, 0x28), struct.unpack_from("<HH", image, 0x3c)
    sections = [list(SECTION.unpack_from(image, table_at + i * SECTION.size)) for i in range(count)]
    huge = 256 << 20
    if victim == "notes":
        sections += [[0, SHT_NOTE, 0, 0, 1 << 20, huge // 64, 0, 0, 4, 0]] * 64
    else:
        link = next(section for section in reversed(sections) if section[1] == SHT_PROGBITS)
        (link if victim == "debug link" else sections[names_at])[5] = huge
    struct.pack_into("<H", image, 0x3c, len(sections))
    libjvm.write_bytes(image[:table_at] + b"".join(SECTION.pack(*section) for section in sections))
    os.truncate(libjvm, 2 * huge)
    assert_turned_away(start())


@pytest.fixture
def watch(running):
    """Gives a function that tells whether anything in a folder has since been opened, made or changed."""
    def watch(folder):
        libc, in_all_events = ctypes.CDLL(None), 0xfff
        events = running.enter_context(open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0))
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), in_all_events) >= 0
        return lambda: bool(events.read(1 << 16))

    return watch


def link_folder_out(path, bait):
    path.parent.rmdir()
    path.parent.symlink_to(bait.parent)


TRAPS = {
    "absolute link": lambda path, bait: path.symlink_to(bait),
    "climbing link": lambda path, bait: path.symlink_to("../" * 40 + str(bait)),
    "linked folder": link_folder_out,
    "link to itself": lambda path, _: path.symlink_to(path.name),
    "FIFO": lambda path, _: os.mkfifo(path),
    "endless device": lambda path, _: os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev),
}


def inside(root, path):
    place = root / Path(path).relative_to("/")
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


@pytest.mark.parametrize("trap", TRAPS)
def test_traps_in_a_containers_root(start, watch, built, libjvm, tmp_path, trap):
    root, outside = tmp_path / "root", tmp_path / "outside"
    outside.mkdir()
    root.mkdir()
    bait = Path(shutil.copy(built / LINK, outside))
    (tmp_path / LINK).symlink_to(bait)  # where the debug link leads if the root is forgotten
    impostor = start(IMPOSTOR_ROOT=root)
    for path in (tmp_path / ".debug" / LINK, f"/usr/lib/debug/{tmp_path}/{LINK}",
                 f"/tmp/hsperfdata_root/{impostor.pid}"):
        TRAPS[trap](inside(root, path), bait)
    libjvm.unlink()
    if trap != "linked folder":
        for path in libjvm, inside(root, libjvm), inside(root, tmp_path / LINK):
            TRAPS[trap](path, bait)
    was_touched = watch(outside)

    assert_turned_away(impostor)
    assert not was_touched()


def test_an_absolute_link_is_followed_within_the_root(start, watch, built, tmp_path):
    """So the traps above do lie in our way, and a touch would be noticed."""
    root = tmp_path / "root"
    symbols = Path(shutil.copy(built / LINK, inside(root, f"/symbols/{LINK}")))
    inside(root, tmp_path / ".debug" / LINK).symlink_to(f"/symbols/{LINK}")
    impostor = start(IMPOSTOR_ROOT=root)
    was_touched = watch(symbols.parent)

    assert_turned_away(impostor)
    assert was_touched()
