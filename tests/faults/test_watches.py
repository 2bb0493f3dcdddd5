"""Watches that fail, during a change that needs every controller."""

import time

from tests.faults.proxy import Watch

SANDBOX = "second"


def test_watches_that_expire_end_early_or_break_off(service):
    service.start()
    old = service.pods("replica").keys()

    service.edit_template()

    for how in (Watch.expire, Watch.end, Watch.break_off):
        service.wait_for("watches", lambda how=how: service.cluster.proxy.disturb_watches(how))
        time.sleep(2)
    service.wait_for("the old replicas to go", lambda: not old & service.pods().keys())
    service.assert_well(replicas=2, ordered=4)


def test_watches_that_go_silent(service):
    service.start()
    service.edit_template()
    service.wait_for("nodes to be ordered", lambda: len(service.machines()) > 2)

    assert service.cluster.proxy.disturb_watches(Watch.go_silent) > 4

    service.assert_well(replicas=2, ordered=4)
