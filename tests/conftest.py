from concurrent.futures import Future

import pytest

from tools.sandbox.control_plane import ControlPlane

# These packages start first, so that the short ones fill the time beside them.
SLOWEST = ["faults", "pools", "e2e", "profiler", "llm", "cluster", "cli", "upgrade"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A package's tests share its cluster, so each package stays in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    rank = {name: place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    """A real API server with its controllers and no nodes."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


def pytest_pyfunc_call(pyfuncitem):
    """Where tests run side by side, a fixture gives each one's run. Its outcome is then the test's."""
    for given in pyfuncitem.funcargs.values():
        if isinstance(given, Future):
            given.result()
            return True
    return None
