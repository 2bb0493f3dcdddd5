#pragma once

#include <prometheus/collectable.h>
#include <prometheus/registry.h>

#include "controllers/cost/accountant.h"
#include "controllers/service/prospects.h"

namespace spillway {

// The state of services and pools, read afresh at each scrape, so that what is deleted leaves no series
// behind. docs/metrics.md describes each.
class ClusterMetrics final : public prometheus::Collectable {
 public:
  ClusterMetrics(const Cluster& cluster, const Prospects& prospects, std::vector<std::string> cost_labels)
      : cluster_(cluster), prospects_(prospects), cost_labels_(std::move(cost_labels)) {}

  // Has the dollars that `accountant` bills exported, for as long as it exists.
  void SetAccountant(std::weak_ptr<const Accountant> accountant) { accountant_ = std::move(accountant); }

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;
  // The registry for the operator's own counters, which Collect includes.
  [[nodiscard]] prometheus::Registry& own() { return own_; }

 private:
  const Cluster& cluster_;
  const Prospects& prospects_;
  std::vector<std::string> cost_labels_;
  std::atomic<std::weak_ptr<const Accountant>> accountant_;
  prometheus::Registry own_;
};

}  // namespace spillway
