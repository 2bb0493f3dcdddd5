#include "gateway/dispatch/replica_health.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace spillway {
namespace {

// The evidence that ejects a replica. It is ln(100,000), so a sound replica is ejected about once in that
// many calls. Beside flawless peers it takes three bad calls in a row.
constexpr double kEnoughEvidence = 11.5;
// A good call is half as likely from a sick replica as from its peers.
constexpr double kGoodCall = std::numbers::ln2;
// Evidence stops here, so that two good calls end a probation.
constexpr double kMostEvidence = kEnoughEvidence + (1.5 * kGoodCall);
// Peers are never taken to be better than this, which bounds what one bad call can prove.
constexpr double kLeastBadShare = 0.01;
// If the peers fail this often, the fault is with the requests or with the whole group.
constexpr double kSharedFault = 0.5;

// Weights of a new call in averages over about 5 and 100 calls.
constexpr double kLately = 0.2;
constexpr double kUsually = 0.01;

// Each trial risks a request, so a replica that stays sick gets four trials in its first minute, and
// one a minute after that.
constexpr Backoff::Schedule kEjectionRest{.first = 5s, .longest = 1min};

}  // namespace

void ReplicaHealth::NoteGood() {
  Remember(0);
  evidence_ = std::max(0.0, evidence_ - kGoodCall);
  if (evidence_ < kEnoughEvidence) ejected_ = false;
  if (evidence_ == 0) rest_.Succeed();
}

bool ReplicaHealth::NoteBad(double peers_bad_share) {
  Remember(1);
  if (peers_bad_share >= kSharedFault) return false;
  const double expected = std::max(peers_bad_share, kLeastBadShare);
  evidence_ = std::min(kMostEvidence, evidence_ + std::log((1 + expected) / 2 / expected));
  return evidence_ >= kEnoughEvidence;
}

void ReplicaHealth::NotePace(double ratio) { pace_ = std::lerp(pace_.value_or(ratio), ratio, kLately); }

void ReplicaHealth::Eject(TimePoint now) {
  evidence_ = kMostEvidence;
  ejected_ = true;
  ejected_at_ = now;
  rest_.Fail(now, kEjectionRest);
}

bool ReplicaHealth::is_suspected() const { return evidence_ > kEnoughEvidence / 2; }

void ReplicaHealth::Remember(double badness) {
  // Arithmetic on numbers that have faded to almost nothing is very slow.
  constexpr double kNegligible = 1e-9;
  if (badness == 0 && bad_usually_ < kNegligible) return;
  bad_lately_ = std::max(kNegligible, bad_lately_ + (kLately * (badness - bad_lately_)));
  bad_usually_ += kUsually * (badness - bad_usually_);
}

}  // namespace spillway
