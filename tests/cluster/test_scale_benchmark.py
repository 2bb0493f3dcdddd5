"""The scale benchmark at its smallest, so that its stand-ins keep up with the operator."""

import asyncio

from tools.benchmarks.scale.course import SOAK_WINDOWS, measure
from tools.benchmarks.scale.tables import sizes_table, soak_table
from tools.sandbox.processes import SPILLWAY


def test_ten_services_converge_outlast_two_faults_and_change_leader(tmp_path):
    run = asyncio.run(measure(tmp_path, SPILLWAY, services=10, window=1, soak=1))

    # Without traffic there would be only the gateways, since the services may scale to zero.
    assert run.steady.pods >= 10 * (2 + 1)
    assert run.converging.writes["status"] >= 10
    assert run.converging.writes["other"] >= 10 * 6
    assert len(run.soak) == SOAK_WINDOWS
    assert f"| {run.steady.pods}, {run.steady.nodes} |" in sizes_table([run])
    assert f"| {run.soak[0].megabytes:.1f} |" in soak_table(run, minutes=1)
