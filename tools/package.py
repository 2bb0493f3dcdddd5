"""Writes the tarball, the chart archive and the image into a folder. The image needs no container engine."""

import argparse
import gzip
import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tools.relocate import ENV, PROGRAM, ROOT, copy_licences, install, needed_libraries

GLIBC = ENV / "x86_64-conda-linux-gnu/sysroot/lib64"
# The loader, and what glibc opens by itself to look up a host name.
UNLISTED_GLIBC = {"ld-linux-x86-64.so.2", "libnss_dns.so.2", "libnss_files.so.2", "libresolv.so.2"}
MEDIA = "application/vnd.oci.image"


def archive(folder: Path) -> bytes:
    """A tar of the folder's contents that does not depend on who made it, or when."""

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o755 if entry.mode & 0o100 else 0o644
        # A deep copy would take the whole archive with it, once for each entry.
        return entry.replace(mtime=0, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)

    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=anonymous)
    return data.getvalue()


def compress(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)


def fill_root(root: Path, installed: Path) -> None:
    """Lays out the image's files: the program, glibc and the public certificate authorities."""
    shutil.copytree(installed, root / "usr", symlinks=True)
    (root / "usr/lib").rename(root / "lib64")  # The loader looks here even where /proc is not mounted.
    names = UNLISTED_GLIBC | {name for name in needed_libraries() if not (installed / "lib" / name).exists()}
    files = {f"lib64/{name}": GLIBC / name for name in names} | {"etc/ssl/cert.pem": ENV / "ssl/cacert.pem"}
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    copy_licences({source.resolve() for source in files.values()}, root / "usr")
    # Without this, glibc asks DNS before it reads the pod's /etc/hosts.
    (root / "etc/nsswitch.conf").write_text("hosts: files dns\n")


def lay_out_image(layout: Path, root: Path, version: str, entry_point: list[str]) -> None:
    """Writes an OCI image layout whose one layer is `root`."""
    blobs = layout / "blobs/sha256"
    blobs.mkdir(parents=True)

    def add(kind: str, content: bytes | dict[str, object]) -> dict[str, object]:
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        return {"mediaType": f"{MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    layer = archive(root)
    config: dict[str, object] = {
        "os": "linux",
        "architecture": "amd64",
        "config": {"User": "65532:65532", "Env": ["PATH=/usr/bin"], "Entrypoint": entry_point},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.manifest.v1+json",
        "config": add("config.v1+json", config),
        "layers": [add("layer.v1.tar+gzip", compress(layer))],
    }
    tagged = add("manifest.v1+json", manifest) | {
        "annotations": {"org.opencontainers.image.ref.name": version}
    }
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [tagged]}))
    (layout / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))


def package(dist: Path, scratch: Path) -> None:
    version = subprocess.run(
        [PROGRAM, "--version"], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()
    name = f"spillway-{version}"
    installed = scratch / "tarball" / name
    install(installed)

    shutil.rmtree(dist / "rootfs", ignore_errors=True)
    fill_root(dist / "rootfs", installed)
    lay_out_image(scratch / "image", dist / "rootfs", version, ["spillway"])
    (dist / f"{name}-image.tar").write_bytes(archive(scratch / "image"))

    versions = ("--version", version, "--app-version", version)
    subprocess.run(
        [ENV / "bin/helm", "package", ROOT / "charts/spillway", *versions, "-d", dist],
        capture_output=True,
        check=True,
    )

    for file in (dist / f"{name}.tgz", ROOT / "LICENSE", *ROOT.glob("*.md")):
        shutil.copy(file, installed)
    for folder in ("docs", "examples", "charts/spillway/monitoring"):
        shutil.copytree(ROOT / folder, installed / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (dist / f"{name}-linux-amd64.tar.gz").write_bytes(compress(archive(installed.parent)))

    for file in sorted(dist.glob(f"{name}*")):
        print(f"{file}  {file.stat().st_size / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        package(parser.parse_args().folder, Path(scratch))


if __name__ == "__main__":
    main()
