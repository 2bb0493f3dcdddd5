"""A sandbox with Spillway installed by its chart, and a proxy before its API server."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.faults.proxy import Proxy
from tools.sandbox.api import ApiError
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.install import SPILLWAY_IMAGE, install_spillway
from tools.sandbox.processes import SPILLWAY

LEASE = "/apis/coordination.k8s.io/v1/namespaces/spillway-system/leases/spillway-operator"
IMAGES = SPILLWAY_IMAGE | {
    "spillway:next": [str(SPILLWAY)],
    "model": [sys.executable, "-IS", str(Path(__file__).with_name("model.py"))],
}


class Write(NamedTuple):
    pod: str
    path: str
    succeeded: bool


class Cluster:
    def __init__(self, cloud, install=install_spillway):
        self.cloud = cloud
        self.plane = cloud.plane
        self.proxy = Proxy(cloud)
        self.moods = self.plane.directory / "moods"
        self.moods.mkdir()
        install(self.plane)
        self.services = cloud.mirror("/apis/spillway.dev/v1alpha1/inferenceservices")

    def get(self, path):
        """The object, or an empty one if there is none."""
        try:
            return self.cloud.call(self.cloud.api.get(path))
        except ApiError as error:
            if error.status != 404:
                raise
            return {}

    def put(self, path, api_version, kind, **fields):
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": path.rpartition("/")[2]}}
        return self.cloud.call(self.cloud.api.apply(path, manifest | fields))

    def patch(self, path, changes):
        self.cloud.call(self.cloud.api.patch(path, changes))

    def delete(self, path, options=None):
        self.cloud.call(self.cloud.api.delete(path, options))

    def leader(self):
        """The name of the operator's pod that holds the Lease."""
        return self.cloud.wait_for("a leader", lambda: self.get(LEASE).get("spec", {}).get("holderIdentity"))

    def story(self, pod, kind):
        return [entry for entry in self.cloud.journal.entries(kind) if entry.subject == pod]

    def signal(self, pod, number):
        """Signals the process that the sandbox's kubelet is running for the pod of that name."""
        starts = self.story(pod, "ContainerStarted")
        if len(starts) > len(self.story(pod, "ContainerExited")):
            with suppress(ProcessLookupError):
                os.kill(starts[-1].detail["pid"], number)

    def writes(self):
        """All that Spillway has tried, as the API server recorded them."""
        return [
            Write(
                event["user"]["extra"]["authentication.kubernetes.io/pod-name"][0],
                event["requestURI"],
                event["responseStatus"]["code"] < 300,
            )
            for event in self.plane.writes()
        ]

    def log(self, pod):
        return (self.plane.logs / f"pod-{pod}.log").read_text()


@contextmanager
def open_cluster(directory):
    with ControlPlane(directory) as plane, Cloud(plane, IMAGES) as cloud:
        yield Cluster(cloud)
