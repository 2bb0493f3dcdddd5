#pragma once

#include <memory>
#include <string>

#include "gateway/dispatch/lane.h"
#include "lib/api/inference_service.h"

namespace prometheus {
struct MetricFamily;
}

// The gateway's Prometheus metrics; docs/metrics.md describes each. Recording is for one thread.

namespace spillway::gateway {

// The metrics of one revision of a variant on one tier.
class BackendMetrics {
 public:
  virtual ~BackendMetrics() = default;
  virtual void CountBatch(int rows, const LatencyCurve& profile) = 0;
  virtual void CountCall(Outcome outcome, Seconds took) = 0;
  virtual void CountAnswer(int status) = 0;
  virtual void CountTokens(const std::string& key, const TokenCounts& tokens) = 0;
};

// The metrics of the whole gateway.
class Metrics {
 public:
  // The current values of the gauges.
  struct Levels {
    size_t waiting = 0;
    size_t connections = 0;
    size_t buffered_bytes = 0;
    int warm_instances = 0;
    size_t ejected = 0;
    bool dispatching = false;
  };

  static std::unique_ptr<Metrics> Make();
  virtual ~Metrics() = default;

  // Adds its series to `families`, which may have those of the pod's other seats. Safe from any thread.
  virtual void AddTo(std::vector<prometheus::MetricFamily>& families) const = 0;
  virtual std::shared_ptr<BackendMetrics> ForBackend(const std::string& variant, const std::string& revision,
                                                     const std::string& tier) = 0;

  // Restarts the latency histogram if the objective has changed, as one of its bounds is the objective.
  virtual void SetObjective(const Objective& objective) = 0;
  virtual void SetLevels(const Levels& levels) = 0;
  virtual void CountTiming(const Timing& timing, bool succeeded) = 0;
  virtual void CountAlone(std::string_view reason) = 0;
  virtual void CountRefusal(std::string_view reason) = 0;
  virtual void CountHop(bool answered) = 0;
  virtual void CountAbandoned() = 0;
  virtual void CountStreamed(int messages) = 0;
  virtual void CountColdStart() = 0;
  virtual void CountCost(double dollars) = 0;
  virtual void CountKeyCost(const std::string& key, const std::string& tier, double dollars) = 0;
  // Sets how each variant's engines differ from their profile.
  virtual void SetSlowdowns(const std::map<std::string, IterationParts>& by_variant) = 0;
};

}  // namespace spillway::gateway
