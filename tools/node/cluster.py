"""The sandbox's control plane with real nodes under it, each an emulated machine.

The process moves to a new network namespace, which has no way out. A kubelet, a runtime and a firewall exist
only inside the guests.
"""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Network
from pathlib import Path

from tools.node.root_disk import DISK, INITRD, KERNEL, pack
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.objects import is_ready
from tools.sandbox.processes import kill, spawn, wait_for

NETWORK = IPv4Network("10.77.0.0/16")
BRIDGE = "nodes"
# A node has room for three one-core replicas beside Spillway's own pods. Idle cores cost the host little.
CORES, MEMORY = 4, "6G"
BOOT_SECONDS = 600


def ip(*commands: str) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def boot(plane: ControlPlane, name: str, number: int, images: Mapping[str, Path]) -> subprocess.Popen[bytes]:
    address = NETWORK[10 + number]
    pods = list(plane.pod_network.subnets(new_prefix=24))[number]
    ip(
        f"tuntap add {name} mode tap",
        f"link set {name} master {BRIDGE} up",
        f"route add {pods} via {address}",
    )
    if number == 0:
        ip(f"route add {plane.service_network} via {address}")

    files = shutil.copytree(Path(__file__).with_name("guest"), plane.directory / name)
    settings = {"NAME": name, "ADDRESS": f"{address}/24", "ROUTER": plane.address}
    settings |= {"PODS": str(pods), "ALL_PODS": str(plane.pod_network)}
    (files / "settings").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (files / "kubeconfig").write_text(plane.kubectl("config", "view", "--flatten").stdout)
    for image, archive in images.items():
        (files / "images" / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(archive, files / "images" / image)
    own_disk = pack(files, plane.directory / f"{name}.ext4", "256M")

    return spawn(
        [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio"),
            *("-accel", "tcg,thread=multi", "-cpu", "max", "-smp", str(CORES), "-m", MEMORY),
            *("-kernel", str(KERNEL), "-initrd", str(INITRD)),
            *("-append", "root=/dev/vda rw net.ifnames=0 console=ttyS0 quiet mitigations=off"),
            *("-drive", f"file={DISK},format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={own_disk},format=raw,if=virtio,readonly=on"),
            *("-netdev", f"tap,id=net,ifname={name},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=net,mac=52:54:00:00:00:{10 + number}"),
            *("-chardev", f"file,id=journal,path={plane.logs / name}-journal.log"),
            *("-device", "virtio-serial", "-device", "virtconsole,chardev=journal"),
            *("-device", "virtio-rng-pci"),
        ],
        plane.logs / f"{name}-console.log",
    )


@contextmanager
def real_cluster(directory: Path, names: list[str], images: Mapping[str, Path]) -> Iterator[ControlPlane]:
    """Gives the control plane once its nodes are Ready. `images` has an OCI archive for each name."""
    assert threading.active_count() == 1, "a thread that runs already would stay on the host's network"
    os.unshare(os.CLONE_NEWNET)
    ip("link set lo up", f"link add {BRIDGE} type bridge", f"address add {NETWORK[1]}/24 dev {BRIDGE}")
    ip(f"link set {BRIDGE} up")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # For this namespace: it routes between the nodes.
    with ControlPlane(directory, NETWORK) as plane, ExitStack() as guests:
        for number, name in enumerate(names):
            guests.callback(kill, boot(plane, name, number, images))

        def are_ready() -> bool:
            nodes = json.loads(plane.kubectl("get", "nodes", "-ojson").stdout)["items"]
            return sum(map(is_ready, nodes)) == len(names)

        wait_for(f"the nodes (logs are in {plane.logs})", are_ready, BOOT_SECONDS, interval=5)
        yield plane
