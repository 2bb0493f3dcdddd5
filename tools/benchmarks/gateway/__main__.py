import argparse
import json
import os
import tempfile
from pathlib import Path

from tools.benchmarks.gateway import batchers, capacity, speed
from tools.benchmarks.usage import allow_most_descriptors
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.gateways import Stage
from tools.sandbox.processes import ROOT

RESULTS = ROOT / "build" / "benchmarks" / "gateway.json"
PARTS = {
    "rest": speed.rest,
    "grpc": speed.grpc,
    "streams": speed.streams,
    "paths": speed.other_paths,
    "dispatchers": speed.two_dispatchers,
    "idle": speed.idle_connections,
    "overload": capacity.overload,
    "replicas": capacity.two_against_one,
    "batchers": batchers.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the gateway beside its peers.")
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default, all but batchers")
    parts = parser.parse_args().parts
    if "batchers" in parts:
        batchers.isolate()
    # Named parts replace only their own results.
    results = json.loads(RESULTS.read_text()) if parts and RESULTS.exists() else {}
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    allow_most_descriptors()

    for name in parts or [part for part in PARTS if part != "batchers"]:
        print(f"{name} (load average {os.getloadavg()[0]:.1f})", flush=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            ControlPlane(Path(folder)) as plane,
            Stage(plane) as stage,
        ):
            results |= PARTS[name](stage)
        RESULTS.write_text(json.dumps(results, indent=2) + "\n")
    print(f"The results are in {RESULTS.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
