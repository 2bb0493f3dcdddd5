#pragma once

#include <optional>

#include "lib/api/backoff.h"

namespace spillway {

// One replica's record, and whether that keeps it out of use.
//
// A call is bad if it fails or is far slower than the replica's peers are. Requests can cause either, so a
// bad call is evidence only as far as it would be a surprise at the peers: this is a CUSUM test of "half of
// its calls go wrong" against "it is like the others". A replica with enough evidence against it is ejected.
// After a rest it is on probation, with one call at a time, until that evidence has worn off.
class ReplicaHealth {
 public:
  void NoteGood();
  // Notes a bad call. Returns whether there is enough evidence to eject the replica.
  [[nodiscard]] bool NoteBad(double peers_bad_share);
  // Notes the speed of an answered call. `ratio` is its time divided by the profile's.
  void NotePace(double ratio);
  // Takes the replica out of use for a rest, which is longer each time.
  void Eject(TimePoint now);

  // The share of its recent calls that were bad. It rises fast and falls slowly.
  [[nodiscard]] double bad_share() const { return std::max(bad_lately_, bad_usually_); }
  // The replica's recent call time divided by the profile's. Nothing until it has answered a call.
  [[nodiscard]] std::optional<double> pace() const { return pace_; }
  // Whether there is more evidence against the replica than one stray bad call gives.
  [[nodiscard]] bool is_suspected() const;
  // True from its ejection until the end of its probation.
  [[nodiscard]] bool is_ejected() const { return ejected_; }
  [[nodiscard]] int ejections() const { return rest_.failures(); }
  [[nodiscard]] TimePoint ejected_at() const { return ejected_at_; }
  [[nodiscard]] TimePoint rests_until() const { return rest_.until(); }

 private:
  void Remember(double badness);

  double evidence_ = 0;  // A log-likelihood ratio.
  double bad_lately_ = 0;
  double bad_usually_ = 0;
  std::optional<double> pace_;
  bool ejected_ = false;
  TimePoint ejected_at_;
  Backoff rest_;  // Counts the ejections since its record was last clean.
};

}  // namespace spillway
