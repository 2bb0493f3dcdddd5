#pragma once

#include <map>
#include <string>

#include "controllers/pool/linger_gauge.h"
#include "controllers/pool/pool_release.h"
#include "controllers/pool/pool_survey.h"
#include "controllers/status_writer.h"

namespace spillway {

// Carries out each node pool's next step: the only writer of replica counts, cordons and node counts.
// For one thread at a time.
class PoolController {
 public:
  PoolController(kube::Client& client, const Cluster& cluster, kube::Events& events)
      : client_(client), cluster_(cluster), events_(events) {}

  Result<kube::Requeue> Reconcile(const std::string& name, TimePoint now);

 private:
  struct Memory {
    std::string uid;
    StatusWriter status;
    std::map<std::string, TimePoint> empty_since;  // For nodes that are about to be condemned.
    std::optional<int> count;                      // The scale target's, as it was last read or written.
    std::array<TimePoint, 2>
        overruled;  // The last two times that something else changed it, the earlier first.

    std::optional<TimePoint> busy_since;  // Since when only other pods have kept a deleted pool.
    LingerGauge linger;

    // The Ready condition, by what reading the scale target gave.
    StatusWriter::Finding Judge(const ScaleTargetRef& ref, const Result<ScaleTarget>& read, TimePoint now);
  };

  Result<kube::Requeue> ReconcileNodes(const PoolObject& object, Memory& memory, TimePoint now);
  bool Retains(const PoolObject& object, Holdings holdings, Memory& memory, TimePoint now);
  Result<> MovePods(const std::string& name, const PoolSurvey& survey, const PoolStep& step);
  Result<> Resize(const PoolObject& object, const PoolSurvey& survey, const PoolStep& step,
                  ScaleTarget& target, Memory& memory, TimePoint now);
  Result<bool> IsEmpty(const PoolSurvey& survey, const std::string& node);

  kube::Client& client_;
  const Cluster& cluster_;
  kube::Events& events_;
  std::map<std::string, Memory> memories_;
};

}  // namespace spillway
