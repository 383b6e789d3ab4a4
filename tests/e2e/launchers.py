"""Commands that run their arguments in private namespaces. Nothing that they mount is seen outside."""
import shlex
import subprocess

NOBODY = 65534


def _after(script, *unshare_options):
    unshare = ["unshare", "--mount", "--propagation", "private", *unshare_options]
    return [*unshare, "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def with_folder_replaced(folder, files):
    """The folder holds only `files`, a {name: text}."""
    writes = [f"mkdir -p $(dirname {folder}/{name}); echo {shlex.quote(text)} > {folder}/{name}"
              for name, text in files.items()]
    return _after("\n".join([f"mount -t tmpfs none {folder}", *writes]))


def with_folder_bound(inner, outer):
    """The file or folder `outer` is seen at `inner`."""
    return _after(shlex.join(["mount", "--bind", str(outer), str(inner)]))


def as_nobody():
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--pdeathsig", "keep"]


def in_container(mounts):
    """As nobody, with pid 1. `mounts` is a {new folder: existing folder}."""
    binds = [shlex.join(["mount", "--mkdir", "--bind", str(outer), str(inner)]) for inner, outer in mounts.items()]
    return _after("\n".join([*binds, "cd /"]), "--pid", "--kill-child", "--mount-proc") + as_nobody()


def alone():
    """It sees no other process."""
    return _after("", "--pid", "--kill-child", "--mount-proc")


def beside(pid):
    """It sees what that process does."""
    return ["nsenter", f"--target={pid}", "--pid", "--mount"]


def only_child(pid, name="."):
    return int(subprocess.check_output(["pgrep", "--parent", str(pid), name]))
