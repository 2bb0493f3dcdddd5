"""These tests mostly wait, so they run side by side, each on a Service of its own, which is then deleted.

A module whose faults strike the whole cluster names a SANDBOX, in which tests run in turn. The names spread
those modules so that the sandboxes take about equally long.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.faults.cluster import open_cluster
from tests.faults.service import Service

AT_ONCE = 14


def run(test, cluster, name):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    with closing(Service(cluster.result(), name)) as service:
        test.function(service, **parameters)
    service.assert_gone()


@pytest.fixture(scope="package")
def runs(request, tmp_path_factory):
    lanes = {}
    for test in request.session.items:
        if test.path.parent == Path(__file__).parent:
            lanes.setdefault(getattr(test.module, "SANDBOX", "shared"), []).append(test)
    with ExitStack() as stack:
        futures = {}
        for lane, tests in lanes.items():
            threads = ThreadPoolExecutor(AT_ONCE if lane == "shared" else 1)
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            cluster = threads.submit(stack.enter_context, open_cluster(tmp_path_factory.mktemp(lane)))
            futures |= {test: threads.submit(run, test, cluster, f"s{n}") for n, test in enumerate(tests)}
        yield futures


@pytest.fixture
def service(request, runs):
    return runs[request.node]
