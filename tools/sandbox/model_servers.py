"""Other projects' model servers, each with the example model and in an environment of its own."""

import subprocess

from examples.minilm.prepare import download
from tools.sandbox.demo.stage import MODEL
from tools.sandbox.gateways import PORT, Stage, own_environment
from tools.sandbox.processes import ROOT

MODEL_NAME = "minilm-fp32"
GRPC_PORT = 8081  # The default of both.


def start_mlserver(stage: Stage, address: str, **settings: str) -> subprocess.Popen[bytes]:
    """`settings` are more of MLServer's environment variables."""
    download(MODEL)
    folder = ROOT / "examples" / "mlserver"
    command = [own_environment("mlserver", folder / "requirements.txt") / "mlserver", "start", folder]
    env = {"PYTHONPATH": str(ROOT), "MLSERVER_HOST": address, "MLSERVER_MODEL_URI": str(MODEL)}
    env |= {
        "MLSERVER_METRICS_DIR": str(stage.plane.directory),
        "MLSERVER_ENVIRONMENTS_DIR": str(stage.plane.directory),
    }
    return stage.run(
        f"mlserver-{address}", [str(word) for word in command], _ready(address), **env, **settings
    )


def start_kserve(stage: Stage, address: str) -> subprocess.Popen[bytes]:
    download(MODEL)
    python = own_environment("kserve", ROOT / "examples" / "kserve" / "requirements.txt") / "python"
    flags = [f"--folder={MODEL}", f"--host={address}"]
    return stage.run(f"kserve-{address}", [python, "-m", "examples.kserve.server", *flags], _ready(address))


def _ready(address: str) -> str:
    return f"http://{address}:{PORT}/v2/models/{MODEL_NAME}/ready"
