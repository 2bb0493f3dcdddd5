import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tools.sandbox.demo.prometheus import Prometheus
from tools.sandbox.processes import ROOT, wait_for


def start_demo(output, *flags):
    # A shell's background job inherits an ignored SIGINT.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += f"import pathlib, tools.sandbox.demo.__main__ as demo; demo.main(pathlib.Path({str(output)!r}))"
    command = [sys.executable, "-u", "-c", code, *flags]
    return subprocess.Popen(command, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "trace.csv"),
        ("seconds,requests\n0,5\n1,many\n2,5\n", [], "many"),
        ("seconds,requests\n0,0\n1,0\n", [], "no requests"),
        ("seconds,requests\n0,500\n1,500\n", [], "try a scale of 0.05"),
        ("seconds,requests\n0,5\n1,5\n", ["--scale=-1"], "scale"),
    ],
)
def test_a_bad_trace_is_refused_before_anything_starts(tmp_path, content, flags, cause):
    trace = tmp_path / "trace.csv"
    if content:
        trace.write_text(content)

    with start_demo(tmp_path / "demo", f"--trace={trace}", *flags) as demo:
        _, errors = demo.communicate(timeout=120)

    assert demo.returncode == 1
    assert errors.startswith("demo: ")
    assert cause in errors
    assert not list((tmp_path / "demo").iterdir())


def test_prometheus_scrapes_the_demo_and_ctrl_c_leaves_nothing_running(tmp_path):
    with start_demo(tmp_path) as demo:
        try:
            announced = next((line for line in demo.stdout if line.startswith("Prometheus")), None)
            assert announced, demo.stderr.read()
            prometheus = Prometheus(announced.split()[-1])
            assert prometheus.url.startswith("http://127.")
            wait_for(
                "a scrape of the operator", lambda: prometheus.ask("query", query="up == 1").get("result")
            )
            threads = Path(f"/proc/{demo.pid}/task").iterdir()
            children = [pid for thread in threads for pid in (thread / "children").read_text().split()]
        finally:
            demo.send_signal(signal.SIGINT)
        _, errors = demo.communicate(timeout=120)

    assert demo.returncode == 130
    assert "Traceback" not in errors
    assert len(children) > 4  # The control plane's, and pods.
    assert [pid for pid in children if Path(f"/proc/{pid}").exists()] == []
