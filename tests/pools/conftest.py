"""The operator against each kind of node pool, with replicas that only answer probes."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.pools.pool import Pool
from tests.shared import shared
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.install import SPILLWAY_IMAGE, install_spillway
from tools.sandbox.processes import ROOT

HERE = Path(__file__).parent
IMAGES = SPILLWAY_IMAGE | {"echo": [sys.executable, str(ROOT / "tests" / "sandbox" / "echo.py")]}


@pytest.fixture(scope="package")
def cloud(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("pools")) as plane, Cloud(plane, IMAGES) as cloud:
        plane.kubectl("apply", "-f", HERE / "targets.yaml")
        with suppress(pytest.skip.Exception):  # Only the tests that ask for these need them.
            crds = shared("upstream/crds")
            for real in (*crds.glob("cluster.x-k8s.io_*.yaml"), *crds.glob("karpenter.sh_*.yaml")):
                plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", real)
        install_spillway(
            plane, "--set=replicas=1,scaleTargets[0].apiGroup=test.example,scaleTargets[0].resource=fleets"
        )
        yield cloud


@pytest.fixture(scope="package")
def runs(request, cloud):
    """These tests mostly wait, so all that are selected run at once, each on a pool of its own."""
    tests = [item for item in request.session.items if item.path.parent == HERE]
    threads = ThreadPoolExecutor(len(tests))
    yield {test: threads.submit(test.function, Pool(cloud, f"pool{n}")) for n, test in enumerate(tests)}
    threads.shutdown(wait=False)


@pytest.fixture
def pool(request, runs):
    return runs[request.node]
