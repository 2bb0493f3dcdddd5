#include "simulator/bill/service_page.h"

#include <cmath>

#include "lib/report/page.h"

namespace spillway::simulator {
namespace {

using report::Style;

constexpr int64_t kMaxSpans = 400;

// The stretch of a history that a page shows.
struct Stretch {
  const TrafficHistory& history;
  int64_t from = 0;  // A minute.
  std::vector<Hour> hours;

  [[nodiscard]] double SecondsTo(int64_t minute) const { return 60.0 * static_cast<double>(minute - from); }
  // The part of `hour` that the history covers, from the first minute in which it saw the service.
  [[nodiscard]] double PartOf(const Hour& hour) const {
    const int64_t start = 60 * std::max(60 * hour.number, history.first());
    const int64_t end = std::min(3600 * (hour.number + 1), history.observed_until());
    return static_cast<double>(std::max<int64_t>(1, end - start)) / kSecondsPerHour;
  }

  [[nodiscard]] report::Curve ByHour(std::string name, Style style,
                                     const std::function<double(const Hour&)>& value) const {
    report::Curve curve{.name = std::move(name), .style = style};
    for (const Hour& hour : hours) {
      const int64_t end = std::min(60 * (hour.number + 1), history.end());
      if (!curve.dots.empty() && curve.dots.back().x < SecondsTo(60 * hour.number))
        curve.dots.push_back({.x = curve.dots.back().x, .y = NAN});
      for (const int64_t minute : {std::max(from, 60 * hour.number), std::max(from, end)})
        curve.dots.push_back({.x = SecondsTo(minute), .y = value(hour)});
    }
    return curve;
  }
};

report::Chart OverTime(std::string title, std::string unit, std::vector<report::Curve> curves) {
  return {.title = std::move(title),
          .x = {.title = "Time", .scale = report::Scale::kTime},
          .y = {.title = std::move(unit)},
          .curves = std::move(curves)};
}

report::Chart TrafficChart(const Stretch& stretch, bool counts_tokens) {
  const int64_t end = stretch.history.end();
  const int64_t width = (end - stretch.from + kMaxSpans - 1) / kMaxSpans;
  report::Curve means{.name = "mean", .style = Style::kArea};
  report::Curve peaks{.name = "highest burst", .style = Style::kSteps};
  for (int64_t start = stretch.from; start < end; start += width) {
    double sum = 0;
    double known = 0;
    double peak = NAN;
    for (int64_t minute = start; minute < start + width; ++minute) {
      const std::optional<Minute> traffic = stretch.history.At(minute);
      if (!traffic) continue;
      sum += traffic->mean;
      ++known;
      peak = std::fmax(peak, traffic->peak);
    }
    means.dots.push_back({.x = stretch.SecondsTo(start), .y = known > 0 ? sum / known : NAN});
    peaks.dots.push_back({.x = stretch.SecondsTo(start), .y = peak});
  }
  for (report::Curve* curve : {&means, &peaks})
    curve->dots.push_back({.x = stretch.SecondsTo(end), .y = curve->dots.back().y});
  return OverTime("Traffic, in means of " + ShowDuration(1min * width),
                  counts_tokens ? "Requests a second" : "Rows a second", {means, peaks});
}

}  // namespace

Result<std::string> ServicePage(const InferenceService& service, const TrafficHistory& history, int64_t from,
                                const StatedHpa& hpa, const std::optional<HpaReplay>& replay) {
  Stretch stretch{.history = history, .from = std::max(from - (from % 60), history.first())};
  if (stretch.from >= history.end()) return Fail("{} has no history of that time yet", service.name);
  std::ranges::copy_if(history.hours(), std::back_inserter(stretch.hours),
                       [&](const Hour& hour) { return hour.number >= stretch.from / 60; });
  const auto hpa_per_hour = [&](const Hour& hour) {
    const std::optional<double> nodes =
        replay ? replay->MeanNodes(60 * hour.number, 60 * (hour.number + 1)) : std::nullopt;
    return nodes ? *nodes * replay->node_price_per_hour : NAN;
  };
  Hour sum;
  double hpa_cost = 0;
  for (const Hour& hour : stretch.hours) {
    sum.misses += hour.misses;
    sum.node_cost += hour.node_cost;
    sum.calls_cost += hour.calls_cost;
    hpa_cost += hpa_per_hour(hour) * stretch.PartOf(hour);
  }

  const Objective& slo = service.slo;
  const std::string calls = slo.CountsTokens() ? "tokens" : "calls";
  report::Page page(std::format("{} in {}", service.name, service.ns));
  page.AddParagraph(
      std::format("{} from {:%F %R} UTC, as its gateways measured it. Its objective is {:g}% within {}.",
                  ShowDuration(1min * (history.end() - stretch.from)),
                  std::chrono::sys_seconds(1min * stretch.from), slo.percentile, slo.Text()));
  Table table({"Requests", "In time", "Total", "Nodes", slo.CountsTokens() ? "Tokens" : "Calls", "HPA"});
  table.Add({ShowCount(sum.misses.requests),
             sum.misses.requests > 0 ? ShowShare(1 - (sum.misses.missed / sum.misses.requests)) : "",
             ShowDollars(sum.node_cost + sum.calls_cost), ShowDollars(sum.node_cost),
             ShowDollars(sum.calls_cost), hpa_cost > 0 ? ShowDollars(hpa_cost) : ""});
  page.Add(table);
  if (replay) {
    page.AddParagraph(
        std::format("HPA is an estimate of the room that {} would have requested.", hpa.Text()));
  }
  page.Add(TrafficChart(stretch, slo.CountsTokens()));
  if (stretch.hours.empty()) return page.Html();

  const auto missed = [](const Hour& hour) {
    return 100 * hour.misses.missed / std::max(1.0, hour.misses.requests);
  };
  page.Add(OverTime(
      "Requests that missed the objective, by the hour", "Percent",
      {stretch.ByHour("missed", Style::kSteps, missed),
       stretch.ByHour("allowed", Style::kDashed, [&](const Hour&) { return 100 * slo.MissBudget(); })}));
  report::Chart cost = OverTime(
      "Cost", "Dollars an hour",
      {stretch.ByHour(
           "nodes and " + calls, Style::kArea,
           [&](const Hour& hour) { return (hour.node_cost + hour.calls_cost) / stretch.PartOf(hour); }),
       stretch.ByHour(calls, Style::kArea,
                      [&](const Hour& hour) { return hour.calls_cost / stretch.PartOf(hour); })});
  if (replay) cost.curves.push_back(stretch.ByHour("HPA", Style::kDashed, hpa_per_hour));
  page.Add(cost);
  return page.Html();
}

}  // namespace spillway::simulator
