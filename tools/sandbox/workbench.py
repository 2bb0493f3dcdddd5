"""What a demo does in a sandbox by hand: apply manifests, start servers, and find addresses."""

import json

from tools.sandbox.api import Json
from tools.sandbox.cloud import SYSTEM_NODE, Cloud


def server_url(pod: Json) -> str:
    return f"http://{pod['status']['podIP']}:{pod['spec']['containers'][0]['ports'][0]['containerPort']}"


class Workbench:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.plane = cloud.plane

    def apply(self, *manifests: Json) -> None:
        listed = {"apiVersion": "v1", "kind": "List", "items": manifests}
        self.plane.kubectl("apply", "-f", "-", stdin=json.dumps(listed))

    def get(self, *what: str) -> Json:
        found: Json = json.loads(self.plane.kubectl("get", *what, "-o", "json").stdout)
        return found

    def start_server(self, name: str, spec: Json) -> None:
        """Starts a plain pod where nothing is billed."""
        metadata = {"name": name, "labels": {"sandbox/server": name}}
        placed = spec | {"nodeSelector": {"kubernetes.io/hostname": SYSTEM_NODE}}
        self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": placed})

    def wait_for_server(self, name: str) -> str:
        (pod,) = self.cloud.wait_for(name, lambda: self.cloud.serving_pods({"sandbox/server": name}))
        return server_url(pod)

    def service_url(self, name: str) -> str:
        """Waits for an InferenceService to be Ready, and returns its address, as the sandbox has no DNS."""
        self.plane.kubectl("wait", f"sws/{name}", "--for=condition=Ready", "--timeout=2m")
        spec = self.get("service", name)["spec"]
        return f"http://{spec['clusterIP']}:{spec['ports'][0]['port']}"
