#pragma once

#include <cstddef>

#include <algorithm>

#include "lib/api/backoff.h"

// The numbers that decide where and when a request runs, each with its reason. None is a setting. Those about
// callers, health, retries and money stand beside their own rules.
namespace spillway::tuning {

// Learning a back end's speed.

// The slowdown is a mean over about this many calls.
inline constexpr double kCallsTimed = 200;
// A profile is worth this many calls, so that a replica's slow first one does not overrule it.
inline constexpr double kProfileWeight = 10;
// A call counts for at most this many times the usual duration, since one stall says little about
// the next call.
inline constexpr double kOutlier = 4;
// The spread rises by this part when a call exceeds it. Otherwise it sinks by a kCallsTimed-th of that, so
// the two balance a little above the p99.
inline constexpr double kSpreadStep = 0.1;
// A call that passes the spread by more than this factor is a stall, which delays all calls then in flight.
inline constexpr double kStall = 1.01;
// A lane that looks too slow gets no calls that could show otherwise. Once it has been unused for kUnusedFor,
// its correction is therefore multiplied by kForgiven each second, until its p99 is within kWellInTime of the
// objective. That margin is needed because the planner follows only clear changes.
inline constexpr Seconds kUnusedFor = 10s;
inline constexpr double kForgiven = 0.95;
inline constexpr double kWellInTime = 0.7;

// A call is slow at this many times the usual. Nodes of one pool differ by far less, and so do most inputs.
inline constexpr double kSlow = 4;
// To count as slow, a call must also have lost this part of the objective, since a very quick call is often
// slow by chance.
inline constexpr double kTimeThatMatters = 0.05;

// The time past which a call counts against its replica.
inline Seconds SlowAfter(Seconds usual, Seconds objective) {
  return std::max(kSlow * usual, usual + (kTimeThatMatters * objective));
}

// Placing and batching. Margins are parts of the objective.

// A waiting request is reviewed this long before the last moment at which another lane could take it, for
// timers that fire late.
inline constexpr double kReviewMargin = 0.02;
// A request that waits to fill a paid call leaves this long before it must.
inline constexpr double kFillMargin = 0.05;
// A request waits to fill a call only if a row in a full call costs less than this part of a row alone.
inline constexpr double kFullCallPrice = 0.9;
// A request may join a batch whose first member is late anyway, if that slows the call by no more than
// this factor.
inline constexpr double kSlowerForCompany = 1.05;
// A request is expected to be merged if one of this many before it in the queue is like it.
inline constexpr size_t kNeighbours = 8;
// How many tickets that cannot join a batch are passed over in search of ones that can. It bounds the work.
inline constexpr size_t kMaxPassedOver = 64;
// A cold start costs as much as many calls, so one is made only for a backlog that would take longer than the
// cold start's time divided by this.
inline constexpr double kColdStartParts = 3;
// Bulk work may take the last free slot once no other request has come for this many objectives.
inline constexpr double kQuietObjectives = 10;

// Endpoints.

// A call that has taken this many times its p99 has probably met a cold start.
inline constexpr double kLooksCold = 1.5;
// An instance beyond an endpoint's `max_warm` is believed in for only this long without a call. Knative
// judges its load this often, and starts pods only for load that lasts.
inline constexpr Seconds kUnkeptLifetime = 2s;
// After an endpoint throttles a call, no more instances are asked for during kThrottleHeeded, and the
// planner is told of the ceiling during kThrottleRemembered.
inline constexpr Seconds kThrottleHeeded = 10s;
inline constexpr Seconds kThrottleRemembered = 1h;
// One failed call may be one bad instance. This many in a row are the endpoint's fault.
inline constexpr int kFailuresToRest = 3;
// A warm-up runs no inference, so its success clears the failure of a request only after this long.
inline constexpr Seconds kFailureRemembered = 5min;
// Lambda bills a call to its end even if the gateway hangs up, and ends it by this time.
inline constexpr Seconds kLongestLambdaCall = 15min;

// Failures.

// How long a back end that takes no call is left alone. A restarting server is tried again within seconds.
inline constexpr Backoff::Schedule kRest{.first = 100ms, .longest = 10s};
// A call is suspected of hanging after kLeastTimeout or kObjectivesInTimeout objectives, whichever is longer,
// plus two cold starts.
inline constexpr Seconds kLeastTimeout = 30s;
inline constexpr double kObjectivesInTimeout = 10;
// How long a silent call is waited for if its requests cannot be sent elsewhere. Cutting it gains nothing,
// and its server may only be too busy to answer probes.
inline constexpr Seconds kLongestSilence = 10min;

// Language models.

// Requests that are late already, and bulk ones, may fill only these parts of a back end's room. The rest is
// kept for those that can still be in time. An engine at half its room already does most of the work that it
// can.
inline constexpr double kRoomForLate = 0.85;
inline constexpr double kRoomForBulk = 0.5;
// Requests are admitted into this part of a cache. Their sizes are estimates, and a full cache preempts.
inline constexpr double kCacheUsed = 0.98;
// Room comes free with the passing of time too, so waiting requests are tried again after this part of the
// objective.
inline constexpr double kRetryAfter = 0.025;
// A small request may pass this many that have no room. More would starve the large ones.
inline constexpr size_t kMostOvertaken = 4;
// To pass one that would otherwise spill, it must be worth at least this part as much. Small requests would
// else take each bit of room as it comes free, and leave the API the large ones.
inline constexpr double kWorthToOvertake = 0.9;
// In choosing a replica, a second of prefill counts for this many seconds of the request's own wait besides.
// It stalls all others there, so a replica that has the prefix is worth waiting for.
inline constexpr double kPrefillWeight = 4;
// The time of the request's later tokens counts for this part, which spreads long answers evenly.
inline constexpr double kDecodeWeight = 0.1;
// A replica that runs only other adapters counts as this part of the objective later, since by default vLLM
// runs one adapter at a time.
inline constexpr double kAdapterChange = 0.5;
// If even a request alone is too slow, a replica is filled until its tokens take this many times as long.
inline constexpr double kPaceWhenLate = 1.5;
// A replica is forecast as slower than its group only if it is this many times as slow. Less is chance.
inline constexpr double kSlowerThanPeers = 1.2;
// First tokens are forecast with a margin. It rises by kDoubtStep of the objective when one comes later than
// that, up to kMostDoubt, and otherwise sinks by a kCallsTimed-th of the step.
inline constexpr double kDoubtStep = 0.01;
inline constexpr double kMostDoubt = 0.25;
// Later tokens have such a margin too. It settles where they use this part of the allowed misses.
inline constexpr double kPaceMisses = 0.25;
// A hosted API is taken to write at most this many times as fast as usual, in reserving money for an answer.
inline constexpr double kFastestApi = 3;
// An answer of fewer tokens says more of the network than of the pace.
inline constexpr int kFewestTokensTimed = 8;
// The longest Retry-After that is obeyed. After that, one call finds out whether it still holds.
inline constexpr Seconds kLongestRetryAfter = 5min;

// Reporting to the planner.

// A back end's share of failures is averaged over about kCallsJudged calls, and reported once
// it reaches kErrorsReported.
inline constexpr double kCallsJudged = 32;
inline constexpr double kErrorsReported = 0.01;
// An ejected replica is reported for this long after its rest. If no request has tried it by then, it may
// well have recovered.
inline constexpr Seconds kEjectionReported = 30s;
// How long a replica is asked for after a request that no endpoint may take: time for a node to start, and
// for the next such request to come.
inline constexpr Seconds kReplicaWantedFor = 15min;

// Comparing a canary.

// The old revision starts with its last this many requests, since on a full pool it may get few more. More
// would hide a fault that has just struck both revisions.
inline constexpr double kRequestsBeforeCanary = 100;
// Each side is judged by about its last this many, so that a long pause does not dull the tests.
inline constexpr double kRequestsCompared = 10'000;
// A server's first answers are slow, while it compiles kernels and fills caches.
inline constexpr int kAnswersUntilWarm = 2;
// This is added to both times in a call's pace. A shorter call is mostly network and scheduling.
inline constexpr Seconds kUnnoticedTime = 2ms;

}  // namespace spillway::tuning
