# For `promtool test rules`. Each case has a series that must fire and one that must not.
rule_files: [../../charts/spillway/monitoring/rules.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'spillway_objective_ratio{namespace="a", service="broken"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="broken"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="broken"}', values: 0+200x300}
  - {series: 'spillway_objective_ratio{namespace="a", service="leaky"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="leaky"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="leaky"}', values: 0+20x300}
  - {series: 'spillway_objective_ratio{namespace="a", service="fine"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="fine"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="fine"}', values: 0+5x300}
  - {series: 'spillway_objective_ratio{namespace="a", service="recovered"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="recovered"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="recovered"}', values: 0+200x10 2000+0x290}
  alert_rule_test:
  - eval_time: 70m
    alertname: SpillwayBudgetBurningFast
    exp_alerts:
    - exp_labels: {namespace: a, service: broken, severity: critical}
      exp_annotations: {summary: "a/broken is missing its objective badly."}
  - eval_time: 299m
    alertname: SpillwayBudgetBurningSlowly
    exp_alerts:
    - exp_labels: {namespace: a, service: broken, severity: warning}
      exp_annotations: {summary: "a/broken keeps missing its objective."}
    - exp_labels: {namespace: a, service: leaky, severity: warning}
      exp_annotations: {summary: "a/leaky keeps missing its objective."}
# The same misses are judged by each service's own window.
- interval: 1m
  input_series:
  - {series: 'spillway_objective_ratio{namespace="a", service="hourly"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="hourly"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="hourly"}', values: 0+70x300}
  - {series: 'spillway_service_objective_window_seconds{namespace="a", service="hourly"}', values: 3600+0x300}
  - {series: 'spillway_service_allowance_left_ratio{namespace="a", service="hourly"}', values: -6+0x300}
  - {series: 'spillway_objective_ratio{namespace="a", service="weekly"}', values: 0.99+0x300}
  - {series: 'spillway_request_duration_seconds_count{namespace="a", service="weekly"}', values: 0+1000x300}
  - {series: 'spillway_objective_misses_total{namespace="a", service="weekly"}', values: 0+70x300}
  - {series: 'spillway_service_objective_window_seconds{namespace="a", service="weekly"}', values: 604800+0x300}
  - {series: 'spillway_service_allowance_left_ratio{namespace="a", service="weekly"}', values: 0.5+0x300}
  alert_rule_test:
  - eval_time: 30m
    alertname: SpillwayBudgetBurningFast
    exp_alerts:
    - exp_labels: {namespace: a, service: hourly, severity: critical}
      exp_annotations: {summary: "a/hourly is missing its objective badly."}
  - eval_time: 299m
    alertname: SpillwayBudgetBurningSlowly
    exp_alerts:
    - exp_labels: {namespace: a, service: hourly, severity: warning}
      exp_annotations: {summary: "a/hourly keeps missing its objective."}
