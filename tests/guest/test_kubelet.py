"""A real kubelet and containerd run the DaemonSet's pod beside a leaking one. There is no API server, so both are
static pods. A kubelet rewrites its host's settings, which is why this runs only in the guest."""
import hashlib
import io
import json
import os
import subprocess
import tarfile
import time
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml

from harness.agent import series_in
from harness.jdk import CACHE
from harness.jvm import workload_classes
from harness.waiting import wait_until

DAEMON_SET = Path(__file__).parents[2] / "deploy/kubernetes/daemonset.yaml"
CONTAINERD = CACHE / "containerd/usr"
SOCKET = "/run/containerd/containerd.sock"
BUSYBOX_IMAGE = "localhost/busybox:1"
NODE = "node-1"
ADDRESSES = Path("/var/lib/cni/networks/pods")  # a file for each address in use
HEAP = "-XX:+UseSerialGC -Xms192m -Xmx192m -Xmn4m -XX:MaxTenuringThreshold=1 -XX:TieredStopAtLevel=1"


def pack(files, links=None):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            tar.addfile(member, io.BytesIO(content))
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return archive.getvalue()


def busybox_image():
    """Holds each pod's namespaces, and runs Java once /usr and a JDK are mounted in it."""
    layer = pack({"busybox": Path("/bin/busybox").read_bytes()}, {"lib": "usr/lib", "lib64": "usr/lib64"})
    config = {"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/busybox", "sleep", "1d"]},
              "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]}}
    manifest = [{"Config": "config.json", "RepoTags": [BUSYBOX_IMAGE], "Layers": ["layer.tar"]}]
    return pack({"layer.tar": layer, "config.json": json.dumps(config).encode(),
                 "manifest.json": json.dumps(manifest).encode()})


def pod(namespace, name, spec):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
                       "spec": spec})


def agent_pod():
    spec = yaml.safe_load(DAEMON_SET.read_text())["spec"]["template"]["spec"]
    spec["containers"][0]["args"].append(r"--match=workloads\.Driver")
    return pod("jleakbpf", "jleakbpf", spec)


def jvm_pod(jdk, commands):
    folders = ["/usr", str(CACHE), str(jdk.home), str(workload_classes())]
    mounts = {**{folder: folder for folder in folders}, "/commands": str(commands)}
    java = f"exec {jdk.java} {HEAP} -cp {workload_classes()} workloads.Driver <>/commands"
    return pod("shop", "leaky", {
        "securityContext": {"runAsUser": 65534},
        "containers": [{"name": "app", "image": BUSYBOX_IMAGE, "command": ["/busybox", "sh", "-c", java],
                        "volumeMounts": [{"name": f"v{i}", "mountPath": inner} for i, inner in enumerate(mounts)]}],
        "volumes": [{"name": f"v{i}", "hostPath": {"path": outer}} for i, outer in enumerate(mounts.values())]})


@pytest.fixture
def serve(running, tmp_path):
    assert os.environ.get("JLEAKBPF_GUEST"), "a kubelet would change this machine: run `make kubelet-test`"

    def start(name, *command):
        with (tmp_path / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log,
                                       env={"PATH": f"{CONTAINERD}/bin:{os.environ['PATH']}"})
        running.callback(process.kill)

    yield start
    for log in *tmp_path.glob("*.log"), *Path("/var/log/containers").glob("*"):  # pytest shows this on a failure
        print(f"--- {log.name}\n{log.read_text()[-4000:]}")


@pytest.fixture
def containerd(serve, tmp_path):
    (tmp_path / "cni").mkdir()
    (tmp_path / "cni/pods.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [
        {"type": "ptp", "ipam": {"type": "host-local", "subnet": "192.0.2.0/24"}}]}))
    (tmp_path / "containerd.toml").write_text(f"""
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{BUSYBOX_IMAGE}"
        cni = {{ bin_dir = "{CONTAINERD}/lib/cni", conf_dir = "{tmp_path}/cni" }}
    """)
    serve("containerd", "containerd", "--config", tmp_path / "containerd.toml")
    wait_until(Path(SOCKET).exists, "containerd listens")
    for image in busybox_image(), Path(os.environ["JLEAKBPF_IMAGE"]).read_bytes():
        subprocess.run([CONTAINERD / "bin/ctr", "--namespace", "k8s.io", "images", "import", "-"], input=image,
                       check=True)


@pytest.fixture
def static_pods(serve, containerd, tmp_path):
    folder = tmp_path / "pods"
    folder.mkdir()
    (tmp_path / "kubelet.json").write_text(json.dumps({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "staticPodPath": str(folder), "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "enableServer": False, "authentication": {"webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"}, "resolvConf": "", "makeIPTablesUtilChains": False,
        "localStorageCapacityIsolation": False}))  # the guest has no disk
    serve("kubelet", CACHE / "kubelet/bin/kubelet", "--config", tmp_path / "kubelet.json", "--hostname-override", NODE)
    return folder


def start_pod(static_pods, name, manifest):
    (static_pods.parent / name).write_text(manifest)
    (static_pods.parent / name).rename(static_pods / name)


def scrape(address, metric):
    """The labels of each series."""
    time.sleep(1)  # the pods need the CPU
    try:
        with urlopen(f"http://{address}:9464/metrics", timeout=30) as response:
            text = response.read().decode()
    except OSError:
        return []
    return [labels for labels, _ in series_in(text, metric)]


@pytest.mark.parametrize("version", [21])
def test_the_leak_is_labelled_with_its_pod(static_pods, jdk, tmp_path):
    start_pod(static_pods, "agent.json", agent_pod())
    [agent] = wait_until(lambda: time.sleep(1) or [path.name for path in ADDRESSES.glob("192.*")],
                         "the agent's pod has an address")
    commands = tmp_path / "commands"
    os.mkfifo(commands)
    commands.chmod(0o666)
    start_pod(static_pods, "jvm.json", jvm_pod(jdk, commands))
    wait_until(lambda: scrape(agent, "jvm_info"), "the agent traces the JVM")
    commands.write_text("Service.start Leaks keyWithoutEquals 0\nService.serve 30000 3000\n")

    leaks = wait_until(lambda: [site for site in scrape(agent, "site_verdict")
                                if site["verdict"] == "leak" and "workloads.Leaks" in site["site"]],
                       "the agent finds the leak")
    print(leaks[0])
    # A static pod's name ends with its node's.
    assert {(site["node"], site["namespace"], site["pod"], site["container"], site["container_pid"])
            for site in leaks} == {(NODE, "shop", f"leaky-{NODE}", "app", "1")}
