"""From a container's spec to a local command line and environment."""

import re
from collections.abc import Mapping, Sequence

from tools.sandbox.api import Json

# Each image's entry point. A pod can run nothing else.
type Images = Mapping[str, Sequence[str]]


class CannotStart(Exception):
    """A container must wait. `reason` is the word that a kubelet would give."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def command_line(images: Images, container: Json, env: Mapping[str, str]) -> list[str]:
    if container["image"] not in images:
        raise CannotStart("ErrImagePull", f"the sandbox has no image {container['image']}")
    if "command" in container:
        raise _unsupported("`command`; give only `args`")
    return [*images[container["image"]], *(expand(arg, env) for arg in container.get("args", []))]


def environment(pod: Json, container: Json, address: str) -> dict[str, str]:
    if "envFrom" in container:
        raise _unsupported("`envFrom`")
    env: dict[str, str] = {}
    for variable in container.get("env", []):
        if "valueFrom" in variable:
            env[variable["name"]] = _downward(pod, address, variable["valueFrom"])
        else:
            env[variable["name"]] = expand(variable.get("value", ""), env)
    return env


def service_links(pod: Json, services: list[Json]) -> dict[str, str]:
    """The variables that a kubelet sets for the Services of the pod's namespace, less those by port."""
    links: dict[str, str] = {}
    for service in services if pod["spec"]["enableServiceLinks"] else []:
        metadata, spec = service["metadata"], service["spec"]
        is_near = metadata["namespace"] == pod["metadata"]["namespace"] and metadata["name"] != "kubernetes"
        if is_near and spec.get("clusterIP", "None") != "None":
            name, host, port = (
                metadata["name"].upper().replace("-", "_"),
                spec["clusterIP"],
                spec["ports"][0]["port"],
            )
            links |= {f"{name}_SERVICE_HOST": host, f"{name}_SERVICE_PORT": str(port)}
            links[f"{name}_PORT"] = f"tcp://{host}:{port}"
    return links


def expand(text: str, env: Mapping[str, str]) -> str:
    """Replaces $(NAME) as Kubernetes does: an unknown name stays as written, and $$ is a dollar sign."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text)


def _downward(pod: Json, address: str, source: Json) -> str:
    if "fieldRef" not in source:
        raise _unsupported(f"`{next(iter(source))}`")
    path = source["fieldRef"]["fieldPath"]
    if path in ("status.podIP", "status.podIPs"):
        return address
    if keyed := re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path):
        return str(pod["metadata"].get(keyed[1], {}).get(keyed[2], ""))
    section, field = path.split(".")
    if section == "status":
        raise _unsupported(f"`{path}`")
    return str(pod[section][field])


def _unsupported(what: str) -> CannotStart:
    return CannotStart("CreateContainerConfigError", f"the sandbox does not support {what}")
