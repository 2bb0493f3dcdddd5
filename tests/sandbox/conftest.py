import sys
from pathlib import Path

import pytest

from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane


@pytest.fixture(scope="package")
def cloud(tmp_path_factory):
    images = {"echo": [sys.executable, str(Path(__file__).with_name("echo.py"))]}
    with ControlPlane(tmp_path_factory.mktemp("sandbox")) as plane, Cloud(plane, images) as cloud:
        yield cloud
