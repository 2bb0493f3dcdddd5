"""Builds the guests' root disk: Debian with containerd, a kubelet and kube-proxy. Needs root."""

import shutil
import subprocess
from pathlib import Path

from tools.sandbox.processes import ROOT, SandboxError

FOLDER = ROOT / "build/node"
DISK, KERNEL, INITRD, BUSYBOX = (FOLDER / name for name in ("root.ext4", "vmlinuz", "initrd.img", "busybox"))
NEEDS = {"mmdebstrap": "mmdebstrap", "mke2fs": "e2fsprogs", "qemu-system-x86_64": "qemu-system-x86"}
NEEDS |= {"ip": "iproute2"}
PACKAGES = (
    "linux-image-cloud-amd64,systemd-sysv,udev,dbus,kmod,containerd,runc,containernetworking-plugins,"
    "iptables,conntrack,iproute2,procps,apparmor,busybox-static"
)
# All else comes from a second disk, so that this one is built once.
JOIN_UNIT = """\
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=mount -o ro /dev/vdb /mnt
ExecStart=sh /mnt/join.sh
StandardOutput=journal+console
"""


def build(root: Path) -> None:
    subprocess.run(
        ["mmdebstrap", "--quiet", "--variant=apt", f"--include={PACKAGES}", "bookworm", root], check=True
    )
    subprocess.run(
        [ROOT / "tools/install-env.sh", "build/node/env", "tools/node/environment.yml"], check=True
    )
    for name in ("kubelet", "kube-proxy"):
        shutil.copy(FOLDER / "env/bin" / name, root / "usr/local/bin")
    units = root / "etc/systemd/system"
    (units / "join.service").write_text(JOIN_UNIT)
    (units / "multi-user.target.wants/join.service").symlink_to("../join.service")
    (units / "multi-user.target.wants/containerd.service").unlink()  # It starts once it has its settings.
    (root / "etc/resolv.conf").write_text("")
    for copy, pattern in (
        (KERNEL, "boot/vmlinuz-*"),
        (INITRD, "boot/initrd.img-*"),
        (BUSYBOX, "bin/busybox"),
    ):
        shutil.copy(next(root.glob(pattern)), copy)
    pack(root, DISK.with_suffix(".new"), "6G").rename(DISK)


def pack(folder: Path, disk: Path, size: str) -> Path:
    """Makes a disk of the folder's files."""
    subprocess.run(
        ["mke2fs", "-qF", "-text4", "-d", folder, disk, size], check=True, stdout=subprocess.DEVNULL
    )
    return disk


def main() -> None:
    if missing := [package for program, package in NEEDS.items() if not shutil.which(program)]:
        raise SandboxError(f"install Debian's {', '.join(missing)}")
    if DISK.exists():
        return
    root = FOLDER / "root"
    shutil.rmtree(root, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    build(root)
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
