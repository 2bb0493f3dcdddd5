"""Profiles every variant of the example, on nodes and as a function."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import yaml

from examples.minilm.model import SAMPLES
from tools.sandbox.api import Json
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.stage import FUNCTION, POOLS, Size, Stage, server_spec

POD_STARTUP = "3s"
SIZES = (Size(cores=1), Size(cores=2))


def profile(
    stage: Stage, folder: Path, sizes: Sequence[Size] = SIZES, batch_sizes: str = "1,2"
) -> list[Json]:
    """Returns the ModelProfiles, and leaves them in `folder` as profiles.yaml, beside service.yaml."""
    (folder / "service.yaml").write_text(yaml.safe_dump(stage.service, sort_keys=False))
    common = ["-f", folder / "service.yaml", "-f", POOLS, f"--samples={SAMPLES}", "--calls=100"]
    # The servers keep a fixed pace, so any drift is this machine's other work and is not worth a second test.
    common.append("--max-drift=1000")
    variants = stage.service["spec"]["variants"]
    servers = {f"profile-{v['name']}-{size.cores}-{size.jobs}": (v, size) for v in variants for size in sizes}
    for name, (variant, size) in servers.items():
        stage.start_server(name, server_spec(variant, size))
    targets = [_on_node(stage.wait_for_server(name), *server) for name, server in servers.items()]
    targets += _functions(variants)

    # The servers mostly wait, so all shapes can be measured at once, each into a file of its own.
    files = [folder / f"shape-{number}.yaml" for number in range(len(targets))]
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                Spillway("profile", *common, *target, f"--batch-sizes={batch_sizes}", f"--output={file}")
            )
            for target, file in zip(targets, files, strict=True)
        ]
        for run in runs:
            run.result()
    stage.plane.kubectl("delete", "pods", *servers, "--wait=false")

    profiles = _join(files)
    (folder / "profiles.yaml").write_text(yaml.safe_dump_all(profiles, sort_keys=False))
    return profiles


def _on_node(url: str, variant: Json, size: Size) -> tuple[str, ...]:
    return (
        *(f"--variant={variant['name']}", f"--pool={variant['pools'][0]}", f"--url={url}"),
        *(
            f"--resources=cpu={size.cores},memory=512Mi",
            f"--concurrency={size.jobs}",
            f"--startup={POD_STARTUP}",
        ),
    )


def _functions(variants: Sequence[Json]) -> Iterator[tuple[str, ...]]:
    for variant in variants:
        for endpoint in variant.get("endpoints", []):
            yield (
                *(f"--variant={variant['name']}", f"--pool={endpoint['pool']}", f"--url={endpoint['url']}"),
                *(f"--endpoint={endpoint['name']}", f"--startup={FUNCTION.cold_start_seconds}s"),
            )


def _join(files: Sequence[Path]) -> list[Json]:
    """Gathers the shapes of each variant and pool into one profile, and removes the files."""
    profiles: dict[str, Json] = {}
    for file in files:
        part = yaml.safe_load(file.read_text())
        whole = profiles.setdefault(part["metadata"]["name"], part)
        if whole is not part:
            whole["spec"]["shapes"] += part["spec"]["shapes"]
        file.unlink()
    return list(profiles.values())
