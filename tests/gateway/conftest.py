import pytest

from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.gateways import Stage


@pytest.fixture(scope="package")
def stage(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane, Stage(plane) as stage:
        yield stage
