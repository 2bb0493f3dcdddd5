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

// A node pool with all that Kubernetes and a cloud do for it: Deployments, the scheduler, boots and the bill.
// The shipped packing drives it. A pool that follows pending pods is taken to follow them at once, and to
// keep an empty node for its `linger`.
class SimulatedPool {
 public:
  struct Demand {
    Resources requests;
    int replicas = 0;
    Seconds startup{};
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
  // The nodes that the last pass was heading for.
  [[nodiscard]] int needed() const { return needed_; }

  // Each of these is without notice, and is answered at the next Advance.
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
  std::map<std::string, Seconds> startups_;     // By group.
  std::map<std::string, TimePoint> ordered_;    // By node, for those that the cloud has taken up.
  std::map<std::string, TimePoint> lingering_;  // When each empty node will go.
  std::map<std::string, TimePoint> changing_;   // When each node or pod will be ready, or have stopped.
  TimePoint retry_at_ = kNever;                 // After a pass that failed.
  int needed_ = 0;
  int64_t names_ = 0;
  bool begun_ = false;
  bool delivering_ = true;
  bool pass_is_due_ = true;
};

}  // namespace spillway::simulator
