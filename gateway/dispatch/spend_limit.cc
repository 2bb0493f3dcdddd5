#include "gateway/dispatch/spend_limit.h"

#include <algorithm>

#include "lib/api/seats.h"

namespace spillway {
namespace {

// The share of the limit that may be spent. The rest covers what is known only afterwards: answers' sizes,
// who shares a call's instance, and what a gateway spent just before it was killed.
constexpr double kSpendableShare = 0.99;
// Gateways exchange accounts every second, so a gateway that is not Ready and has been silent for this
// long is taken to have stopped.
constexpr Seconds kFreshNews = 2500ms;
// The rate of spending is taken over this long: enough to even out calls, and short enough to show a burst.
constexpr Seconds kRateWindow = 5s;

}  // namespace

SpendLimit::SpendLimit(const Routes& routes, std::string pod, TimePoint now)
    : routes_(routes), own_{.pod = std::move(pod), .opened = now, .as_of = now} {}

void SpendLimit::Advance(TimePoint now) {
  left_ = kUnlimited;
  if (routes_.max_cost_per_hour == kUnlimited) return;
  const Spending& all = Report(0, now);
  const Plan& plan = routes_.plan;
  double left = (kSpendableShare * routes_.max_cost_per_hour) -
                plan.node_costs.Committed(plan.node_cost_per_hour, now) - all.LastHour(now);
  int spenders = 1;
  for (const auto& [pod, is_ready] : routes_.gateways) {
    const Spending::Account* account = all.Find(pod);
    const TimePoint heard = account == nullptr ? TimePoint() : account->as_of;
    if (!is_ready && now - heard >= kFreshNews) continue;
    ++spenders;
    left -= SpentSince(heard);
  }
  left_ = left / spenders;
}

void SpendLimit::Charge(double price, TimePoint now) {
  if (price == 0) return;
  if (readings_.empty() || SecondOf(readings_.back().at) < SecondOf(now))
    readings_.push_back({.at = now, .spent = spent_});
  spent_ += price;
  left_ -= price;
  own_.by_minute[SecondOf(now) / 60] += price;
}

const Spending& SpendLimit::Report(double held, TimePoint now) {
  while (!readings_.empty() && now - readings_.front().at > 1h) readings_.pop_front();
  own_.Expire(now);
  own_.as_of = now;
  own_.held = held;
  own_.per_second = SpentSince(now - kRateWindow) / kRateWindow.count();
  known_.Merge(own_);
  std::set<std::string> pods = {PodOfSeat(own_.pod)};
  for (const auto& [pod, is_ready] : routes_.gateways) pods.insert(PodOfSeat(pod));
  known_.CloseAllBut(pods, now);
  known_.Expire(now);
  return known_;
}

double SpendLimit::SpentSince(TimePoint time) const {
  const auto first = std::ranges::lower_bound(readings_, SecondOf(time), {},
                                              [](const Reading& each) { return SecondOf(each.at); });
  return first == readings_.end() ? 0 : spent_ - first->spent;
}

}  // namespace spillway
