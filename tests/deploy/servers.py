"""Real servers on loopback. scripts/install-servers fetches them."""
import json
import secrets
import socket
import subprocess
import time
import urllib.parse
import urllib.request

import yaml

from harness.jdk import CACHE
from harness.needs import leave_out
from harness.process import Process
from harness.waiting import DEADLINE_S
from node import DEPLOY

NAMESPACE = "--namespace=jleakbpf"
STRICTLY = ["--validate=strict", "--warnings-as-errors"]


def program(name):
    path = CACHE / "servers/bin" / name
    if not path.exists():
        leave_out(f"{name} is missing: install micromamba, which fetches it")
    return path


def promtool(*arguments, **options):
    result = subprocess.run([program("promtool"), *arguments], capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


def helm(home, *arguments):
    """Returns what it prints."""
    result = subprocess.run([program("helm"), *arguments], capture_output=True, text=True, timeout=DEADLINE_S,
                            env={"HOME": str(home)})
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Server(Process):
    def __init__(self, name, arguments, folder):
        logs = folder / f"{name}-logs"
        logs.mkdir()
        super().__init__([program(name), *arguments], logs, cwd=folder)

    def wait_until(self, condition, what):
        """Less often, as each try is a request."""
        return super().wait_until(lambda: condition() or time.sleep(0.3), what)


class Prometheus(Server):
    """Has our alerts, with their waits cut to two seconds, and our scrape job: of a cluster, or else of one port."""

    def __init__(self, folder, cluster=None, port=None):
        rules = yaml.safe_load((DEPLOY / "prometheus/alerts.yaml").read_text())
        for rule in rules["groups"][0]["rules"]:
            rule["for"] = "2s"
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())
        [job] = config["scrape_configs"]
        if cluster:
            job["kubernetes_sd_configs"][0].update(api_server=cluster.url, authorization={"credentials": cluster.token},
                                                   tls_config={"ca_file": cluster.certificate})
        else:
            del job["kubernetes_sd_configs"], job["relabel_configs"]
            job["static_configs"] = [{"targets": [f"127.0.0.1:{port}"], "labels": {"pod": "the-agents-own"}}]
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (folder / "alerts.yaml").write_text(yaml.dump(rules))
        (folder / "prometheus.yaml").write_text(yaml.dump(config))

        self._address = f"127.0.0.1:{free_port()}"
        super().__init__("prometheus", ["--config.file=prometheus.yaml", "--storage.tsdb.path=data",
                                        f"--web.listen-address={self._address}"], folder)
        self.wait_until(self._answers, "Prometheus answers")

    def get(self, route, **parameters):
        url = f"http://{self._address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=DEADLINE_S) as answer:
            return json.load(answer)["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]

    def _answers(self):
        try:
            return self.query("vector(1)")
        except OSError:
            return False


class ControlPlane:
    """kube-apiserver and etcd. With no controller or kubelet, nothing that they accept is ever run."""

    def __init__(self, folder, running):
        port = free_port()
        self._folder, self.token = folder, secrets.token_hex()
        self.url, self.certificate = f"https://127.0.0.1:{port}", f"{folder}/certs/apiserver.crt"
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        running.enter_context(Server("etcd", [
            "--data-dir=etcd", "--unsafe-no-fsync", f"--listen-client-urls={clients}", f"--listen-peer-urls={peers}",
            f"--advertise-client-urls={clients}", f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}"], folder))

        (folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True)
        server = running.enter_context(Server("kube-apiserver", [
            f"--etcd-servers={clients}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            f"--secure-port={port}", "--endpoint-reconciler-type=none", "--cert-dir=certs",
            "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=https://localhost", "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key"], folder))
        server.wait_until(lambda: self.kubectl("get", "--raw=/readyz").returncode == 0, "kube-apiserver is ready")

    def kubectl(self, *arguments, **options):
        command = [program("kubectl"), f"--server={self.url}", f"--token={self.token}",
                   f"--certificate-authority={self.certificate}", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S,
                              env={"HOME": str(self._folder)}, **options)

    def helm(self, *arguments):
        return helm(self._folder, f"--kube-apiserver={self.url}", f"--kube-token={self.token}",
                    f"--kube-ca-file={self.certificate}", *arguments)

    def add_agent_pod(self, port):
        """Makes a pod named `agent` from the DaemonSet, and gives it this port of 127.0.0.1."""
        daemonset = self.kubectl("get", "daemonset/jleakbpf", NAMESPACE, "--output=json", check=True).stdout
        pod = {"apiVersion": "v1", "kind": "Pod", **json.loads(daemonset)["spec"]["template"]}
        pod["metadata"]["name"] = "agent"
        pod["spec"]["containers"][0]["ports"][0]["containerPort"] = port
        self.kubectl("create", "serviceaccount", "default", NAMESPACE, check=True)
        result = self.kubectl("create", NAMESPACE, "--filename=-", *STRICTLY, input=json.dumps(pod))
        assert result.returncode == 0, result.stderr
        self.kubectl("patch", "pod/agent", NAMESPACE, "--subresource=status",
                     '--patch={"status": {"podIP": "127.0.0.1"}}', check=True)
