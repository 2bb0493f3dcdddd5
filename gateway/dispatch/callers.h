#pragma once

#include <unordered_map>

#include "gateway/dispatch/request.h"
#include "gateway/dispatch/routes.h"
#include "lib/api/statistics.h"

namespace spillway {

// Tracks which callers the replicas would answer. An endpoint is called with the gateway's credentials, so it
// must answer no one else. A request is "vouched for" if a replica has lately accepted the same caller, or if
// its kind (Caller::kind) is "open": a replica has accepted that kind from an anonymous caller, and has not
// refused it since.
class Callers {
 public:
  explicit Callers(const Routes& routes) : routes_(routes) {}

  // Call about once a second, and whenever the routes have changed.
  void Advance(TimePoint now);
  // Notes a request whose caller needs vouching for.
  void Arrived(const Caller& caller);
  // Notes that a replica of `group` accepted a request, or refused its caller.
  void NoteVerdict(const Caller& caller, std::string_view group, bool accepted);

  // Whether requests from `caller` may go to an endpoint.
  [[nodiscard]] bool Vouches(const Caller& caller) const;
  // Whether requests of this kind may, whoever sends them.
  [[nodiscard]] bool IsOpen(uint64_t kind) const;
  // Whether to send a replica an anonymous copy of this caller's request, to see if its kind is open. Returns
  // true at most once a minute for each kind.
  bool TakeTrial(const Caller& caller);

  // Whether there are callers, or soon may be, that only a replica can vouch for.
  [[nodiscard]] bool NeedsReplica() const;
  [[nodiscard]] AccessReport Report() const;

 private:
  // What replicas have lately said of one caller, or of one kind of request.
  struct Record {
    TimePoint accepted_until;
    TimePoint refused_until;
    TimePoint next_trial;    // For a kind only: the earliest time at which TakeTrial may return true.
    TimePoint wanted_until;  // For a kind only: until when its callers are expected back.
  };
  using Records = std::unordered_map<uint64_t, Record>;

  [[nodiscard]] bool HasReplica() const;
  Record& RecordOf(Records& records, uint64_t key);

  const Routes& routes_;
  TimePoint now_;
  std::optional<std::string> planned_revision_;
  TimePoint planned_at_;
  std::string revision_;  // The revision of the replicas that the records are about.
  Records kinds_;
  Records callers_;
};

}  // namespace spillway
