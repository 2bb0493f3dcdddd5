"""The only way from a test to ../shared, which holds third parties' files and is outside the repository."""

import pytest

from tools.sandbox.processes import ROOT


def shared(path):
    """The file or folder at `path` there. Skips the test if it is absent."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"{found} is absent")
    return found
