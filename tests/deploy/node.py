"""Does a kubelet's part with runc: runs the DaemonSet's container as its manifest says, and JVMs in other pods."""
import json
import os
import secrets
import shlex
import subprocess
import tarfile
from pathlib import Path

import yaml

from harness.agent import Agent, new_tag
from harness.jdk import installed_jdk
from harness.jvm import Jvm, workload_classes

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
TEMPLATE = yaml.safe_load((DEPLOY / "kubernetes/daemonset.yaml").read_text())["spec"]["template"]
POD = TEMPLATE["spec"]
[CONTAINER] = POD["containers"]
CAPABILITIES = CONTAINER["securityContext"]["capabilities"]["add"]
NODE_NAME = "node-1"
NOBODY = 65534
DEFAULT_SECCOMP = Path("/usr/share/containers/seccomp.json")  # CRI-O's and Podman's; buildah brings it
MASKED_PATHS = ["/proc/kcore", "/proc/keys", "/proc/timer_list", "/proc/acpi", "/sys/firmware"]
STANDARD_MOUNTS = [
    {"destination": "/proc", "type": "proc", "source": "proc"},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
]


def bind(outer, inner, read_only=True):
    return {"source": str(outer), "destination": str(inner), "options": ["rbind", "ro" if read_only else "rw"]}


def unpack_image(root):
    """Returns the image's configuration."""
    with tarfile.open(os.environ["JLEAKBPF_IMAGE"]) as archive:
        def blob(descriptor):
            return archive.extractfile("blobs/" + descriptor["digest"].replace(":", "/"))

        manifest = json.load(blob(json.load(archive.extractfile("index.json"))["manifests"][0]))
        for layer in manifest["layers"]:
            tarfile.open(fileobj=blob(layer)).extractall(root)
        return json.load(blob(manifest["config"]))["config"]


def default_seccomp(capabilities):
    """What RuntimeDefault allows a container that has these capabilities, and how it refuses the rest."""
    def applies(rule):
        needs, bars = rule.get("includes", {}), rule.get("excludes", {})
        return ("amd64" in needs.get("arches", ["amd64"])
                and {*needs.get("caps", [])} <= {*capabilities} and not {*bars.get("caps", [])} & {*capabilities})

    profile = json.loads(DEFAULT_SECCOMP.read_text())
    return {**profile, "syscalls": list(filter(applies, profile["syscalls"]))}


class Container:
    def __init__(self, folder):
        self.id = secrets.token_hex(32)
        self.bundle = folder / self.id
        self.root = self.bundle / "rootfs"
        self.root.mkdir(parents=True)
        self._runc = ["runc", "--root", str(folder / "runc")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(self.runc("delete", "--force"), capture_output=True)

    def runc(self, *arguments):
        return [*self._runc, *map(str, arguments), self.id]

    def configure(self, process, namespaces, mounts, read_only=True, **linux):
        (self.bundle / "config.json").write_text(json.dumps({
            "ociVersion": "1.0.2", "root": {"path": "rootfs", "readonly": read_only},
            "process": {"cwd": "/", **process}, "mounts": STANDARD_MOUNTS + mounts,
            "linux": {"cgroupsPath": f"cri-containerd-{self.id}.scope", "maskedPaths": MASKED_PATHS,
                      "namespaces": [{"type": kind} for kind in ["mount", "ipc", "uts", "cgroup", *namespaces]],
                      **linux}}))


class Node:
    """Host paths are kept below `folder`."""

    def __init__(self, folder, running):
        self._folder, self._running, self._tag = folder, running, new_tag()

    def host_path(self, path):
        folder = self._folder / "host" / path.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _start_pod(self, namespace, pod, name):
        """As nobody, with no capabilities, in namespaces of its own. The JDK is this machine's."""
        container = self._running.enter_context(Container(self._folder))
        folders = {"/usr", "/lib", "/lib64", "/etc", str(installed_jdk().home)}
        container.configure({"args": ["/usr/bin/sleep", "infinity"], "user": {"uid": NOBODY, "gid": NOBODY}},
                            ["pid", "network"],
                            [*(bind(folder, folder) for folder in sorted(folders)), bind(workload_classes(), "/app")])
        (self.host_path("/var/log/containers") / f"{pod}_{namespace}_{name}-{container.id}.log").symlink_to(
            f"/var/log/pods/{namespace}_{pod}/{name}/0.log")
        subprocess.run(container.runc("run", "--detach", "--bundle", container.bundle), check=True,
                       stdin=subprocess.DEVNULL)
        return container

    def start_impostor(self, namespace, pod, name):
        """A shell that has loaded an empty libjvm.so, and so cannot be traced."""
        container = self._start_pod(namespace, pod, name)
        subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", container.root / "libjvm.so"], check=True)
        command = [*container.runc("exec", "--env", "LD_PRELOAD=/libjvm.so"), "/usr/bin/sh", "-c", "read _", self._tag]
        self._running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))

    def start_jvm(self, namespace, pod, name, *flags, launcher=()):
        container = self._start_pod(namespace, pod, name)
        pid_file = container.bundle / "jvm.pid"
        jvm = self._running.enter_context(Jvm(installed_jdk(), [self._tag, *flags], container.bundle, classes="/app",
                                              launcher=[*container.runc("exec", "--pid-file", pid_file), *launcher]))
        jvm.pid = int(pid_file.read_text())
        return jvm

    def start_agent(self):
        """It shares this machine's network, so it is kept to loopback, and to the JVMs of this node."""
        container = self._daemon([*CONTAINER["args"], "--listen=127.0.0.1:0", f"--match={self._tag}"], CAPABILITIES)
        in_place_of_the_binary = ["sh", "-c", "exec " + shlex.join(container.runc("run", "--bundle", container.bundle))]
        return self._running.enter_context(Agent([], self._tag, container.bundle, in_place_of_the_binary))

    def run_image(self, arguments, capabilities):
        container = self._daemon(list(map(str, arguments)), capabilities)
        return subprocess.run(container.runc("run", "--bundle", container.bundle), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True)

    def _daemon(self, arguments, capabilities):
        container = self._running.enter_context(Container(self._folder))
        image = unpack_image(container.root)
        security = CONTAINER["securityContext"]
        assert security["capabilities"]["drop"] == ["ALL"] and not security.get("privileged")
        assert security["seccompProfile"] == {"type": "RuntimeDefault"}

        granted = [f"CAP_{name}" for name in capabilities]
        fields = {"spec.nodeName": NODE_NAME}
        paths = {volume["name"]: self.host_path(volume["hostPath"]["path"]) for volume in POD["volumes"]}
        container.configure(
            {"args": image["Entrypoint"] + arguments, "user": {"uid": security["runAsUser"], "gid": 0},
             "env": [f"{each['name']}={fields[each['valueFrom']['fieldRef']['fieldPath']]}"
                     for each in CONTAINER["env"]],
             "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], granted)},
            [] if POD["hostPID"] else ["pid"],
            [bind(paths[each["name"]], each["mountPath"], each.get("readOnly")) for each in CONTAINER["volumeMounts"]],
            read_only=security["readOnlyRootFilesystem"], seccomp=default_seccomp(granted),
            resources={"memory": {"limit": int(CONTAINER["resources"]["limits"]["memory"].removesuffix("Gi")) << 30}})
        return container
