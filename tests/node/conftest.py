"""The packaged image and chart on two real nodes. The tests run in order, on one service."""

import asyncio
import json
import re
import subprocess
import tarfile
import threading
from contextlib import contextmanager

import pytest

from tests.faults.load import Load
from tools.node.cluster import real_cluster
from tools.node.images import make_images
from tools.sandbox.objects import condition, is_serving
from tools.sandbox.processes import ROOT, program, wait_for

DIST = ROOT / "dist"
NODES = ["node-a", "node-b"]
PATIENCE = 480  # Seconds, for any one thing. Emulation is slow.


def blocks_of(page, language):
    """The page's code blocks in that language."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


class User:
    """Someone with the tarball's programs, a folder to work in, and the cluster."""

    def __init__(self, plane, folder):
        self.plane = plane
        self.folder = folder
        (tarball,) = DIST.glob("*-linux-amd64.tar.gz")
        with tarfile.open(tarball) as tar:
            tar.extractall(folder, filter="data")
        (folder / "dist").symlink_to(DIST)
        path = f"{next(folder.glob('spillway-*/bin'))}:{program('')}:/usr/bin:/bin"
        self._environment = plane.environment() | {"PATH": path}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def run(self, script, stdin=subprocess.DEVNULL):
        command = ["bash", "-euo", "pipefail", "-c", script]
        ran = subprocess.run(
            command, cwd=self.folder, env=self._environment, stdin=stdin, capture_output=True, text=True
        )
        assert ran.returncode == 0, f"{script}\n{ran.stdout}\n{ran.stderr}"
        return ran.stdout

    def get(self, *what):
        return json.loads(self.plane.kubectl("get", *what, "-ojson").stdout)

    def edit(self, spec):
        self.plane.kubectl("patch", "sws/embed", "--type=merge", "-p", json.dumps({"spec": spec}))

    def pods(self, role):
        found = self.get("pods", f"-lspillway.dev/role={role}")["items"]
        return {pod["metadata"]["name"]: pod for pod in found}

    def settle(self, replicas, without=()):
        """Returns the replicas, once that many run with two gateways, and none of `without` does."""

        def settled():
            service, found, gateways = self.get("sws/embed"), self.pods("replica"), self.pods("gateway")
            done = condition(service, "RolledOut")
            is_current = (
                done["status"] == "True" and done["observedGeneration"] == service["metadata"]["generation"]
            )
            pods = found | gateways
            are_up = (len(found), len(gateways)) == (replicas, 2) and all(map(is_serving, pods.values()))
            return is_current and are_up and not pods.keys() & set(without) and found

        return self.wait_for(f"{replicas} replicas", settled)

    def url(self, path="/v2/models/embed/infer"):
        return f"http://{self.get('service/embed')['spec']['clusterIP']}{path}"

    @contextmanager
    def loading(self, **headers):
        """Sends eight requests a second through kube-proxy, half on kept connections. None may fail."""
        url = self.url()
        loads = [Load(self, lambda: url, 4, headers=headers | more) for more in ({}, {"Connection": "close"})]
        try:
            loads[0].wait_for("answers before")
            yield
            loads[0].wait_for("answers after")
        finally:
            for load in loads:
                load.stop()
            failures = [failure for load in loads for failure in load.failures()]
            print(f"{len(failures)} of {sum(len(load.replies) for load in loads)} requests failed")
        assert failures == []

    def call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def wait_for(self, what, look, timeout=PATIENCE):
        return wait_for(f"{what} (logs are in {self.plane.logs})", look, timeout, interval=2)


@pytest.fixture(scope="package")
def user(tmp_path_factory):
    images = make_images(DIST, tmp_path_factory.mktemp("images"))
    with real_cluster(tmp_path_factory.mktemp("cluster"), NODES, images) as plane:
        yield User(plane, tmp_path_factory.mktemp("user"))
        everything = plane.kubectl("get", "sws,capacitypools,pods,events", "-A", "-oyaml", check=False)
        (plane.logs / "objects.yaml").write_text(everything.stdout)
