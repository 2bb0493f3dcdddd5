#pragma once

#include <prometheus/collectable.h>
#include <prometheus/registry.h>

#include "controllers/cluster.h"
#include "controllers/service/prospects.h"

namespace spillway {

// The state of services and pools, read afresh at each scrape, so that what is deleted leaves no series
// behind. docs/metrics.md describes each.
class ClusterMetrics final : public prometheus::Collectable {
 public:
  ClusterMetrics(const Cluster& cluster, const Prospects& prospects)
      : cluster_(cluster), prospects_(prospects) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;
  // The registry for the operator's own counters, which Collect includes.
  [[nodiscard]] prometheus::Registry& own() { return own_; }

 private:
  const Cluster& cluster_;
  const Prospects& prospects_;
  prometheus::Registry own_;
};

}  // namespace spillway
