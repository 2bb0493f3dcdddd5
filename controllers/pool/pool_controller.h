#pragma once

#include <map>
#include <string>

#include "controllers/pool/drift_watch.h"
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
  // What the controller remembers of one pool between passes.
  struct Memory {
    std::string uid;
    StatusWriter status;
    // When each node that is about to be condemned was found empty.
    std::map<std::string, TimePoint> empty_since;
    std::optional<int> count;  // The scale target's replica count, as last read or written.
    // The last two times that something else changed the scale target's count, the earlier first.
    std::array<TimePoint, 2> overruled;

    // Since when only other workloads' pods have held up the pool's deletion.
    std::optional<TimePoint> busy_since;
    LingerGauge linger;
    DriftWatch drift;

    // Returns the pool's Ready condition, given the result of reading its scale target. Also records whether
    // something else has changed the target's count.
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
