"""The JNI library of workloads.Natives, and a JDK that runs on musl."""
import shutil
import subprocess
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "e2e"
MUSL = Path("/lib/ld-musl-x86_64.so.1")


def _build(source, library, compiler):
    subprocess.run([compiler, "-shared", "-fPIC", "-fno-builtin", SOURCES / source, "-o", library], check=True)
    return library


def load_natives(jvm, folder, compiler="cc"):
    jvm.call("Natives.load", _build("blocks.c", folder / "libblocks.so", compiler))


def on_musl(jdk_8, folder, library_name):
    """No package has a JDK built for musl, but musl's loader runs one that was built for glibc."""
    jdk = jdk_8.with_private_libjvm(folder / "jdk")
    names = _build("glibc_names.c", folder / "ld-linux-x86-64.so.2", "musl-gcc")  # libjvm asks for this file too
    for change in (["--set-interpreter", shutil.copy(MUSL, folder / library_name)],
                   ["--add-rpath", f"{folder}:{jdk.libjvm.parent}"], ["--add-needed", names.name]):
        subprocess.run(["patchelf", *change, jdk.java], check=True)
    return jdk
