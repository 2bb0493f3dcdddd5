# A plain Prometheus rule file, which the chart wraps in a PrometheusRule. docs/monitoring.md has the runbooks.
groups:
- name: spillway-error-budget
  rules:
  # At a burn rate of 1, misses come exactly as fast as the objective allows.
  - record: spillway:error_budget:burn_rate5m
    expr: >-
      sum by (namespace, service) (rate(spillway_objective_misses_total[5m]))
      / sum by (namespace, service) (rate(spillway_request_duration_seconds_count[5m]))
      / (1 - max by (namespace, service) (spillway_objective_ratio))
  - record: spillway:error_budget:burn_rate30m
    expr: >-
      sum by (namespace, service) (rate(spillway_objective_misses_total[30m]))
      / sum by (namespace, service) (rate(spillway_request_duration_seconds_count[30m]))
      / (1 - max by (namespace, service) (spillway_objective_ratio))
  - record: spillway:error_budget:burn_rate1h
    expr: >-
      sum by (namespace, service) (rate(spillway_objective_misses_total[1h]))
      / sum by (namespace, service) (rate(spillway_request_duration_seconds_count[1h]))
      / (1 - max by (namespace, service) (spillway_objective_ratio))
  - record: spillway:error_budget:burn_rate6h
    expr: >-
      sum by (namespace, service) (rate(spillway_objective_misses_total[6h]))
      / sum by (namespace, service) (rate(spillway_request_duration_seconds_count[6h]))
      / (1 - max by (namespace, service) (spillway_objective_ratio))
  - record: spillway:error_budget:burn_rate3d
    expr: >-
      sum by (namespace, service) (rate(spillway_objective_misses_total[3d]))
      / sum by (namespace, service) (rate(spillway_request_duration_seconds_count[3d]))
      / (1 - max by (namespace, service) (spillway_objective_ratio))
  - alert: SpillwayBudgetBurningFast
    # Each `unless` asks the operator about the service's own slo.window. With no operator, the burn rate decides.
    expr: >-
      (spillway:error_budget:burn_rate5m > 14.4
        or (spillway:error_budget:burn_rate5m > 6 and spillway:error_budget:burn_rate30m > 6))
      unless (max by (namespace, service) (spillway_service_allowance_left_ratio)
        > 3600 * spillway:error_budget:burn_rate5m / max by (namespace, service) (spillway_service_objective_window_seconds))
    for: 10m
    labels: {severity: critical}
    annotations: {summary: "{{ $labels.namespace }}/{{ $labels.service }} is missing its objective badly."}
  - alert: SpillwayBudgetBurningSlowly
    expr: >-
      spillway:error_budget:burn_rate1h > 1
      unless max by (namespace, service) (spillway_service_allowance_left_ratio) >= 0
    for: 3h
    labels: {severity: warning}
    annotations: {summary: "{{ $labels.namespace }}/{{ $labels.service }} keeps missing its objective."}
- name: spillway-causes
  rules:
  - alert: SpillwayCostLimitReached
    expr: >-
      max by (namespace, service) (spillway_service_condition{reason="CostLimit"})
      or sum by (namespace, service) (rate(spillway_refusals_total{reason="cost_limit"}[5m])) > 0
    for: 2m
    labels: {severity: critical}
    annotations: {summary: "{{ $labels.namespace }}/{{ $labels.service }} is held back by its cost limit."}
  - alert: SpillwaySpillFailing
    expr: >-
      sum by (namespace, service) (rate(spillway_calls_total{tier="serverless", outcome=~"failed|throttled"}[15m]))
      / sum by (namespace, service) (rate(spillway_calls_total{tier="serverless"}[15m])) > 0.2
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Calls to the endpoints of {{ $labels.namespace }}/{{ $labels.service }} are failing."}
  - alert: SpillwayPoolStuck
    # A pool that is growing has nodes on the way too, but its count of Ready ones rises.
    expr: >-
      max by (pool) (spillway_pool_desired_nodes > spillway_pool_ready_nodes)
      unless max by (pool) (delta(spillway_pool_ready_nodes[5m])) > 0
      or max by (pool) (spillway_pool_condition{type="Ready", status="False"})
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "Pool {{ $labels.pool }} is not delivering the nodes that are needed."}
  - alert: SpillwayProfileDrift
    # A factor of 1.5 either way.
    expr: >-
      abs(ln(
        sum by (namespace, service, variant) (rate(spillway_call_duration_seconds_sum{tier="vm"}[30m]))
        / (sum by (namespace, service, variant) (rate(spillway_call_predicted_seconds_total{tier="vm"}[30m])) > 0)
      )) > 0.405
    for: 1h
    labels: {severity: warning}
    annotations: {summary: "{{ $labels.variant }} of {{ $labels.namespace }}/{{ $labels.service }} does not run as its profile says."}
  - alert: SpillwayTokensSlow
    expr: >-
      histogram_quantile(0.5, sum by (namespace, service, le) (rate(spillway_per_token_seconds_bucket[15m])))
      > max by (namespace, service) (spillway_objective_per_token_seconds)
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Most answers of {{ $labels.namespace }}/{{ $labels.service }} are written too slowly."}
  - alert: SpillwayStatisticsMissing
    expr: max by (namespace, service) (spillway_service_condition{reason="NoStatistics"})
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "The operator cannot see the traffic of {{ $labels.namespace }}/{{ $labels.service }}."}
  - alert: SpillwayOperatorDown
    expr: >-
      count(spillway_objective_ratio)
      unless sum(rate(spillway_operator_reconciles_total{result="success"}[5m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "No operator is planning, so nothing scales."}
