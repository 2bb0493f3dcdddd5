#pragma once

#include <array>
#include <span>

#include "gateway/dispatch/lane.h"

namespace spillway {

// The replicas of one group, and which of them may be used. Each is judged against the others, and up to half
// are kept out of use for doing worse.
class Roster {
 public:
  // How quickly a call ended.
  struct Speed {
    double pace = 1;  // Its time over what the profile gives.
    bool is_slow = false;
  };

  // Sets the replicas that may get new calls.
  void Update(std::span<const std::string> addresses);
  // Call after Update, after a replica's standing has changed, and at the time that this returns, which is
  // when a rest next ends.
  TimePoint Review(TimePoint now);

  // Counts a call to `lease.replica`, and then its end.
  void Occupy(Lane::Lease& lease) const;
  void Vacate(const Lane::Lease& lease, Outcome outcome, Speed speed, TimePoint now);

  // The calls that `replica` may have at once, if a sound one may have `concurrency`.
  [[nodiscard]] int SlotsOf(const Replica& replica, int concurrency, TimePoint now) const;
  // Whether `replica` may take `ticket`.
  [[nodiscard]] static bool Fits(const Ticket& ticket, const Replica& replica, TimePoint now);
  // See Lane::Suits.
  [[nodiscard]] bool Suits(const Ticket& ticket, TimePoint now) const;
  // Whether at least half of the replicas would stay in use without `replica`.
  [[nodiscard]] bool CanSpare(const Replica& replica) const;
  // The median replica's pace, or `otherwise` if none has answered.
  [[nodiscard]] double UsualPace(double otherwise) const;
  // Adds the ejected replicas to `statistics`.
  void Report(const std::string& group, Statistics& statistics, TimePoint now) const;

  [[nodiscard]] const Replicas& all() const { return replicas_; }

 private:
  void Judge(const Lane::Lease& lease, Outcome outcome, Speed speed, TimePoint now);
  [[nodiscard]] bool RefusesEveryone(const Lane::Lease& lease) const;
  // The median share of bad calls among the replicas in use other than `replica`.
  [[nodiscard]] double BadShareBeside(const Replica& replica) const;

  Replicas replicas_;
  int routed_ = 0;
  // False while more than half of the routed replicas are ejected or stuck. All are then used anyway.
  bool heeds_health_ = true;
  std::array<uint64_t, 8> answered_callers_{};  // A ring of the callers of the latest answered calls.
  size_t answers_ = 0;
};

}  // namespace spillway
