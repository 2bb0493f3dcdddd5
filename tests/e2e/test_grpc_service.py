"""A server that speaks only gRPC, from `kubectl apply` through its profile to a rollout of all its pods."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import yaml
from tritonclient.grpc import InferenceServerClient, InferInput

from tests.gateway import grpc_echo
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.demo.stage import NODE, POOLS
from tools.sandbox.install import SPILLWAY_IMAGE, install_spillway
from tools.sandbox.processes import wait_for
from tools.sandbox.workbench import Workbench

SERVICE = """
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: mirror}
spec:
  slo: {latency: 10s}
  limits: {minReplicas: 1}
  service: {port: 8000, grpcPort: 8001}
  rollout: {steps: []}
  profiling: {samples: {configMap: samples}, calls: 100, concurrency: [1], batchSizes: [4], cores: [1]}
  variants:
  - name: only
    revision: one
    modelName: echo
    pools: [c6i-large]
    template:
      spec:
        terminationGracePeriodSeconds: 10
        containers:
        - name: server
          image: echo
          args: ["$(POD_IP):9000"]
          ports: [{name: grpc, containerPort: 9000}, {name: metrics, containerPort: 9001}]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          resources: {requests: {cpu: "1"}}
"""
GATEWAYS = {"spillway.dev/role": "gateway"}


def test_it_is_profiled_and_no_call_fails_through_a_rollout(tmp_path):
    rows = [{"inputs": [{"name": "x", "shape": [1, 1], "datatype": "INT64", "data": [n]}]} for n in range(20)]
    samples = {"samples.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}
    service = yaml.safe_load(SERVICE)
    done = threading.Event()

    def call_on(client):
        calls = 0
        while not done.wait(0.02):
            array = np.array([[calls := calls + 1]])
            given = InferInput("x", [1, 1], "INT64").set_data_from_numpy(array)
            assert client.infer("mirror", [given]).as_numpy("x") == array
        return calls

    def gateways():
        return {
            pod["metadata"]["name"]
            for pod in cloud.pods.items()
            if GATEWAYS.items() <= pod["metadata"]["labels"].items()
        }

    def groups():
        return [group["revision"] for group in bench.get("sws/mirror")["status"]["plan"]["groups"]]

    with (
        ControlPlane(tmp_path) as plane,
        Cloud(plane, SPILLWAY_IMAGE | {"echo": [sys.executable, grpc_echo.__file__]}) as cloud,
    ):
        bench = Workbench(cloud)
        cloud.add_machines(NODE)
        install_spillway(plane)
        plane.kubectl("apply", "-f", POOLS)
        bench.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "samples"}, "data": samples},
            service,
        )
        address = bench.service_url("mirror").removeprefix("http://").replace(":8000", ":8001")
        (profile,) = wait_for("a profile", lambda: bench.get("modelprofiles")["items"], 240, interval=0.5)
        assert [batch["size"] for batch in profile["spec"]["shapes"][0]["batches"]] == [1, 4]

        with InferenceServerClient(address) as client, ThreadPoolExecutor() as pool:
            callers = [pool.submit(call_on, client) for _ in range(3)]
            try:
                old = gateways()
                del service["spec"]["profiling"]
                service["spec"]["variants"][0]["revision"] = "two"
                service["spec"]["gateway"] = {"podTemplate": {"metadata": {"annotations": {"new": "yes"}}}}
                bench.apply(service)
                wait_for("the new revision alone", lambda: groups() == ["two"], 240, interval=0.5)
                wait_for("new gateways", lambda: not old & gateways(), 240, interval=0.5)
            finally:
                done.set()
            assert all(caller.result() > 10 for caller in callers)
