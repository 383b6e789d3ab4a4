"""What a process holds in memory and in the kernel. Other tracers may be running, so BPF objects go by their ids."""
import ctypes
import os
import re
from pathlib import Path

LIBBPF = ctypes.CDLL("libbpf.so.1")
ARRAY_OF_MAPS = "12"


def _fields(path):
    return dict(re.findall(r"^(\w+):\s*(.*)$", path.read_text(errors="replace"), re.M))


def status(pid):
    return _fields(Path(f"/proc/{pid}/status"))


def status_bytes(pid, field):
    return 1024 * int(status(pid)[field].removesuffix(" kB"))


def resident_bytes_without_maps(pid):
    """Leaves out the BPF maps that it has mapped, which locked_bytes() counts."""
    areas = re.findall(r"^[0-9a-f]+-(.*)\n(?:.*\n)*?Rss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.M)
    return 1024 * sum(int(kb) for heading, kb in areas if "bpf-map" not in heading)


def descriptors(pid):
    """The fields of each open descriptor's fdinfo."""
    found = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            found.append(_fields(path))
        except (FileNotFoundError, ProcessLookupError):  # closed meanwhile
            continue
    return found


def map_bytes(pid):
    """Without the chunks of the table of objects, which have no descriptor. They are mapped, so they are resident."""
    return sum({info["map_id"]: int(info["memlock"]) for info in descriptors(pid) if "map_type" in info}.values())


def _inner_maps(info):
    outer, inner, found = LIBBPF.bpf_map_get_fd_by_id(int(info["map_id"])), ctypes.c_uint32(), []
    if outer >= 0:
        for key in range(int(info["max_entries"])):
            if LIBBPF.bpf_map_lookup_elem(outer, ctypes.byref(ctypes.c_uint32(key)), ctypes.byref(inner)) == 0:
                found.append(inner.value)
        os.close(outer)
    return found


def bpf_objects(pid):
    """A set of (kind, id)."""
    found = set()
    for info in descriptors(pid):
        found |= {(kind, int(info[f"{kind}_id"])) for kind in ("prog", "map", "link", "btf") if f"{kind}_id" in info}
        if info.get("map_type") == ARRAY_OF_MAPS:
            found |= {("map", inner) for inner in _inner_maps(info)}
    return found


def locked_bytes(objects):
    """The kernel's memory for the maps and programs among bpf_objects()."""
    total = 0
    for kind, number in objects:
        if kind in ("map", "prog") and (descriptor := getattr(LIBBPF, f"bpf_{kind}_get_fd_by_id")(number)) >= 0:
            total += int(_fields(Path(f"/proc/self/fdinfo/{descriptor}"))["memlock"])
            os.close(descriptor)
    return total


def still_loaded(objects):
    def exists(kind, number):
        following = ctypes.c_uint32()
        getattr(LIBBPF, f"bpf_{kind}_get_next_id")(number - 1, ctypes.byref(following))
        return following.value == number

    return {known for known in objects if exists(*known)}


def mappings(pid):
    """(start, size, permissions, path) of each. Anonymous memory has an empty path."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, permissions, _, _, _, *path = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in addresses.split("-"))
        yield start, end - start, permissions, "".join(path)


def code_of(jvm):
    """{path: the machine code in the JVM's memory} of each of its libraries."""
    return {path: jvm.read_memory(start, size) for start, size, permissions, path in mappings(jvm.pid)
            if "x" in permissions and path.startswith("/")}
