"""The cost limit, when all who keep it restart."""

import signal
import time

SANDBOX = "second"


def test_the_cost_limit_outlasts_a_restart_of_the_operator_and_every_gateway(service):
    limit = 0.15
    service.add_endpoint()
    del service.spec["variants"][0]["pools"], service.spec["variants"][0]["template"]
    service.spec["limits"] = {"maxCostPerHour": limit}
    service.start(burst=12, patience=5)

    def spent():
        return service.bill.between(0, time.monotonic()).functions

    service.wait_for("half to be spent", lambda: spent() > limit / 2)
    for pod in (*service.serving("gateway"), service.cluster.leader()):
        service.cluster.signal(pod, signal.SIGKILL)

    service.wait_for_reason("MeetingSLO", "CostLimit")
    time.sleep(20)
    assert spent() <= limit
