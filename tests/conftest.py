from concurrent.futures import Future

import pytest

from tools.sandbox.control_plane import ControlPlane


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
