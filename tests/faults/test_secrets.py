"""What clients send, and what proves a gateway to an endpoint, is seen only by back ends."""

import json
import re
import secrets

import pytest

from tools.sandbox.api import ApiError
from tools.sandbox.gateways import get

METRICS_LINE = re.compile(r'# (HELP|TYPE) .*|\w+(\{(\w+="([^"\\]|\\.)*",?)*\})? \S+')


def scrape(pod, path="/metrics"):
    page = get(f"http://{pod['status']['podIP']}:9090{path}")
    assert page
    return page


def metrics_pages(service):
    operators = [
        pod for pod in service.cloud.pods.items() if pod["metadata"]["namespace"] == "spillway-system"
    ]
    return [scrape(pod) for pod in (*operators, *service.serving("gateway").values())]


def all_that_spillway_tells(service):
    gateways = service.serving("gateway")
    return [
        *metrics_pages(service),
        *(scrape(pod, "/stats") for pod in gateways.values()),
        *map(service.cluster.log, (service.cluster.leader(), *gateways)),
        json.dumps(service.object()),
        json.dumps(service.cluster.get("/api/v1/events")),
    ]


def mount_secret(service, value):
    path = service.path_of("secrets", "keys", group="api/v1")
    service.cluster.put(path, "v1", "Secret", stringData={"model": value})
    return {"name": "X-Key", "secretKeyRef": {"name": "keys", "key": "model"}}


def test_a_rotated_secret_reaches_the_endpoint_with_no_restart(service):
    service.limit(0, 1)
    service.spec["gateway"] = {"public": True}
    service.add_endpoint(price_per_second=1e-7, auth={"header": mount_secret(service, "old")})
    service.start()
    gateways = service.pods("gateway").keys()
    service.wait_for("a call", lambda: service.endpoint.headers)
    assert service.endpoint.headers[0]["X-Key"] == "old"

    mount_secret(service, "new")

    service.wait_for("the new key", lambda: service.endpoint.headers[-1]["X-Key"] == "new")
    service.restart_load()
    assert service.pods("gateway").keys() == gateways


@pytest.mark.parametrize("provider", ["Http", "AwsLambda"])
def test_back_ends_that_quote_a_request_get_nothing_into_logs_status_events_or_metrics(service, provider):
    key, password, parameter = (secrets.token_hex(8) for _ in range(3))
    service.limit(1)
    service.add_endpoint(provider=provider, auth={"anonymous": True, "header": mount_secret(service, key)})
    service.start(burst=21, period=5, headers={"Authorization": password}, query={"access_token": parameter})
    (replica,) = service.serving("replica")

    for mood in (200, 400, 500, 403, "not-http"):
        service.endpoint.turn(mood)
    service.set_mood(replica, "indiscreet")
    service.wait_for("a quotation", lambda: any(password in reply.problem for reply in service.load.replies))
    service.load.stop()

    told = "\n".join(all_that_spillway_tells(service))
    assert "first/function: " in told
    assert [
        line
        for line in told.splitlines()
        if any(s in line for s in (key, password, parameter, service.load.mark))
    ] == []
    assert {headers.get("X-Key") for headers in service.endpoint.headers} == {key}
    assert not any("Authorization" in headers for headers in service.endpoint.headers)


def test_names_stay_text_in_metrics_and_headers(service):
    name = 'a"} 1\r\nInjected: yes\r\n\\{<b>'
    service.spec["modelName"] = name
    service.spec["variants"][0] |= {"modelName": f"{name} too", "revision": name}
    service.add_endpoint(price_per_second=1e-6)
    service.limit(1)
    service.start(burst=21, period=5)
    service.wait_for("spill", lambda: any(reply.tier == "serverless" for reply in service.load.replies))

    lines = [line for page in metrics_pages(service) for line in page.splitlines()]
    assert [line for line in lines if not METRICS_LINE.fullmatch(line)] == []
    assert not any("Injected" in headers for headers in service.endpoint.headers)
    service.assert_well(replicas=1, ordered=1)

    # A variant's name is the only one that an answer's headers carry.
    renamed = {"spec": {"variants": [service.variant(name)]}}
    with pytest.raises(ApiError, match=r"spec.variants\[0\].name"):
        service.cluster.patch(service.path, renamed)
