"""The usual set-up, live: a Deployment under Kubernetes' HPA, on nodes that follow its pods."""

import asyncio
import time
from collections import Counter, deque

from aiohttp import web

from tools.sandbox.api import Json
from tools.sandbox.autoscaler import Autoscaler
from tools.sandbox.cloud import Cloud
from tools.sandbox.demo.stage import NODE, REPLICAS, Size, Stage, server_spec
from tools.sandbox.external_metrics import serve_external_metric
from tools.sandbox.functions import forward
from tools.sandbox.workbench import server_url

METRIC = "requests_per_second"
RATE_WINDOW_SECONDS = 30
MAX_NODES = 8


class Balancer:
    """One first-come queue in front of all replicas, which serves them better than a Service would."""

    def __init__(self, cloud: Cloud, variant: str, jobs: int) -> None:
        self._cloud = cloud
        self._variant = variant
        self._jobs = jobs
        self._arrivals: deque[float] = deque()
        self._waiting: deque[asyncio.Future[str]] = deque()
        self._busy: Counter[str] = Counter()

    def rate(self) -> float:
        while self._arrivals and self._arrivals[0] < time.monotonic() - RATE_WINDOW_SECONDS:
            self._arrivals.popleft()
        return len(self._arrivals) / RATE_WINDOW_SECONDS

    async def assign(self) -> None:
        for replica in map(server_url, self._cloud.serving_pods(REPLICAS)):
            while self._waiting and self._busy[replica] < self._jobs:
                self._busy[replica] += 1
                self._waiting.popleft().set_result(replica)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        self._arrivals.append(time.monotonic())
        turn = asyncio.Future[str]()
        self._waiting.append(turn)
        await self.assign()
        replica = await turn
        response = await forward(self._cloud.session, replica, request, body)
        self._busy[replica] -= 1
        await self.assign()
        response.headers["Spillway-Variant"] = self._variant  # So that its answers are checked too.
        return response


def deploy_with_hpa(stage: Stage, variant: Json, size: Size, replicas: int, target_rate: float) -> str:
    """Returns the service's URL, once the first `replicas` are Ready. `target_rate` is for each replica."""
    cloud = stage.cloud
    balancer = Balancer(cloud, variant["name"], size.jobs)
    cloud.keep_doing(balancer.assign)
    cloud.keep_doing(Autoscaler(stage.machines, cloud.api, cloud.pods, MAX_NODES).reconcile, interval=1)
    serve_external_metric(cloud, METRIC, balancer.rate)
    stage.apply(_deployment(variant, size, replicas), _hpa(target_rate))
    cloud.wait_for("the replicas", lambda: len(cloud.serving_pods(REPLICAS)) >= replicas)
    return cloud.serve(balancer.handle)


def _deployment(variant: Json, size: Size, replicas: int) -> Json:
    pod = server_spec(variant, size)
    pod["nodeSelector"] = NODE.labels
    pod["containers"][0] |= {
        "resources": {"requests": {"cpu": size.cores}},
        "lifecycle": {"preStop": {"sleep": {"seconds": 1}}},
    }
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": REPLICAS},
        "template": {"metadata": {"labels": REPLICAS}, "spec": pod},
    }
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "server"}, "spec": spec}


def _hpa(target_rate: float) -> Json:
    target = {"type": "AverageValue", "averageValue": f"{1000 * target_rate:.0f}m"}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "server"},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "server"},
            "maxReplicas": MAX_NODES,
            "metrics": [{"type": "External", "external": {"metric": {"name": METRIC}, "target": target}}],
        },
    }
