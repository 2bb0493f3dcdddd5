"""`helm upgrade` from a released package to this tree, under load: `make test-upgrade RELEASED=FOLDER`.

FOLDER is that release's unpacked tarball. What the release has stored is left in build/stored.yaml, from
which the fixtures of test_takeover.py are taken.
"""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import yaml

from tests.faults.cluster import IMAGES, Cluster
from tests.faults.service import HEAVY, Service
from tests.upgrade.test_takeover import ENDPOINT, KINDS, RELEASED_IMAGE
from tools.sandbox.cloud import Cloud
from tools.sandbox.install import install_spillway
from tools.sandbox.processes import ROOT


def start(cluster, name):
    """`spilling` has a profile and an endpoint, and `bare` has neither."""
    service = Service(cluster, name)
    del service.spec["rollout"]
    service.server["args"][1] = "moods"
    if name == "spilling":
        service.add_endpoint()
        service.start(burst=3 * HEAVY, period=3)
    else:
        cluster.delete(service.path_of("modelprofiles", f"first-{name}"))
        service.start()
    service.settle(replicas=2)
    return service


def record(plane, endpoint):
    found = []
    for kind in KINDS:
        ours = () if kind in KINDS[:3] else ("-lapp.kubernetes.io/managed-by=spillway",)
        listed = plane.kubectl("get", kind, *ours, "-A", "-oyaml", "--show-managed-fields").stdout
        found += yaml.safe_load(listed.replace(endpoint, ENDPOINT))["items"]
    (ROOT / "build/stored.yaml").write_text(yaml.safe_dump_all(found, default_flow_style=None, width=110))


def test_no_request_fails_and_no_replica_is_replaced(control_plane):
    released = Path(os.environ["SPILLWAY_RELEASED"])
    (chart,) = released.glob("*.tgz")
    images = IMAGES | {RELEASED_IMAGE: [str(released / "bin/spillway")]}
    with Cloud(control_plane, images) as cloud:
        install = partial(install_spillway, chart=chart)
        cluster = Cluster(cloud, lambda plane: install(plane, "--set=image.tag=released"))
        with closing(start(cluster, "spilling")) as spilling, closing(start(cluster, "bare")) as bare:
            spilling.wait_for("spill", lambda: any(r.tier == "serverless" for r in spilling.load.replies))
            record(control_plane, spilling.endpoint.url)
            replicas = [service.pods("replica").keys() for service in (spilling, bare)]
            together = []

            async def note_gateways():
                for service in (spilling, bare):
                    if (
                        len(
                            {
                                pod["spec"]["containers"][0]["image"]
                                for pod in service.serving("gateway").values()
                            }
                        )
                        > 1
                    ):
                        together.append(service.name)

            cloud.keep_doing(note_gateways)

            install_spillway(control_plane)

            cloud.wait_for(
                "the released pods to go",
                lambda: all(
                    pod["spec"]["containers"][0]["image"] != RELEASED_IMAGE for pod in cloud.pods.items()
                ),
            )
            for service, before in zip((spilling, bare), replicas, strict=True):
                service.keep_serving(15)
                service.assert_well(replicas=2, ordered=2)
                assert service.pods("replica").keys() == before
                assert service.name in together
                print(f"{service.name}: 0 of {len(service.load.replies)} requests failed")
