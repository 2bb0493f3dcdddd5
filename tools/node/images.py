"""The images that the guests have, since they reach no registry."""

import shutil
import subprocess
from pathlib import Path

from tools.node.root_disk import BUSYBOX
from tools.package import archive, lay_out_image
from tools.sandbox.processes import ROOT, program

TOY_MODEL = ROOT / "build/node/tools/toy_model"


def pack_image(root: Path, entry_point: list[str]) -> Path:
    layout = root.with_suffix(".oci")
    lay_out_image(layout, root, "1", entry_point)
    root.with_suffix(".tar").write_bytes(archive(layout))
    return root.with_suffix(".tar")


def make_images(dist: Path, scratch: Path) -> dict[str, Path]:
    """Returns each image's archive, by its name. `dist` has what `make package` writes."""
    pause = scratch / "pause"
    pause.mkdir()
    shutil.copy(BUSYBOX, pause)
    # The model needs only libraries that Spillway's image has.
    model = scratch / "model"
    shutil.copytree(dist / "rootfs/lib64", model / "lib64", symlinks=True)
    shutil.copy(TOY_MODEL, model)
    subprocess.run([program("patchelf"), "--set-rpath", "/lib64", model / TOY_MODEL.name], check=True)
    (spillway,) = dist.glob("*-image.tar")
    return {
        "registry.example/pause": pack_image(pause, ["/busybox", "sleep", "inf"]),
        "registry.example/embed": pack_image(model, [f"/{TOY_MODEL.name}"]),
        "registry.example/spillway": spillway,
    }
