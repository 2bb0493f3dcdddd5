#include "simulator/output/timeline.h"

#include <algorithm>
#include <set>

#include "lib/report/table.h"

namespace spillway::simulator {
namespace {

using report::Style;

constexpr double kMaxSpans = 400;

report::Chart OverTime(std::string title, std::string unit) {
  return {.title = std::move(title),
          .x = {.title = "Time", .scale = report::Scale::kTime},
          .y = {.title = std::move(unit)}};
}

}  // namespace

Timeline::Timeline(const Scenario& scenario)
    : scenario_(scenario),
      width_(std::ceil(scenario.duration().count() / kMaxSpans)),
      spans_(static_cast<size_t>(std::ceil(scenario.duration() / width_))),
      services_(scenario.traces.size(), {.spans = std::vector<Span>(spans_)}) {}

size_t Timeline::SpanOf(TimePoint time) const {
  return std::min(spans_ - 1, static_cast<size_t>(std::max(0.0, time.time_since_epoch() / width_)));
}

void Timeline::OnNode(const Node& node) {
  std::vector<double>& counts = nodes_.try_emplace(std::string(node.pool), spans_).first->second;
  for (size_t span = SpanOf(node.ordered); span <= SpanOf(node.released); ++span) {
    const TimePoint start(width_ * span);
    const TimePoint end = std::min(start + width_, TimePoint(scenario_.duration()));
    counts[span] += (std::min(node.released, end) - std::max(node.ordered, start)) / (end - start);
  }
}

void Timeline::OnRequest(const Request& request) {
  Service& service = services_[request.service];
  Span& span = service.spans[SpanOf(request.arrived)];
  ++span.requests;
  span.spilled += request.spilled ? 1 : 0;
  span.input_tokens += request.tokens.input;
  span.output_tokens += request.tokens.output;
  if (SpanOf(request.finished) != service.current) {
    const double percentile = scenario_.manifests.services[request.service].slo.percentile;
    if (service.latency.count() > 0)
      service.spans[service.current].latency = service.latency.Percentile(percentile).count();
    if (service.per_token.count() > 0)
      service.spans[service.current].per_token = service.per_token.Percentile(percentile).count();
    service.current = SpanOf(request.finished);
    service.latency = service.per_token = {};
  }
  const Timing timing = request.timing();
  if (request.batch >= 0) service.latency.Add(timing.latency);
  if (timing.per_token > 0s) service.per_token.Add(timing.per_token);
}

void Timeline::OnPlan(size_t service, const Plan& plan, TimePoint now) {
  Span& span = services_[service].spans[SpanOf(now)];
  span.replanned = true;
  span.planned.clear();
  for (const Group& group : plan.groups) span.planned[group.variant + " replicas"] += group.replicas;
  for (const PlannedEndpoint& endpoint : plan.endpoints) {
    if (!endpoint.api) span.planned["warm functions"] += endpoint.warm;
  }
}

void Timeline::OnProspect(size_t service, const Prospect& prospect, TimePoint now) {
  Span& span = services_[service].spans[SpanOf(now)];
  span.allowance_left = std::fmin(span.allowance_left, prospect.allowance_left);
  if (!prospect.due) return;
  ++span.forecasts;
  span.forecast.low += prospect.due->low / scenario_.RowsOf(service);
  span.forecast.high += prospect.due->high / scenario_.RowsOf(service);
}

report::Curve Timeline::CurveOf(std::string name, Style style,
                                const std::function<double(size_t)>& value) const {
  report::Curve curve{.name = std::move(name), .style = style};
  for (size_t span = 0; span < spans_; ++span)
    curve.dots.push_back({.x = (width_ * span).count(), .y = value(span)});
  curve.dots.push_back({.x = scenario_.duration().count(), .y = curve.dots.back().y});
  return curve;
}

report::Chart Timeline::Nodes() const {
  report::Chart chart = OverTime("Nodes billed", "Nodes");
  for (const auto& [pool, counts] : nodes_)
    chart.curves.push_back(CurveOf(pool, Style::kArea, [&](size_t span) { return counts[span]; }));
  if (nodes_.empty()) chart.curves.push_back(CurveOf("none", Style::kSteps, [](size_t) { return 0.0; }));
  return chart;
}

double Timeline::SecondsIn(size_t span) const {
  return std::min(width_, scenario_.duration() - (width_ * span)).count();
}

report::Chart Timeline::AgainstObjective(size_t service, std::string title, Seconds objective,
                                         double Span::* ended, Histogram Service::* current) const {
  const Service& own = services_[service];
  const double percentile = scenario_.manifests.services[service].slo.percentile;
  report::Chart chart = OverTime(std::move(title) + " against the objective", "Milliseconds");
  chart.y.scale = report::Scale::kLog;
  const auto measured = [&](size_t span) {
    const Histogram& times = own.*current;
    return 1000 * (span == own.current && times.count() > 0 ? times.Percentile(percentile).count()
                                                            : own.spans[span].*ended);
  };
  chart.curves = {CurveOf(std::format("p{:g}", percentile), Style::kSteps, measured),
                  CurveOf("objective", Style::kDashed, [&](size_t) { return objective / 1ms; })};
  return chart;
}

std::vector<report::Chart> Timeline::TimesOf(size_t service) const {
  const Objective& slo = scenario_.manifests.services[service].slo;
  if (!slo.CountsTokens())
    return {AgainstObjective(service, "Latency", slo.latency, &Span::latency, &Service::latency)};
  const std::vector<Span>& spans = services_[service].spans;
  report::Chart tokens = OverTime("Tokens", "Tokens a second");
  tokens.curves = {
      CurveOf("input", Style::kArea, [&](size_t span) { return spans[span].input_tokens / SecondsIn(span); }),
      CurveOf("output", Style::kArea,
              [&](size_t span) { return spans[span].output_tokens / SecondsIn(span); })};
  return {tokens, AgainstObjective(service, "First token", slo.latency, &Span::latency, &Service::latency),
          AgainstObjective(service, "Time per token", slo.per_token, &Span::per_token, &Service::per_token)};
}

std::vector<report::Chart> Timeline::ChartsOf(size_t service) const {
  const std::vector<Span>& spans = services_[service].spans;
  const Objective& slo = scenario_.manifests.services[service].slo;

  report::Chart traffic = OverTime("Traffic, in means of " + ShowDuration(width_), "Requests a second");
  traffic.curves = {
      CurveOf("all", Style::kArea, [&](size_t span) { return spans[span].requests / SecondsIn(span); }),
      CurveOf("spilled", Style::kArea, [&](size_t span) { return spans[span].spilled / SecondsIn(span); })};

  report::Chart fleet = OverTime("Planned fleet", "Count");
  std::set<std::string> kinds;
  for (const Span& span : spans) {
    for (const auto& [kind, count] : span.planned) kinds.insert(kind);
  }
  for (const std::string& kind : kinds) {
    double count = 0;
    fleet.curves.push_back(CurveOf(kind, Style::kSteps, [&](size_t span) {
      if (spans[span].replanned)
        count = spans[span].planned.contains(kind) ? spans[span].planned.at(kind) : 0;
      return count;
    }));
  }

  std::vector<report::Chart> charts = TimesOf(service);
  charts.insert(charts.begin(), {traffic, fleet});
  if (std::ranges::none_of(spans, [](const Span& span) { return span.forecasts > 0; })) return charts;

  report::Chart forecast = OverTime("Forecast, made one start-up before, and what came", "Requests a second");
  report::Curve band = CurveOf("forecast, 5% to 95%", Style::kBand, [&](size_t span) {
    return spans[span].forecast.high / spans[span].forecasts;
  });
  for (size_t dot = 0; dot < band.dots.size(); ++dot) {
    const Span& span = spans[std::min(dot, spans_ - 1)];
    band.dots[dot].y_from = span.forecast.low / span.forecasts;
  }
  forecast.curves = {band, traffic.curves.front()};
  forecast.curves.back().name = "what came";
  forecast.curves.back().style = Style::kSteps;

  report::Chart allowance = OverTime("Allowance of misses left, over " + ShowDuration(slo.window), "Percent");
  allowance.curves = {CurveOf("left", Style::kSteps, [&](size_t span) {
    return 100 * std::clamp(spans[span].allowance_left, 0.0, 1.0);
  })};
  charts.insert(charts.begin() + 1, forecast);
  charts.push_back(allowance);
  return charts;
}

}  // namespace spillway::simulator
