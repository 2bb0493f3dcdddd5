#pragma once

#include <vector>

#include "planner/market/node_bill.h"
#include "planner/search/search_input.h"

namespace spillway {

// Fits a step from the running groups toward `wanted` into the pools' room and the cost limit. Old replicas,
// which serve until the wanted ones are Ready, take both. The constructor's arguments and the market's
// turn must outlive this object.
class Transition {
 public:
  Transition(const SearchInput& input, const std::vector<Group>& running, const std::vector<Group>& wanted,
             const Observation& observation, const Market& market)
      : input_(input), running_(running), wanted_(wanted), observation_(observation), market_(market) {}

  // Gives up the old replicas that the cost limit cannot keep and, if the service allows it, as few others as
  // let a new replica start. Returns true if a new replica can start, or none is needed.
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
  // A group that has an old replica, in `pool` unless that is empty. Null if there is none.
  Group* FindOld(std::vector<Group>& groups, std::string_view pool = "") const;
  // A group whose old replica is in the way, if no wanted replica can start. Null otherwise.
  Group* Obstacle(std::vector<Group>& groups) const;
  [[nodiscard]] bool LacksRoom(const Group& wanted, const std::vector<Group>& groups) const;
  [[nodiscard]] bool LacksMoney(const Group& wanted, const std::vector<Group>& groups) const;

  const SearchInput& input_;
  const std::vector<Group>& running_;
  const std::vector<Group>& wanted_;
  const Observation& observation_;
  const Market& market_;
};

}  // namespace spillway
