"""Writes the chart's Grafana dashboards."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "charts/spillway/monitoring"
SOURCE = {"type": "prometheus", "uid": "${source}"}
EACH = "namespace, service"
NAMED = "{{namespace}}/{{service}}"


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    queries: dict[str, str]  # By legend.
    description: str = ""
    kind: str = "timeseries"
    band: tuple[str, str] | None = None  # The legends of two series to fill between.


@dataclass(frozen=True)
class Services:
    """Builds queries, with a result for each service that `selector` matches."""

    selector: str

    def series(self, name: str, *labels: str) -> str:
        return f"spillway_{name}{{{', '.join((self.selector, *labels))}}}"

    def rate(self, name: str, *labels: str, by: str = EACH, over: str = "$__rate_interval") -> str:
        return f"sum by ({by}) (rate({self.series(name, *labels)}[{over}]))"

    def gauge(self, name: str, by: str = EACH) -> str:
        """Every operator and gateway reports the same value."""
        return f"max by ({by}) ({self.series(name)})"

    def latency(self, quantile: str, histogram: str = "request_duration_seconds") -> str:
        buckets = self.rate(f"{histogram}_bucket", by=f"{EACH}, le")
        return f"histogram_quantile({quantile}, {buckets})"

    def mean(self, histogram: str, by: str) -> str:
        return f"{self.rate(histogram + '_sum', by=by)} / {self.rate(histogram + '_count', by=by)}"

    @property
    def allowance_left(self) -> str:
        return self.gauge("service_allowance_left_ratio")

    def forecast(self, time: str, quantile: str) -> str:
        return (
            f"max({self.series('service_forecast_rows_per_second', f'for="{time}", quantile="{quantile}"')})"
        )

    @property
    def node_cost(self) -> str:
        return self.gauge("service_node_cost_dollars_per_hour")

    @property
    def call_cost(self) -> str:
        return f"3600 * {self.rate('serverless_cost_dollars_total')}"

    @property
    def saving(self) -> str:
        peak = f"max_over_time({self.rate('batch_rows_sum')}[$__range:$__interval])"
        nodes = f"ceil({peak} / {self.gauge('service_cheapest_node_rows_per_second')})"
        spent = f"avg_over_time(({self.node_cost} + {self.call_cost})[$__range:$__interval])"
        return f"1 - {spent} / ({nodes} * {self.gauge('service_cheapest_node_dollars_per_hour')} > 0)"

    @property
    def spilled(self) -> str:
        answers = self.rate("answers_total")
        return f"({self.rate('answers_total', 'tier="serverless"')} or 0 * {answers}) / {answers}"

    def headlines(self, legend: str) -> list[Panel]:
        allowance = "The part of the allowed misses that is unspent, over the service's own slo.window."
        saving = (
            "Against enough of the cheapest profiled node for the peak of the dashboard's time range, "
            "kept throughout and with no headroom."
        )
        return [
            Panel("Allowance left", "percentunit", {legend: self.allowance_left}, allowance, "stat"),
            Panel("Saving over a peak-sized fleet", "percentunit", {legend: self.saving}, saving, "stat"),
        ]


def fleet() -> list[Panel]:
    services = Services('namespace=~"$namespace"')
    nodes = {
        f"{{{{pool}}}} {state}": f"max by (pool) (spillway_pool_{state}_nodes)"
        for state in ("ready", "desired")
    }
    return [
        *services.headlines(NAMED),
        Panel(
            "p99 as a share of the objective",
            "percentunit",
            {NAMED: f"{services.latency('0.99')} / {services.gauge('objective_latency_seconds')}"},
        ),
        Panel("Requests", "reqps", {NAMED: services.rate("request_duration_seconds_count")}),
        Panel(
            "Cost an hour, by tier",
            "currencyUSD",
            {"nodes": f"sum({services.node_cost})", "serverless": f"sum({services.call_cost})"},
        ),
        Panel(
            "Cost an hour, by service", "currencyUSD", {NAMED: f"{services.node_cost} + {services.call_cost}"}
        ),
        Panel(
            "Billed an hour, by kind",
            "currencyUSD",
            {
                "{{kind}}": f"3600 * {services.rate('service_cost_dollars_total', by='kind')}",
                "idle, in all namespaces": "3600 * "
                "sum(rate(spillway_pool_idle_cost_dollars_total[$__rate_interval]))",
            },
            "As `spillway cost` has it.",
        ),
        Panel("Spill", "percentunit", {NAMED: services.spilled}),
        Panel("Nodes", "short", nodes),
    ]


def service() -> list[Panel]:
    one = Services('namespace="$namespace", service="$service"')
    by_variant = one.rate("answers_total", 'code=~"2.."', by="variant")
    accuracy = (
        f"sum({by_variant} * {one.gauge('service_variant_accuracy', by='variant')}) / sum({by_variant})"
    )
    backend, named = "variant, tier", "{{variant}} on {{tier}}"
    predicted = (
        f"{one.rate('call_predicted_seconds_total', by=backend)} / {one.rate('batch_rows_count', by=backend)}"
    )
    pools = f"max by (pool) (spillway_pool_ready_nodes) and on (pool) {one.series('service_replicas')}"
    return [
        *one.headlines("$service"),
        Panel(
            "Latency against the objective",
            "s",
            {
                "p50": one.latency("0.5"),
                "p99": one.latency("0.99"),
                "objective": one.gauge("objective_latency_seconds"),
            },
        ),
        Panel(
            "Requests",
            "reqps",
            {"all": one.rate("request_duration_seconds_count"), "missed": one.rate("objective_misses_total")},
        ),
        Panel(
            "Forecast and what came",
            "short",
            {
                "came": one.gauge("service_demand_rows_per_second"),
                "forecast": one.forecast("now", "0.5"),
                "forecast, 5%": one.forecast("now", "0.05"),
                "forecast, 95%": one.forecast("now", "0.95"),
                "one start-up ahead, 95%": one.forecast("ahead", "0.95"),
            },
            "Rows a second. Each forecast is drawn at the time that it was for.",
            band=("forecast, 5%", "forecast, 95%"),
        ),
        Panel("Allowance left over time", "percentunit", {"left": one.allowance_left}),
        Panel(
            "Cost an hour",
            "currencyUSD",
            {
                "nodes": one.node_cost,
                "serverless": one.call_cost,
                "limit": one.gauge("service_cost_limit_dollars_per_hour"),
            },
        ),
        Panel(
            "Replicas and nodes",
            "short",
            {
                "{{variant}} replicas on {{pool}}": one.gauge("service_replicas", by="variant, pool"),
                "all nodes of {{pool}}": pools,
            },
        ),
        Panel("Variant mix", "reqps", {named: one.rate("answers_total", by=backend)}),
        Panel(
            "Calls by revision",
            "reqps",
            {"{{revision}} {{outcome}}": one.rate("calls_total", by="revision, outcome")},
            "A request that a canary fails is sent again to the old revision, if that is safe.",
        ),
        Panel(
            "Time of a call, by revision",
            "s",
            {"{{revision}}": one.mean("call_duration_seconds", "revision")},
        ),
        Panel("Accuracy served", "short", {"mean": accuracy}, "In the service's own unit."),
        Panel("Rows in a batch", "short", {named: one.mean("batch_rows", backend)}),
        Panel(
            "Predicted against real latency",
            "s",
            {f"{named}, real": one.mean("call_duration_seconds", backend), f"{named}, profiled": predicted},
            "The mean time of a call. An endpoint's real time includes cold starts and the network.",
        ),
        Panel("Spill", "percentunit", {"requests": one.spilled}),
        Panel(
            "Warm instances and cold starts",
            "short",
            {
                "warm": f"sum({one.series('warm_instances')})",
                "cold starts a minute": f"60 * {one.rate('cold_starts_total')}",
            },
        ),
    ]


def tokens() -> list[Panel]:
    one = Services('namespace="$namespace", service="$service"')

    def against_objective(histogram: str, objective: str) -> dict[str, str]:
        quantiles = {"p50": one.latency("0.5", histogram), "p99": one.latency("0.99", histogram)}
        return quantiles | {"objective": one.gauge(objective)}

    cached, read = (
        one.rate("tokens_total", f'kind=~"{kinds}"', by="tier") for kinds in ("cached", "cached|input")
    )
    return [
        Panel("First token", "s", against_objective("request_duration_seconds", "objective_latency_seconds")),
        Panel("Each later token", "s", against_objective("per_token_seconds", "objective_per_token_seconds")),
        Panel(
            "Tokens a second", "short", {"{{kind}} on {{tier}}": one.rate("tokens_total", by="kind, tier")}
        ),
        Panel("Input found in a cache", "percentunit", {"{{tier}}": f"{cached} / {read}"}),
        Panel(
            "Cost of a million tokens",
            "currencyUSD",
            {"all": f"1e6 * ({one.node_cost} + {one.call_cost}) / 3600 / {one.rate('tokens_total')}"},
            "Nodes and hosted APIs together, over input and output.",
        ),
        Panel(
            "Engines against their profile",
            "short",
            {"{{variant}}, {{part}}": one.gauge("engine_slowdown_ratio", by="variant, part")},
            "Each part of an iteration's time over what the profile says.",
        ),
        Panel("Tokens a second, by key", "short", {"{{key}}": one.rate("tokens_total", by="key")}),
        Panel(
            "Cost an hour, by key",
            "currencyUSD",
            {"{{key}}": f"3600 * {one.rate('key_cost_dollars_total', by='key')}"},
        ),
    ]


def filling(lower: str, upper: str) -> dict[str, Any]:
    properties = [{"id": "custom.fillBelowTo", "value": lower}, {"id": "custom.fillOpacity", "value": 20}]
    return {"matcher": {"id": "byName", "options": upper}, "properties": properties}


def draw(number: int, panel: Panel) -> dict[str, Any]:
    targets = [
        {"refId": chr(ord("A") + i), "expr": query, "legendFormat": legend, "instant": panel.kind == "stat"}
        for i, (legend, query) in enumerate(panel.queries.items())
    ]
    return {
        "id": number + 1,
        "type": panel.kind,
        "title": panel.title,
        "description": panel.description,
        "gridPos": {"x": 12 * (number % 2), "y": 8 * (number // 2), "w": 12, "h": 8},
        "datasource": SOURCE,
        "fieldConfig": {
            "defaults": {"unit": panel.unit},
            "overrides": [filling(*panel.band)] if panel.band else [],
        },
        "targets": targets,
    }


def choice(label: str, among: str = "", many: bool = False) -> dict[str, Any]:
    query = f"label_values(spillway_objective_ratio{among}, {label})"
    variable = {"name": label, "type": "query", "datasource": SOURCE, "query": query, "refresh": 2}
    return variable | {"multi": many, "includeAll": many}


def dashboard(name: str, panels: list[Panel], *variables: dict[str, Any]) -> str:
    board = {
        "uid": f"spillway-{name}",
        "title": f"Spillway / {name.title()}",
        "tags": ["spillway"],
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": [{"name": "source", "type": "datasource", "query": "prometheus"}, *variables]},
        "panels": [draw(number, panel) for number, panel in enumerate(panels)],
    }
    return json.dumps(board, indent=2) + "\n"


def dashboards() -> dict[Path, str]:
    one_service = (choice("namespace"), choice("service", '{namespace="$namespace"}'))
    return {
        FOLDER / "fleet.json": dashboard("fleet", fleet(), choice("namespace", many=True)),
        FOLDER / "service.json": dashboard("service", service(), *one_service),
        FOLDER / "tokens.json": dashboard("tokens", tokens(), *one_service),
    }


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text)
