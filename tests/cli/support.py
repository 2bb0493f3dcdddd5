"""Runs the real binary as a user would."""

import json
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
SPILLWAY = ROOT / "build" / "spillway"
TEXTS = ["apple", "birch bark", "cat", "dark red dress"]


def start(*arguments, **options):
    command = [SPILLWAY, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run(*arguments, status=0, **options):
    command = [SPILLWAY, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert status in {None, done.returncode}, done.stdout + done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "-o", "json", **options).stdout)


def refusal(*arguments):
    return run(*arguments, status=1).stderr


def write_lines(name, values):
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def read_lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def tensor(*texts):
    return {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [len(texts)], "data": list(texts)}]}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
