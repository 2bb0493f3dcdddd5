#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "planner/rollout/packing.h"
#include "simulator/interference.h"
#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// Simulates a node pool with all that Kubernetes and a cloud do for it: Deployments, the scheduler, boots and
// the bill. The operator's real packing code drives it. An autoscaled pool is assumed to react to pending
// pods at once, and to keep an empty node for its `linger`.
class SimulatedPool {
 public:
  // What a plan asks of the pool for one group.
  struct Demand {
    Resources requests;
    int replicas = 0;
    Seconds startup{};
    Seconds drain{};  // How long a replica keeps its room after it has left routing.
  };

  SimulatedPool(std::string name, NodePool pool, const Hardships& hardships, Observer& observer,
                Interference& interference);

  // Sets what the plans ask of a group. It takes effect at the next Advance.
  void Ask(const std::string& group, const Demand& demand);
  // Until this is called, nodes and replicas start at once: a run begins with its fleet in place.
  void Begin() { begun_ = true; }
  void Advance(TimePoint now);
  [[nodiscard]] TimePoint NextEvent() const;
  // Releases every node. Later changes are not billed.
  void Close(TimePoint now);

  // The names of the group's Ready replicas.
  [[nodiscard]] std::vector<std::string> Ready(const std::string& group) const;
  [[nodiscard]] const PoolState& state() const { return state_; }
  // The number of nodes that the last pass aimed for.
  [[nodiscard]] int needed() const { return needed_; }

  // Faults to inject. Each happens without notice, and the pool reacts at the next Advance.
  void LoseNode(const std::string& node, TimePoint now);
  void KillReplica(const std::string& pod);
  void SetDelivering(bool delivering);

 private:
  bool Step(TimePoint now);
  bool MayWrite(TimePoint now);
  void MovePods(const PoolStep& step, TimePoint now);
  void Scale(const std::string& group, int replicas, TimePoint now);
  bool Resize(const PoolStep& step, TimePoint now);
  void Replace(const std::function<bool(const PoolState::Pod&)>& is_lost);
  bool Schedule(TimePoint now);
  bool FinishChanges(TimePoint now);
  [[nodiscard]] TimePoint NextPeriod() const;
  void Deliver(TimePoint now);
  void Remove(const std::string& node, TimePoint now);
  void Release(const std::string& node, TimePoint now);
  [[nodiscard]] Seconds Delay(Seconds declared) const { return begun_ ? declared * boot_ : 0s; }

  std::string name_;
  NodePool pool_;
  double boot_;
  Seconds drain_;
  Availability availability_{.period = Seconds(kUnlimited), .nodes = {std::numeric_limits<int>::max()}};
  size_t period_ = 0;
  Observer& observer_;
  Interference& interference_;

  PoolState state_;
  std::map<std::string, Seconds> drains_;       // By group.
  std::map<std::string, Seconds> startups_;     // A replica's start-up time, by group.
  std::map<std::string, TimePoint> ordered_;    // When the cloud accepted the order for each node.
  std::map<std::string, TimePoint> lingering_;  // When each empty node will go.
  std::map<std::string, TimePoint> changing_;   // When each node or pod will be ready, or have stopped.
  TimePoint retry_at_ = kNever;                 // When to retry after a pass that failed.
  int needed_ = 0;
  int64_t names_ = 0;
  bool begun_ = false;
  bool delivering_ = true;
  bool pass_is_due_ = true;
};

}  // namespace spillway::simulator
