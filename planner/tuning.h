#pragma once

#include <cstddef>

#include "lib/api/backoff.h"

// Every number that the planner's choices depend on, with its reason. None is a setting: users tune nothing.
// Those of the forecast are in forecast/tuning.h.
namespace spillway::tuning {

// Deciding.

// A service decides this many times in a start-up, so that waiting for a decision adds little to it.
inline constexpr double kDecisionsPerStartup = 20;
inline constexpr Seconds kShortestInterval = 2s;  // Statistics come by the second.
inline constexpr Seconds kLongestInterval = 5s;   // Gateways' spending must reach the status this soon.
// The start-up time of a service that has no node pool, and the least that windows are scaled to.
inline constexpr Seconds kStartupWithoutNodes = 60s;
inline constexpr Seconds kLeastStartup = 8s;
// What a back end with no profile is taken to need to start.
inline constexpr Seconds kUnprofiledStartup = 5s;

// Reading the demand.

// Replicas are ordered this many times their start-up before they are needed, since start-ups vary.
inline constexpr double kLeadMargin = 1.05;
// Seconds that a gateway dates further ahead than this are not recorded.
inline constexpr Seconds kMostClockSkew = 1min;
// Less traffic than this is mostly chance, however fast nodes start.
inline constexpr Seconds kShortestWindow = 10s;
// The demand is learnt afresh if the start-up time changes by more than this many doublings.
inline constexpr double kStartupChangeHeeded = 0.5;
// A fleet does not shrink until demand has been seen for this many start-ups. By then the nodes that were
// ordered first have served for one.
inline constexpr double kStartupsUntilTrusted = 2;
// A new operator works through the gateways' hour in at most this many steps, which bounds its first pass.
inline constexpr size_t kMostCatchUpSteps = 60;

// Reading the gateways' reports.

// Measurements wander. A held value follows only a move of this part, which keeps the plan still under a
// steady load. A p99 is the noisiest of them.
inline constexpr double kSlowdownTolerance = 0.05;
inline constexpr double kMergeableTolerance = 0.05;
inline constexpr double kRowSizeTolerance = 0.1;
inline constexpr double kSpreadTolerance = 0.2;
// The rows in a request are held as a whole number, which follows a move of this many.
inline constexpr double kRowsTolerance = 0.7;
// How long a shape that was dropped for being slow is left out. Each further try costs a node.
inline constexpr Backoff::Schedule kSlowShapeRetry{.first = 15min, .longest = 8h};

// Watching replicas start. These count in lead times: from ordering a node to a Ready replica.

// A start has failed after this many lead times. A boot that is merely slow must not be given up just
// before it ends.
inline constexpr double kLeadsUntilFailed = 4;
// A pool or variant that failed to start is avoided for this many lead times, so that tries cost a fifth
// of the time.
inline constexpr double kLeadsAvoided = 20;
// The least that a lead time is taken to be. Scheduling and probes alone can take this long.
inline constexpr Seconds kLeastLead = 30s;
// The weight of one start in a pool's measured lead time.
inline constexpr double kLeadLearningRate = 0.25;
// A replica that is Ready within twice its own start-up and this much found room on a node that was there.
inline constexpr Seconds kSchedulingTime = 10s;

// Rating back ends.

// If nothing is in time, back ends up to this many times as slow as the quickest are used. Among the late a
// little later does not matter, and that leaves the search a choice.
inline constexpr double kLateTolerance = 1.5;
// Requests that are late anyway are planned to queue for this many batches.
inline constexpr double kBatchesQueuedWhenLate = 4;

// Rating engines.

// A request in the middle of its answer has written this many times the mean output. It is over a half, since
// long answers stay longer.
inline constexpr double kWritten = 0.8;
// The mean iteration of a full engine takes this part of the objective for a token. The gateway keeps each
// answer's pace, and some meet more prefill than others.
inline constexpr double kPaceUsed = 0.9;
// This part of a full cache is for requests that decode. The rest waits for prefill, or is left free.
inline constexpr double kCacheDecoding = 0.92;
// This part of the cached tokens of a prompt is shared with running requests, and so takes no room. It is all
// of a system prompt, and none of an earlier turn of a chat.
inline constexpr double kCachedInUse = 0.5;
// The size of requests is averaged over at least this many answers, which gives a mean within 3%. The plan
// follows only a move of kTokenMixTolerance.
inline constexpr double kAnswersAveraged = 1000;
inline constexpr double kTokenMixTolerance = 0.05;
// The mix in a plan that is taken over counts as this many answers, and the default as this many.
inline constexpr double kPlannedMixWeight = 300;
inline constexpr double kDefaultMixWeight = 1;

// Canaries.

// A canary is not promoted on fewer requests. A revision that fails half of them is in doubt long before.
inline constexpr double kRequestsToJudge = 20;
// A step waits this much longer at most, for those requests or for a doubt to be settled.
inline constexpr Seconds kLongestOvertime = 5min;
// A service that has had no request for this long has no traffic to try a canary on.
inline constexpr Seconds kQuietTime = 1min;

// The price of misses.

// A miss costs at least this many times what its row would on a node that is never idle.
inline constexpr double kCheapestMiss = 2;
// It costs at most this many times that, divided by the share that may be missed. For 99%, no node is bought
// that would be needed for less than a thousandth of the time.
inline constexpr double kDearestMiss = 10;
// The price is at its least while no more than kFreelySpent of the allowance is used, and rises evenly in
// its logarithm to its most at kOverspent. It is 100 just before the allowance is gone, and most traffic
// settles where a fifth is left for surprises.
inline constexpr double kFreelySpent = 0.58;
inline constexpr double kOverspent = 1.2;
// One surge that is not foreseen uses much at once, so as much is also kept for that, up to this part.
inline constexpr double kMostKeptForSurges = 0.4;
// With fewer misses allowed than this, one more or less is chance, and must not move the fleet.
inline constexpr double kFewestMissesHeeded = 10;
// Failures use the allowance too, but capacity cannot win it back, so they push the price only this far.
inline constexpr double kMostYieldedToErrors = 0.5;
// A node that is given up costs a start-up to get back, so the misses that it prevents count this many times.
inline constexpr double kHolding = 1.2;

// Required capacity.

// With a window of an hour, a start-up is too long to wait for a rise in price to act. So at every moment
// the forecast's misses are held to this part of the allowed share.
inline constexpr double kMissesPlanned = 0.7;
// A longer window can make up for a bad hour, so that part grows as this power of its hours, up to this
// share.
inline constexpr double kWindowLeniency = 0.5;
inline constexpr double kMostMissesPlanned = 0.25;
// A rate that is passed for less than this part of the allowed share of the time is never required.
inline constexpr double kRarestPlanned = 0.2;
// Capacity that is there is kept until this many times fewer would be missed without it.
inline constexpr double kRequiredHolding = 1.7;
// Below this part of their capacity, servers are taken to miss nothing, which saves working it out.
inline constexpr double kLoadWithNoLoss = 0.01;
// Rows that only nodes can take have nowhere to spill when they bunch.
inline constexpr double kBoundHeadroom = 1.3;

// Comparing fleets.

// The more accurate fleet wins if it costs no more than this part of the bill above the other.
inline constexpr double kNearTie = 0.02;
// The preference for accuracy is multiplied by this for replicas that answer nothing.
inline constexpr double kIdleAccuracyWeight = 0.1;
// Plans use this part of the credit that `accuracy.mean` gives, since gateways settle it by the minute.
inline constexpr double kAccuracyCreditUsed = 0.98;
// Even on a node that is paid for, starting a replica is taken to cost this part of its room, so that it
// needs a reason.
inline constexpr double kChurn = 0.1;
// Room on a node that is paid for costs this part of its price, so that of two fleets the smaller wins.
inline constexpr double kAllButFree = 1e-3;
// The search pairs the best this many candidates of each kind. With three it is exact in 99% of random cases.
inline constexpr size_t kShortlisted = 3;
// Paper fleets' bills fade over this many start-ups: a day, where a start-up takes two minutes.
inline constexpr double kBillMemory = 720;
// A fleet whose price has risen by more than this factor has bought a node, and not only filled one.
inline constexpr double kNewNodePriceRise = 1.01;
// An unprofiled variant keeps its replicas until it has been silent for this many start-ups.
inline constexpr double kStartupsUntilUnused = 3;
// A replica gets a stand-in once it has been ejected this many times. By then it has failed a trial too, and
// is unlikely to be back soon.
inline constexpr int kEjectionsForStandIn = 2;

// Warm instances.

// A cold start costs as much as keeping an instance warm for hours, so a peak is forgotten that slowly.
inline constexpr Seconds kPeakMemory = 2h;
// The next burst may be this much larger than any so far.
inline constexpr double kNextBurst = 1.35;
// It is taken to be up to this much larger as the allowance of misses runs out.
inline constexpr double kNextBurstUnderPressure = 1.7;
// Even a trickle of requests has this many at once now and then.
inline constexpr double kFewestWarmSlots = 3;
// Raising the warm count means calling every instance at once, so it rises with this much to spare.
inline constexpr double kWarmStep = 1.02;

// Sharing pools.

// A warm count or a grant of concurrency stands until what is needed is below this part of it. Otherwise
// every small change would rewrite a plan, or all the plans that share a pool.
inline constexpr double kStandsDownTo = 0.7;
// An endpoint with nothing warm still needs this many instances of a shared pool, for its first burst.
inline constexpr int kLeastInstancesNeeded = 4;
// A service's part of a shared pool's bill moves with every other's plan. Its status follows only a move of
// this part, unless the bill is within kBillSafetyFactor of the cost limit.
inline constexpr double kBillTolerance = 0.05;
inline constexpr double kBillSafetyFactor = 1.5;
// A service that can afford only a part of a node must leave when its neighbour does, and could follow that
// one from pool to pool. So it then plans as if alone for a while.
inline constexpr Backoff::Schedule kPlanAlone{.first = 15min, .longest = 8h};
// In choosing a node to empty, a replica that is not Ready counts for this part of one that is.
inline constexpr double kUnreadyWeight = 0.5;

// The cost limit.

// The limit counts as used up at this share, which leaves a burst too little to start a node with.
inline constexpr double kNearlySpent = 0.9;
// A burst is ended by the operator, which a new leader or a restart may keep away for this long.
inline constexpr Seconds kOperatorAway = 2min;
// The least and the most of the cost limit that is set aside for data transfer. Gateways leave half
// of kTransferMargin unspent.
inline constexpr double kTransferMargin = 0.02;
inline constexpr double kMostForTransfer = 0.5;
// Spending is written to the status when the record is off by this part of the limit, which is half of what
// gateways leave unspent.
inline constexpr double kSpendingTolerance = 0.005;

// A dispatcher may use this part of its core before another is added. The rest is for a surge, which comes
// before a new gateway can. Dispatchers go only if those left would be well below that, for this long, since
// each change moves replicas and connections.
inline constexpr double kDispatcherBusy = 0.5;
inline constexpr double kDispatcherBusyAfterShrinking = 0.35;
inline constexpr Seconds kDispatchersKeptFor = 5min;
// Sequences may add this much to the first dispatcher's part of the requests, which its replicas' headroom
// covers.
inline constexpr double kSequencesBesideAPart = 0.2;

}  // namespace spillway::tuning
