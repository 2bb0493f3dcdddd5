"""ConfigMap, Secret, projected and emptyDir volumes.

A process has no mounts, so each volume is a folder, whose path is rewritten where the process reads it.
"""

import base64
import re
from pathlib import Path

from tools.sandbox.api import Api, ApiError, Json
from tools.sandbox.images import CannotStart

KINDS = {"configMap", "secret", "projected", "emptyDir"}


class Volumes:
    """Those of one pod, under `root`."""

    def __init__(self, api: Api, pod: Json, root: Path) -> None:
        self._api = api
        self._namespace = pod["metadata"]["namespace"]
        self._root = root
        self._volumes = {v["name"]: v for v in pod["spec"].get("volumes", []) if v.keys() & KINDS}
        self._files: dict[str, dict[str, bytes]] = {}

    async def fill(self) -> None:
        """Brings the files up to date. Raises CannotStart if a source that is not optional is missing."""
        for name, volume in self._volumes.items():
            files: dict[str, bytes] = {}
            for source in volume.get("projected", {}).get("sources", [volume]):
                files |= await self._read(source)
            _write(self._root / name, files, self._files.get(name, {}))
            self._files[name] = files

    def redirect(self, container: Json, text: str) -> str:
        """Points an argument or a variable's value at the folders of the container's mounts."""
        for mounted in container.get("volumeMounts", []):
            if mounted["name"] in self._volumes:
                path = rf"(?:^|(?<==)){re.escape(mounted['mountPath'])}(?=/|$)"
                text = re.sub(path, str(self._root / mounted["name"]), text)
        return text

    async def _read(self, source: Json) -> dict[str, bytes]:
        is_secret = "secret" in source
        wanted = source.get("secret") or source.get("configMap")
        # The kubelet's own ConfigMap, for the service account, has a kubeconfig in its place.
        if not wanted or wanted.get("name") == "kube-root-ca.crt":
            return {}
        name = wanted.get("secretName") or wanted["name"]
        try:
            path = f"/api/v1/namespaces/{self._namespace}/{'secrets' if is_secret else 'configmaps'}/{name}"
            data = (await self._api.get(path)).get("data", {})
        except ApiError as error:
            if error.status == 404 and wanted.get("optional"):
                return {}
            raise CannotStart("ContainerCreating", str(error)) from error
        paths = {item["key"]: item["path"] for item in wanted.get("items", [])} or {key: key for key in data}
        if (missing := paths.keys() - data.keys()) and not wanted.get("optional"):
            raise CannotStart("ContainerCreating", f"{name} has no key {min(missing)}")
        decode = base64.b64decode if is_secret else str.encode
        return {path: decode(data[key]) for key, path in paths.items() if key in data}


def _write(folder: Path, files: dict[str, bytes], before: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in before.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items() - before.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        draft = folder.with_name(f".{folder.name}")
        draft.write_bytes(content)
        draft.replace(folder / name)
