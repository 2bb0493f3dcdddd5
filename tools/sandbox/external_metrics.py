"""The external metrics API, so that Kubernetes' own HorizontalPodAutoscaler has something to read."""

import json
import ssl
from collections.abc import Callable
from urllib.parse import urlsplit

from aiohttp import web

from tools.sandbox.api import Json
from tools.sandbox.cloud import Cloud
from tools.sandbox.objects import timestamp

GROUP, VERSION = "external.metrics.k8s.io", "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"


def serve_external_metric(cloud: Cloud, name: str, read: Callable[[], float]) -> None:
    """Offers the cluster's one external metric, in every namespace. `read` runs on the cloud's thread."""

    async def handle(request: web.BaseRequest) -> web.Response:
        if request.path == f"/apis/{API_VERSION}":
            resource = {"name": name, "namespaced": True, "kind": "ExternalMetricValueList", "verbs": ["get"]}
            listed = {"groupVersion": API_VERSION, "resources": [resource]}
            return web.json_response({"apiVersion": "v1", "kind": "APIResourceList"} | listed)
        if request.path.startswith(f"/apis/{API_VERSION}/namespaces/") and request.url.name == name:
            item = {"metricName": name, "timestamp": timestamp(), "value": f"{1000 * read():.0f}m"}
            return web.json_response(
                {"apiVersion": API_VERSION, "kind": "ExternalMetricValueList", "items": [item]}
            )
        return web.Response(status=404)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(cloud.plane.certificate, cloud.plane.key)
    url = urlsplit(cloud.serve(handle, tls))
    for manifest in _registration(url.hostname, url.port):
        cloud.plane.kubectl("apply", "-f", "-", stdin=json.dumps(manifest))
    cloud.plane.kubectl("wait", f"apiservice/{VERSION}.{GROUP}", "--for=condition=Available", "--timeout=2m")


def _registration(address: str | None, port: int | None) -> list[Json]:
    # EndpointSlices refuse loopback addresses, but an ExternalName may be one.
    where = {"namespace": "kube-system", "name": "external-metrics"}
    service = {"type": "ExternalName", "externalName": address}
    api = {
        "group": GROUP,
        "version": VERSION,
        "service": where | {"port": port},
        "insecureSkipTLSVerify": True,  # The borrowed certificate names only the API server's address.
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": where, "spec": service},
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": f"{VERSION}.{GROUP}"},
            "spec": api,
        },
    ]
