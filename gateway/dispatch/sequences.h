#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "gateway/dispatch/placement.h"

namespace spillway {

// Keeps each sequence of stateful requests on the replica that has its state, even while that replica is
// stopping. A step (one request of a sequence) can go nowhere else, so it waits here and not in a lane, and
// gets that replica's next free slot.
class Sequences {
 public:
  struct Step {
    std::shared_ptr<Lane> lane;
    std::shared_ptr<Replica> replica;  // Keeps the ticket's `home` alive.
    Ticket ticket;
  };

  Sequences(const Routes& routes, const Allowance& allowance, const Placement& placement)
      : routes_(routes), allowance_(allowance), placement_(placement) {}

  void Add(Ticket ticket, TimePoint now);
  // A step whose replica has a free slot, if there is one.
  std::optional<Step> TakeReady(TimePoint now);
  // Notes that a step has had its reply.
  void Finished(const Ticket& ticket, TimePoint now);
  // Forgets the sequences that have been idle too long or whose replica has gone, and returns all waiting
  // steps, for the caller to add again or refuse. Call about once a second, and when the routes change.
  std::vector<Ticket> Review(TimePoint now);
  std::optional<Ticket> Drop(RequestId request);

  // Adds the addresses of the replicas that have open sequences.
  void ListHomes(std::set<std::string>& addresses) const;
  [[nodiscard]] size_t waiting() const;

 private:
  // The replica that has a sequence's state.
  struct Home {
    std::shared_ptr<Lane> lane;
    std::shared_ptr<Replica> replica;  // Null for steps that wait for any replica to be Ready.
    TimePoint used;
  };
  // The steps that wait for one replica.
  struct Line {
    Home home;
    Queue steps;
  };

  [[nodiscard]] Home Choose(const Ticket& ticket, TimePoint now) const;
  [[nodiscard]] bool IsThere(const Home& home) const;

  const Routes& routes_;
  const Allowance& allowance_;
  const Placement& placement_;
  std::unordered_map<uint64_t, Home> homes_;  // By sequence.
  std::map<std::string, Line> lines_;         // By address, for replicas that have steps waiting.
};

}  // namespace spillway
