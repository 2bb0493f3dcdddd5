"""The real etcd, API server, controller manager and scheduler, on loopback."""

import json
import os
import random
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any, Self

from tools.sandbox.processes import SandboxError, kill, program, spawn, wait_for

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {
            "level": "Metadata",
            "userGroups": ["system:serviceaccounts"],
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
        }
    ],
}


class ControlPlane:
    """A cluster with no nodes, as a context manager. State and logs go in `directory`, which must be new.

    Each one reserves a 127.X.0.0/16 of its own, so several can run at once. For real nodes, give it a
    `network` instead, whose first address must be this machine's.
    """

    def __init__(self, directory: Path, network: IPv4Network | None = None) -> None:
        self._network = network
        self.directory = directory.resolve()
        self.kubeconfig = self.directory / "kubeconfig"
        self.logs = self.directory / "logs"
        self.certificate = self.directory / "apiserver.crt"
        self.key = self.directory / "apiserver.key"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self.logs.mkdir(parents=True, exist_ok=True)
        self.directory.chmod(0o700)  # It holds the administrator's token.
        with ExitStack() as self._stack:
            network = self._network or self._reserve()
            own, self.service_network, self.pod_network, self.cloud_network = network.subnets(2)
            self.address = str(own[1])
            self.server = f"https://{self.address}:6443"  # What kubeconfigs name. A proxy may take its place.
            self._write_files()
            self._stack.callback(self._stop)
            self._start_all()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def kubectl(
        self, *args: str | Path, stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs kubectl as the administrator. With `check`, a failure raises and quotes its message."""
        return self._run("kubectl", args, stdin, check)

    def helm(self, *args: str | Path, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs helm as the administrator. With `check`, a failure raises and quotes its message."""
        return self._run("helm", args, None, check)

    def environment(self) -> dict[str, str]:
        """Variables with which a program reaches this cluster as the administrator."""
        return os.environ | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "cache"),
            "NO_PROXY": f"localhost,127.0.0.0/8,{self.address}",
        }

    @contextmanager
    def outage(self) -> Iterator[None]:
        """Kills etcd and the API server, and the controllers, which would exit on losing their leases."""
        self._stop()
        try:
            yield
        finally:
            self._start_all()

    def writes(self) -> list[dict[str, Any]]:
        """The API server's audit events for every write that a service account has tried, in order."""
        *lines, _ = (self.logs / "writes.jsonl").read_text().split("\n")
        return [json.loads(line) for line in lines]

    def write_kubeconfig(self, path: Path, token: str | Path, namespace: str = "default") -> None:
        """Writes a kubeconfig that reaches this cluster with `token`, or with what that file holds."""
        user = {"tokenFile": str(token)} if isinstance(token, Path) else {"token": token}
        cluster = {"server": self.server, "certificate-authority": str(self.certificate)}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        path.touch(0o600)
        path.write_text(json.dumps(config, indent=2))

    def _reserve(self) -> IPv4Network:
        # A bound port is a lock that the kernel releases however this process ends.
        lock = self._stack.enter_context(socket.socket())
        for octet in random.sample(range(16, 255), k=64):
            try:
                lock.bind((f"127.{octet}.0.1", 6442))
            except OSError:
                continue
            return IPv4Network(f"127.{octet}.0.0/16")
        raise SandboxError("found no free range of loopback addresses")

    def _write_files(self) -> None:
        self._run(
            "openssl",
            (
                *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
                *(
                    "-subj",
                    "/CN=sandbox",
                    "-addext",
                    f"subjectAltName=IP:{self.address},IP:{self.service_network[1]}",
                ),
                *("-keyout", self.key, "-out", self.certificate),
            ),
        )
        token = secrets.token_hex(16)
        (self.directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (self.directory / "audit.json").write_text(json.dumps(_AUDIT_POLICY))
        self.write_kubeconfig(self.kubeconfig, token)

    def _start_all(self) -> None:
        self._start_api_server()
        self._start_controllers()

    def _start_api_server(self) -> None:
        etcd = f"http://{self.address}:2379"
        self._start(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://{self.address}:2380",
            "--unsafe-no-fsync",
        )
        self._start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            "--secure-port=6443",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--endpoint-reconciler-type={'lease' if self._network else 'none'}",
            "--kubelet-preferred-address-types=InternalIP",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            f"--audit-policy-file={self.directory / 'audit.json'}",
            f"--audit-log-path={self.logs / 'writes.jsonl'}",
            f"--service-cluster-ip-range={self.service_network}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.certificate}",
            f"--service-account-signing-key-file={self.key}",
        )
        self._wait_until_kubectl_can("get", "--raw=/readyz")

    def _start_controllers(self) -> None:
        shared = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self._start("kube-scheduler", *shared)
        self._start(
            "kube-controller-manager",
            *shared,
            f"--root-ca-file={self.certificate}",
            # The API server refuses loopback addresses from these, and they would go on trying.
            "--controllers=*" + ("" if self._network else ",-endpoints-controller,-endpointslice-controller"),
        )
        self._wait_until_kubectl_can("get", "serviceaccount", "default")

    def _start(self, name: str, *args: str) -> None:
        self._processes[name] = spawn([program(name), *args], self.logs / f"{name}.log")

    def _stop(self) -> None:
        while self._processes:
            kill(self._processes.popitem()[1])

    def _wait_until_kubectl_can(self, *args: str) -> None:
        def succeeds() -> bool:
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise SandboxError(f"{name} stopped; see {self.logs / name}.log")
            return self.kubectl(*args, check=False).returncode == 0

        wait_for(f"the control plane (logs are in {self.logs})", succeeds, interval=0.5)

    def _run(
        self, name: str, args: tuple[str | Path, ...], stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [program(name), *args], input=stdin or "", env=self.environment(), capture_output=True, text=True
        )
        if check and result.returncode != 0:
            raise SandboxError(f"{name} {' '.join(map(str, args))} failed: {result.stderr.strip()}")
        return result
