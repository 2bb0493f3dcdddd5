#pragma once

#include <climits>
#include <cstdint>

#include "lib/api/units.h"

namespace spillway {

using RequestId = uint64_t;

struct Replica;

// Hashes of all that a replica could refuse a request for, other than its body.
struct Caller {
  uint64_t exact = 0;      // Of the method, the path, the query and the headers.
  uint64_t kind = 0;       // As in OpenKinds. Zero if the request may spill without a replica's word.
  bool anonymous = false;  // It has no query, and no header that could say who is asking.
  bool has_credentials = false;
};

// What the dispatcher knows of a request.
struct Request {
  RequestId id = 0;   // The caller's own; unique among unfinished requests.
  TimePoint arrived;  // At the first gateway. The objective runs from here.
  int rows = 1;
  double bytes = 0;
  uint64_t merge_key = 0;        // Requests may share a call if theirs are equal and not zero.
  int max_batch_rows = INT_MAX;  // Of a call that it shares. Long inputs need smaller batches.
  bool bulk = false;             // Takes only spare capacity on nodes, and has no deadline.
  bool repeatable = true;  // It may be sent again though a server may have run it. If not, it never merges.
  // It has something that may be a credential and may also change the answer, so an endpoint can take it
  // only together with its credentials.
  bool indivisible = false;
  bool ends_sequence = false;
  uint64_t sequence = 0;  // Requests with the same, if it is not zero, must go to one replica.
  Caller caller;
};

// A request in the dispatcher's hands.
struct Ticket : Request {
  Ticket(const Request& request, TimePoint due) : Request(request), deadline(due) {}

  TimePoint deadline;
  TimePoint review_at;   // When to look again at whether it will be in time where it waits.
  double load = 0;       // Its part of a full batch, in the lane where it waits.
  int counted_rows = 0;  // Its rows that have been counted as demand.
  int failures = 0;
  int replica_failures = 0;    // The failures that were on a replica, which it may have brought down.
  bool needs_replica = false;  // Endpoints have failed it, and it has one try left.
  bool cancelled = false;

  Replica* home = nullptr;  // The replica that has its sequence.
  const Replica* avoided =
      nullptr;  // The replica that failed it. That may have gone, so this is only compared.
  TimePoint avoided_until;
};

}  // namespace spillway
