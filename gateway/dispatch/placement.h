#pragma once

#include <memory>
#include <vector>

#include "gateway/dispatch/allowance.h"
#include "gateway/dispatch/answer_lengths.h"

namespace spillway {

// Where each ticket waits.
//
// Each back end is a lane with its own queue: groups on nodes, the most accurate first, and then endpoints,
// the cheapest first. A ticket joins the first lane that is forecast to answer it in time, and moves if the
// forecast slips. One that no lane can answer in time waits until a slot has nothing better to do.
class Placement {
 public:
  Placement(const Routes& routes, const Allowance& allowance, const Split& split,
            const AnswerLengths& lengths)
      : routes_(routes), allowance_(allowance), split_(split), lengths_(lengths) {}

  // Call whenever the routes have changed. Rebuilds the lanes, and moves their tickets to `unplaced`.
  void Update(TimePoint now);
  void Place(Ticket ticket, TimePoint now);
  // Puts a ticket in `late` or `bulk`, or in `overflow` if that queue is full.
  void Defer(Ticket ticket);
  // Moves to `unplaced` the lane's tickets that are due for review and no longer in time there.
  void Review(Lane& lane, TimePoint now);
  // Takes the request's ticket out of the lane where it waits, if it does.
  std::optional<Ticket> DropFromLanes(RequestId request);

  [[nodiscard]] TimePoint NextWake(TimePoint now) const;
  [[nodiscard]] size_t waiting() const;

  std::vector<std::shared_ptr<Lane>> lanes;
  std::vector<std::shared_ptr<Lane>> groups;  // Those of the lanes that are on nodes.
  // Tickets that no lane can answer in time, and those with no deadline. The load of each queue is in rows.
  Queue late;
  Queue bulk;
  // Tickets that are about to be placed, and those for which there is no room to wait. Both queues are empty
  // between calls to the dispatcher.
  Queue unplaced;
  Queue overflow;

 private:
  [[nodiscard]] Lane* FirstInTime(const Ticket& ticket, TimePoint now, const Lane* except = nullptr) const;
  [[nodiscard]] std::shared_ptr<Lane> LaneOf(const Group& group, TimePoint now) const;
  [[nodiscard]] std::shared_ptr<Lane> LaneOf(const PlannedEndpoint& endpoint) const;
  [[nodiscard]] Side SideFor(Ticket ticket, TimePoint now) const;
  void Join(Lane& lane, Ticket ticket, TimePoint now);

  const Routes& routes_;
  const Allowance& allowance_;
  const Split& split_;
  const AnswerLengths& lengths_;
};

}  // namespace spillway
