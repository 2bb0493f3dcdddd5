#pragma once

#include <map>
#include <vector>

#include "lib/api/histogram.h"
#include "lib/report/chart.h"
#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// Follows a run in a few hundred equal spans of time, and charts it.
class Timeline final : public Observer {
 public:
  explicit Timeline(const Scenario& scenario);

  void OnNode(const Node& node) override;
  void OnRequest(const Request& request) override;
  void OnPlan(size_t service, const Plan& plan, TimePoint now) override;
  void OnProspect(size_t service, const Prospect& prospect, TimePoint now) override;

  [[nodiscard]] report::Chart Nodes() const;
  // A service's traffic with its spill, its replicas, and its latency against the objective. If its policy
  // forecasts, the traffic has the forecast, and the allowance has a chart.
  [[nodiscard]] std::vector<report::Chart> ChartsOf(size_t service) const;

 private:
  struct Span {
    double requests = 0;
    double spilled = 0;
    double latency = NAN;
    double per_token = NAN;
    double input_tokens = 0;
    double output_tokens = 0;
    std::map<std::string, int> planned;  // Replicas by variant, and warm instances, at the end of the span.
    bool replanned = false;
    Band forecast;  // The sum of the forecasts that were due in the span.
    double forecasts = 0;
    double allowance_left = NAN;  // The least in the span.
  };
  struct Service {
    std::vector<Span> spans;
    size_t current = 0;
    // Of the requests that finished in the current span.
    Histogram latency;
    Histogram per_token;
  };

  [[nodiscard]] double SecondsIn(size_t span) const;
  [[nodiscard]] report::Chart AgainstObjective(size_t service, std::string title, Seconds objective,
                                               double Span::* ended, Histogram Service::* current) const;
  [[nodiscard]] std::vector<report::Chart> TimesOf(size_t service) const;
  [[nodiscard]] size_t SpanOf(TimePoint time) const;
  [[nodiscard]] report::Curve CurveOf(std::string name, report::Style style,
                                      const std::function<double(size_t)>& value) const;

  const Scenario& scenario_;
  Seconds width_;
  size_t spans_;
  std::vector<Service> services_;
  std::map<std::string, std::vector<double>, std::less<>> nodes_;  // The mean count in each span, by pool.
};

}  // namespace spillway::simulator
