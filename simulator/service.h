#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "simulator/policy.h"
#include "simulator/router.h"
#include "simulator/world.h"

namespace spillway::simulator {

// One service: its clients, its gateway and its part of the operator.
class SimulatedService final : public Dispatcher::Sink {
 public:
  SimulatedService(World& world, size_t index, std::unique_ptr<Policy> policy);

  // Chooses the first fleet. Returns how long its functions take to warm.
  Seconds Prepare();
  void Open();

  [[nodiscard]] TimePoint NextEvent() const {
    return std::min({next_arrival_, next_plan_, router_->NextWake() - epoch_});
  }
  [[nodiscard]] bool idle() const {
    return next_arrival_ == kNever && unused_ids_.size() == requests_.size();
  }

  // Handles the event that is due. Returns whether it was a new plan.
  bool Advance();
  void Complete(const SimulatedBackends::Ending& ending);
  // Tells the router of the spec, the plan and the replicas that are Ready, if any has changed.
  void Route();
  void NoteEdit() { routes_are_stale_ = true; }

 private:
  // A request that has not finished.
  struct Unfinished {
    TimePoint arrived;
    Job job;
    TimePoint first_token = kNever;
  };

  void Send(const Call& call) override;
  void Finish(RequestId request, Verdict verdict) override;
  [[nodiscard]] TimePoint Clock() const { return world_.now + epoch_; }
  void Arrive();
  std::shared_ptr<const Work> WorkOf(const Job& job);
  bool Replan();
  void Adopt(Plan plan);

  World& world_;
  size_t index_;
  // How far the router's and the planner's clock runs ahead of the simulation's.
  Seconds epoch_ = world_.scenario.start - kStart;
  const InferenceService& spec_;
  std::unique_ptr<Policy> policy_;
  std::unique_ptr<Router> router_;
  Arrivals arrivals_;
  TimePoint next_arrival_;
  TimePoint next_plan_;
  int64_t reported_until_ = SecondOf(kStart + epoch_);

  Plan plan_;
  bool routes_are_stale_ = false;
  decltype(Routes::replicas) replicas_;
  std::vector<Unfinished> requests_;  // By id.
  // For a language model: its requests' lengths, the errors in its gateway's estimates, and each call's
  // request.
  std::optional<Lengths::Cursor> jobs_;
  std::mt19937_64 random_{world_.scenario.seed};
  std::vector<RequestId> request_of_;
  Seconds drain_{};  // How long a replica that has left routing needs to finish its answers.
  std::vector<RequestId> unused_ids_;
  SimulatedBackends::Ending ending_;  // The ending of the call that is being completed.
};

// What a service's group is called in its pool.
std::string KeyOf(size_t service, const Group& group);

}  // namespace spillway::simulator
