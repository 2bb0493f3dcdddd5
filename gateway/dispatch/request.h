#pragma once

#include <climits>
#include <cstdint>

#include "gateway/dispatch/work.h"
#include "lib/api/canary.h"
#include "lib/api/wires.h"

namespace spillway {

using RequestId = uint64_t;

struct Replica;

// Identifies a request's sender, by hashes of all that a replica could refuse it for other than its body.
struct Caller {
  uint64_t exact = 0;  // A hash of the method, the path, the query and the headers.
  // A hash of the method, the path and the names of the credentials; see OpenKinds. Zero if the request may
  // spill without a replica having accepted its caller.
  uint64_t kind = 0;
  bool anonymous = false;  // It has no query, and no header that could say who is asking.
  bool has_credentials = false;
};

// What the dispatcher knows of a request.
struct Request {
  RequestId id = 0;   // Chosen by the submitter; unique among unfinished requests.
  TimePoint arrived;  // When it reached the first gateway. The objective runs from here.
  int rows = 1;
  double bytes = 0;
  uint64_t merge_key = 0;  // Requests may share a call if theirs are equal and not zero.
  // The most rows in a call that it shares. Long inputs need smaller batches.
  int max_batch_rows = INT_MAX;
  bool bulk = false;  // Takes only spare capacity on nodes, and has no deadline.
  // Whether the request may be sent again after a server may have run it. If not, it never merges.
  bool repeatable = true;
  // Whether the request has a header or query parameter that may be a credential and may also change the
  // answer. Only an endpoint that is sent credentials can take such a request.
  bool indivisible = false;
  bool needs_nodes = false;    // Whether it asks for something that no endpoint may be trusted with.
  Wires wires = Wires::kRest;  // The ways in which it can be sent.
  bool ends_sequence = false;
  uint64_t sequence = 0;  // Requests with the same nonzero value must go to one replica.
  Caller caller;
  Side side = Side::kOld;
  bool keeps_side = false;           // Whether it has picked its side, or has been failed by the other.
  std::shared_ptr<const Work> work;  // Set for a request to a language model.
};

// A request, with the dispatcher's own state for it.
struct Ticket : Request {
  Ticket(Request request, TimePoint due) : Request(std::move(request)), deadline(due) {}

  // Whether its client may leave during its call without the objective having been missed. People stop a
  // language model's answer once they have read enough, and one that is not streamed may be long.
  [[nodiscard]] bool MayBeLeft(Seconds objective) const {
    return work && (!work->streams || first_token <= arrived + objective);
  }

  TimePoint deadline;
  TimePoint review_at;  // When to look again at whether it will be in time where it waits.
  double load = 0;      // Its part of a full batch, in the lane where it waits.
  // What a hosted API would charge for it, were it to get no place where it waits. Unlimited if none would
  // take it.
  double price_elsewhere = kUnlimited;
  int counted_rows = 0;        // Its rows that have been counted as demand.
  int failures = 0;            // Its calls that have failed.
  int replica_failures = 0;    // The failures that were on a replica, which it may have brought down.
  bool needs_replica = false;  // Endpoints have failed it, and it has one try left.
  bool cancelled = false;
  // Whether it has been reviewed, and must start now or move if it is to be in time.
  bool is_at_last_chance = false;
  TimePoint first_token = kNever;  // When its client got that.

  Replica* home = nullptr;  // The replica that has its sequence.
  // The replica that failed the request. It may have been destroyed, so the pointer is only compared.
  const Replica* avoided = nullptr;
  TimePoint avoided_until;
};

}  // namespace spillway