- interval: 1m
  input_series:
  - {series: 'spillway_service_condition{namespace="a", service="held", reason="CostLimit"}', values: 1+0x100}
  - {series: 'spillway_service_condition{namespace="a", service="blind", reason="NoStatistics"}', values: 1+0x100}
  - {series: 'spillway_service_condition{namespace="a", service="fine", reason="InTime"}', values: 1+0x100}
  - {series: 'spillway_refusals_total{namespace="a", service="refusing", reason="cost_limit"}', values: 0+9x100}
  - {series: 'spillway_refusals_total{namespace="a", service="fine", reason="cost_limit"}', values: 9+0x100}
  - {series: 'spillway_calls_total{namespace="a", service="denied", tier="serverless", outcome="failed"}', values: 0+30x100}
  - {series: 'spillway_calls_total{namespace="a", service="denied", tier="serverless", outcome="answered"}', values: 0+30x100}
  - {series: 'spillway_calls_total{namespace="a", service="fine", tier="serverless", outcome="failed"}', values: 0+1x100}
  - {series: 'spillway_calls_total{namespace="a", service="fine", tier="serverless", outcome="answered"}', values: 0+30x100}
  - {series: 'spillway_call_duration_seconds_sum{namespace="a", service="model", tier="vm", variant="slow"}', values: 0+10x100}
  - {series: 'spillway_call_predicted_seconds_total{namespace="a", service="model", tier="vm", variant="slow"}', values: 0+5x100}
  - {series: 'spillway_call_duration_seconds_sum{namespace="a", service="model", tier="vm", variant="right"}', values: 0+10x100}
  - {series: 'spillway_call_predicted_seconds_total{namespace="a", service="model", tier="vm", variant="right"}', values: 0+9x100}
  - {series: 'spillway_call_duration_seconds_sum{namespace="a", service="model", tier="vm", variant="unprofiled"}', values: 0+10x100}
  - {series: 'spillway_call_predicted_seconds_total{namespace="a", service="model", tier="vm", variant="unprofiled"}', values: 0+0x100}
  - {series: 'spillway_pool_desired_nodes{pool="stuck"}', values: 3+0x100}
  - {series: 'spillway_pool_ready_nodes{pool="stuck"}', values: 1+0x100}
  - {series: 'spillway_pool_desired_nodes{pool="growing"}', values: 2+1x100}
  - {series: 'spillway_pool_ready_nodes{pool="growing"}', values: 0+1x100}
  - {series: 'spillway_pool_desired_nodes{pool="full"}', values: 3+0x100}
  - {series: 'spillway_pool_ready_nodes{pool="full"}', values: 3+0x100}
  - {series: 'spillway_objective_ratio{namespace="a", service="fine"}', values: 0.99+0x100}
  - {series: 'spillway_operator_reconciles_total{result="success"}', values: 0+10x30 300+0x70}
  alert_rule_test:
  - eval_time: 10m
    alertname: SpillwayCostLimitReached
    exp_alerts:
    - exp_labels: {namespace: a, service: held, severity: critical}
      exp_annotations: {summary: "a/held is held back by its cost limit."}
    - exp_labels: {namespace: a, service: refusing, severity: critical}
      exp_annotations: {summary: "a/refusing is held back by its cost limit."}
  - eval_time: 20m
    alertname: SpillwaySpillFailing
    exp_alerts:
    - exp_labels: {namespace: a, service: denied, severity: warning}
      exp_annotations: {summary: "Calls to the endpoints of a/denied are failing."}
  - eval_time: 20m
    alertname: SpillwayStatisticsMissing
    exp_alerts:
    - exp_labels: {namespace: a, service: blind, severity: warning}
      exp_annotations: {summary: "The operator cannot see the traffic of a/blind."}
  - eval_time: 20m
    alertname: SpillwayPoolStuck
    exp_alerts:
    - exp_labels: {pool: stuck, severity: warning}
      exp_annotations: {summary: "Pool stuck is not delivering the nodes that are needed."}
  - eval_time: 70m
    alertname: SpillwayProfileDrift
    exp_alerts:
    - exp_labels: {namespace: a, service: model, variant: slow, severity: warning}
      exp_annotations: {summary: "slow of a/model does not run as its profile says."}
  - eval_time: 20m
    alertname: SpillwayOperatorDown
    exp_alerts: []
  - eval_time: 50m
    alertname: SpillwayOperatorDown
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: "No operator is planning, so nothing scales."}
- interval: 1m
  input_series:
  - {series: 'spillway_objective_per_token_seconds{namespace="a", service="slow"}', values: 0.1+0x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="slow", le="0.1"}', values: 0+30x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="slow", le="0.2"}', values: 0+100x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="slow", le="+Inf"}', values: 0+100x60}
  - {series: 'spillway_objective_per_token_seconds{namespace="a", service="fine"}', values: 0.1+0x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="fine", le="0.1"}', values: 0+90x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="fine", le="0.2"}', values: 0+100x60}
  - {series: 'spillway_per_token_seconds_bucket{namespace="a", service="fine", le="+Inf"}', values: 0+100x60}
  alert_rule_test:
  - eval_time: 30m
    alertname: SpillwayTokensSlow
    exp_alerts:
    - exp_labels: {namespace: a, service: slow, severity: warning}
      exp_annotations: {summary: "Most answers of a/slow are written too slowly."}
