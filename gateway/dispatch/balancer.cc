#include "gateway/dispatch/balancer.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace spillway {
namespace {

// Arrivals are counted for this long, which is short beside an objective, so a burst is spread while it
// lasts.
constexpr Seconds kCountFor = 20ms;
// The rate is a mean over this long, so that chance causes little forwarding. A count that is this many
// standard deviations above it is no chance, and replaces it.
constexpr Seconds kMeanOver = 1s;
constexpr double kJump = 4;

}  // namespace

void Balancer::SetShares(const Shares& shares) {
  const std::vector<Dispatching> before = std::exchange(dispatchers_, {});
  for (size_t i = 0; i < shares.seats().size(); ++i) {
    const auto known = std::ranges::find(before, shares.seats()[i], &Dispatching::seat);
    dispatchers_.push_back({.seat = shares.seats()[i],
                            .part = shares.parts()[i],
                            .rate = known == before.end() ? 0 : known->rate});
  }
  Weigh();
}

void Balancer::Hear(std::string_view seat, double rate) {
  if (const auto known = std::ranges::find(dispatchers_, seat, &Dispatching::seat);
      known != dispatchers_.end())
    known->rate = rate;
}

double Balancer::Rate(TimePoint now) {
  const Seconds elapsed = now - counted_at_;
  if (elapsed < kCountFor) return rate_;
  const double expected = rate_ * elapsed.count();
  const bool has_jumped = arrivals_ > expected + (kJump * std::sqrt(expected + 1));
  rate_ = std::lerp(rate_, arrivals_ / elapsed.count(), has_jumped ? 1 : std::min(1.0, elapsed / kMeanOver));
  arrivals_ = 0;
  counted_at_ = now;
  Weigh();
  return rate_;
}

void Balancer::Weigh() {
  const auto own = std::ranges::find(dispatchers_, seat_, &Dispatching::seat);
  if (own == dispatchers_.end() || rate_ == 0) {
    for (Dispatching& each : dispatchers_) each.weight = each.part;
    return;
  }
  own->rate = rate_;
  double all = 0;
  for (const Dispatching& each : dispatchers_) all += each.rate;
  double wanted = 0;
  for (Dispatching& each : dispatchers_) wanted += each.weight = std::max(0.0, (each.part * all) - each.rate);
  const double kept = wanted > 0 ? std::min(1.0, own->part * all / rate_) : 1;
  for (Dispatching& each : dispatchers_) each.weight *= kept < 1 ? (1 - kept) / wanted : 0;
  own->weight = kept;
}

// Taking turns by what each is owed gives every dispatcher a steadier stream than chance would.
size_t Balancer::Pick(TimePoint now) {
  if (dispatchers_.size() == 1) return 0;
  ++arrivals_;
  std::ignore = Rate(now);
  for (Dispatching& each : dispatchers_) each.owed += each.weight;
  const auto next = std::ranges::max_element(dispatchers_, {}, &Dispatching::owed);
  --next->owed;
  return next - dispatchers_.begin();
}

}  // namespace spillway
