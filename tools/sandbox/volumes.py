"""ConfigMap, Secret and emptyDir volumes. A process has no mounts, so its arguments are pointed elsewhere."""

import base64
import re
from pathlib import Path

from tools.sandbox.api import Api, ApiError, Json
from tools.sandbox.images import CannotStart


async def mount(api: Api, pod: Json, container: Json, command: list[str], root: Path) -> list[str]:
    """Fills the container's volumes under `root`, and points `command` at them."""
    volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
    for mounted in container.get("volumeMounts", []):
        volume = volumes[mounted["name"]]
        if not volume.keys() & {"configMap", "secret", "emptyDir"}:
            continue
        folder = root / volume["name"]
        _fill(folder, await _files(api, pod, volume))
        path = re.compile(rf"(?:^|(?<==)){re.escape(mounted['mountPath'])}(?=/|$)")
        command = [path.sub(str(folder), argument) for argument in command]
    return command


async def _files(api: Api, pod: Json, volume: Json) -> dict[str, str]:
    if "emptyDir" in volume:
        return {}
    secret = volume.get("secret")
    source = f"secrets/{secret['secretName']}" if secret else f"configmaps/{volume['configMap']['name']}"
    try:
        data = (await api.get(f"/api/v1/namespaces/{pod['metadata']['namespace']}/{source}")).get("data", {})
    except ApiError as error:
        if error.status == 404 and secret and secret.get("optional"):
            return {}
        raise CannotStart("ContainerCreating", str(error)) from error
    return {name: base64.b64decode(text).decode() if secret else text for name, text in data.items()}


def _fill(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
