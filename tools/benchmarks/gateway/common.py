"""What several of the gateway's benchmarks use."""

import json
import random
import subprocess
import tempfile
from pathlib import Path

from tools.sandbox.gateways import PORT, Json, Stage
from tools.sandbox.processes import ROOT, SPILLWAY

STAND_IN = ROOT / "build" / "benchmarks" / "gateway" / "stand_in_server"


def report(row: Json) -> Json:
    print(
        "  "
        + ", ".join(
            f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in row.items()
        ),
        flush=True,
    )
    return row


def start_stand_in(stage: Stage, per_call: float = 0, per_row: float = 0) -> tuple[str, int]:
    """Returns its address and its process's id."""
    address = stage.new_address()
    process = stage.run(
        "stand-in", [STAND_IN, address, str(per_call), str(per_row)], f"http://{address}:{PORT}"
    )
    return address, process.pid


def tensor(size: int) -> str:
    """An Open Inference request of one row and `size` bytes."""
    numbers = random.Random(size)
    data = [round(numbers.uniform(0.1, 0.9), 3) + 0.0001 for _ in range((size - 80) // 7)]
    text = ",".join(f"{number:.4f}" for number in data)
    return f'{{"inputs":[{{"name":"x","shape":[1,{len(data)}],"datatype":"FP32","data":[{text}]}}]}}'.ljust(
        size
    )


def load(url: str, model: str, samples: Path, rates: list[int], objective: float, *flags: str) -> Json:
    """Runs `spillway load` with one rate for each second, and returns its summary."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as trace:
        trace.write("seconds,requests\n" + "".join(f"{second},{rate}\n" for second, rate in enumerate(rates)))
        trace.flush()
        what = [f"--url={url}", f"--model={model}", f"--samples={samples}", f"--trace={trace.name}"]
        command = [str(SPILLWAY), "load", *what, f"--objective={objective}s", "--format=json", *flags]
        summary: Json = json.loads(subprocess.check_output(command))
    return summary
