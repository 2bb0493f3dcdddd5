#include "controllers/cost/accountant.h"

namespace spillway {
namespace {

constexpr int64_t kHour = 3600;
// The next leader bills the time since the last save at the rates that it finds. So a change is saved soon,
// though less soon in a large cluster, whose record is large and always changing.
constexpr int64_t kSecondsBetweenSaves = 60;
constexpr int64_t kServicesSavedPerSecond = 50;
// After a longer absence, in seconds, what runs now says too little of what ran meanwhile.
constexpr int64_t kLongestGapBilled = 24 * kHour;

}  // namespace

void Accountant::NoteCalls(const InferenceService& service, const Statistics& statistics) {
  const std::scoped_lock lock(mutex_);
  for (int64_t second = statistics.first_second; second < statistics.end(); ++second) {
    const double dollars = statistics.seconds[second - statistics.first_second].cost;
    if (dollars == 0) continue;
    calls_.push_back({.service = {.ns = service.ns, .name = service.name},
                      .kind = service.slo.CountsTokens() ? &Charges::tokens : &Charges::calls,
                      .second = second,
                      .dollars = dollars});
  }
}

Result<> Accountant::Load(int64_t now) {
  Result<std::optional<CostRecord>> latest = store_.Latest();
  if (!latest.ok()) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(calls_, [&](const Calls& calls) { return calls.second < now - kHour; });
    return latest.error();
  }
  const bool goes_on = *latest && now - (*latest)->until <= kLongestGapBilled;
  hour_ = goes_on ? **std::move(latest) : CostRecord{.from = now, .until = now};
  // The last leader may have saved just before it heard of some calls.
  calls_from_ = hour_->until - (goes_on ? kSecondsBetweenSaves : 0);
  return {};
}

Result<> Accountant::Pass(TimePoint now) {
  const int64_t second = SecondOf(now);
  Rates rates = RatesOf(cluster_);
  if (Result<> loaded = hour_ ? Result<>() : Load(second); !loaded.ok()) return loaded;
  if (Result<> billed = BillUntil(second, rates_ ? rates_->hour : rates.hour); !billed.ok()) return billed;
  BillMinimums(rates, second);
  BillCalls();
  has_changed_ = has_changed_ || !rates_ || rates_->nodes != rates.nodes ||
                 rates_->hour.services.size() != rates.hour.services.size();
  const int64_t wait =
      has_changed_ ? std::ssize(rates.hour.services) / kServicesSavedPerSecond : kSecondsBetweenSaves;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(totals_.services,
                  [&](const auto& entry) { return !rates.hour.services.contains(entry.first); });
    std::erase_if(totals_.idle, [&](const auto& entry) { return !rates.nodes.contains(entry.first); });
    rates_ = std::move(rates);
  }
  if (Result<> saved = second - saved_at_ >= std::min(wait, kSecondsBetweenSaves) ? Save() : Result<>();
      !saved.ok())
    return saved;
  if (second - tidied_at_ < kHour) return {};
  tidied_at_ = second;
  return store_.Tidy(now);
}

Result<> Accountant::Save() {
  if (!hour_ || (hour_->services.empty() && hour_->idle.empty())) return {};
  saved_at_ = hour_->until;
  has_changed_ = false;
  return store_.Save(*hour_);
}

// An hour is closed only once it is stored.
Result<> Accountant::BillUntil(int64_t now, const CostRecord& hourly) {
  CostRecord& hour = hour_.value();
  while (true) {
    const int64_t end = ((hour.from / kHour) + 1) * kHour;
    const int64_t until = std::max(hour.until, std::min(now, end));
    Book(hourly, static_cast<double>(until - hour.until) / kHour);
    hour.until = until;
    if (now <= end) return {};
    if (Result<> saved = Save(); !saved.ok()) return saved;
    CostRecord next{.from = end, .until = end};
    for (const auto& [name, line] : hour.services) {
      if (hourly.services.contains(name)) next.services[name].calls_until = line.calls_until;
    }
    hour = std::move(next);
    has_changed_ = true;
  }
}

// A node that goes before its pool's `minimumBilled` is paid for until then, with nothing on it. The newest
// node is taken to be the one that has gone.
void Accountant::BillMinimums(const Rates& rates, int64_t now) {
  for (const auto& [pool, terms] : cluster_.Pools()) {
    if (!terms.nodes || !rates.nodes.contains(pool)) continue;
    std::vector<int64_t>& ordered = ordered_[pool];
    const auto count = static_cast<size_t>(rates.nodes.at(pool));
    for (; ordered.size() > count; ordered.pop_back()) {
      const Seconds owed = terms.nodes->minimum_billed - Seconds(now - ordered.back());
      if (owed > 0s) Book({.idle = {{pool, terms.nodes->price_per_hour}}}, owed / 1h);
    }
    ordered.resize(count, rates_ ? now : 0);
  }
}

void Accountant::BillCalls() {
  std::vector<Calls> calls;
  {
    const std::scoped_lock lock(mutex_);
    calls.swap(calls_);
  }
  for (const auto& [service, kind, second, dollars] : calls) {
    const auto counted = hour_.value().services.find(service);
    const int64_t until = counted == hour_->services.end() ? 0 : counted->second.calls_until;
    if (second < (until > 0 ? until : calls_from_)) continue;
    CostRecord amounts;
    CostRecord::Line& line = amounts.services[service] = {.calls_until = second + 1};
    if (counted != hour_->services.end()) line.labels = counted->second.labels;
    line.charges.*kind = dollars;
    Book(amounts);
  }
}

void Accountant::Book(const CostRecord& amounts, double times) {
  hour_.value().Add(amounts, times);
  const std::scoped_lock lock(mutex_);
  totals_.Add(amounts, times);
}

std::optional<double> Accountant::NodeShareOf(const CostRecord::Name& service) const {
  const std::scoped_lock lock(mutex_);
  if (!rates_) return std::nullopt;
  const auto share = rates_->node_shares.find(service);
  return share == rates_->node_shares.end() ? 0 : share->second;
}

CostRecord Accountant::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

}  // namespace spillway
