"""Debian's Tomcat 10 as a workload, under load from a second JVM. tests/workloads/servers is the other end."""
import os

from harness.jvm import workload_classes

SMALL_CLIENT = "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"


def server_classes():
    return f"{workload_classes()}:{os.environ['JLEAKBPF_SERVERS']}"


class Tomcat:
    def __init__(self, start_jvm, *flags, jvm=None, **connector_attributes):
        """start_jvm(*flags, **options) returns a Jvm, and sees to its end."""
        self._start_jvm = start_jvm
        self.jvm = jvm or start_jvm(*flags, classes=server_classes(), log_gc=True)
        for attribute, value in connector_attributes.items():
            self.jvm.call("WebServer.configure", attribute, value)
        self.port = self.jvm.call("WebServer.start")

    def load(self, path, clients=4, pause_ms=5):
        """Starts requesting the path. Returns the clients' Jvm, whose Load.answered counts the responses."""
        jvm = self._start_jvm(*SMALL_CLIENT)
        jvm.call("Load.start", self.port, path, clients, pause_ms)
        return jvm
