#pragma once

#include <vector>

#include "planner/market/node_bill.h"
#include "planner/search/search_input.h"

namespace spillway {

// Fits a step from the running groups toward `target` into the pools' room and the cost limit. Old replicas
// that stand in for the target's take both. Its arguments must outlive it, and so must the market's turn.
class Transition {
 public:
  Transition(const SearchInput& input, const std::vector<Group>& running, const std::vector<Group>& target,
             const Observation& observation, const Market& market)
      : input_(input), running_(running), target_(target), observation_(observation), market_(market) {}

  // Gives up the stand-ins that the cost limit cannot keep and, if the service allows it, as few others as
  // let a new replica start. Returns whether one can, or none is needed.
  bool MakeRoom(std::vector<Group>& groups) const;
  // Gives up as few replicas as bring `groups` within the cost limit, the retiring ones first.
  void CutToLimit(std::vector<Group>& groups) const;
  // Leaves out the new replicas that must wait for money.
  void Ration(std::vector<Group>& groups, const NodeBill& bill, TimePoint now) const;

 private:
  [[nodiscard]] PoolBills BillsOf(std::vector<Group> groups) const;
  [[nodiscard]] bool Affords(const std::vector<Group>& groups) const;
  // `groups` with only the replicas that are planned already.
  [[nodiscard]] std::vector<Group> Started(std::vector<Group> groups) const;
  // A group with a stand-in, in `pool` unless that is empty.
  Group* StandIn(std::vector<Group>& groups, std::string_view pool = "") const;
  // A stand-in that is in the way, if no missing replica can start.
  Group* Obstacle(std::vector<Group>& groups) const;
  [[nodiscard]] bool LacksRoom(const Group& wanted, const std::vector<Group>& groups) const;
  [[nodiscard]] bool LacksMoney(const Group& wanted, const std::vector<Group>& groups) const;

  const SearchInput& input_;
  const std::vector<Group>& running_;
  const std::vector<Group>& target_;
  const Observation& observation_;
  const Market& market_;
};

}  // namespace spillway
