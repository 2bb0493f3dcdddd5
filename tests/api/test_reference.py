from tools.resource_reference import page
from tools.sandbox.processes import ROOT


def test_the_resource_reference_is_current():
    assert (ROOT / "docs/resources.md").read_text() == page(), "run `make format`"
