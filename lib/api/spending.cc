#include "lib/api/spending.h"

#include <algorithm>

#include "lib/api/fields.h"
#include "lib/api/seats.h"

namespace spillway {
namespace {

constexpr int kVersion = 1;
// The minute in progress counts too, so an hour's total errs high.
constexpr int64_t kMinutesKept = 61;
// Calls in flight are billed even if their gateway stops. Few calls run for longer than this.
constexpr Seconds kUsualCall = 10s;
// Enough for 32 gateways that each restart several times in an hour.
constexpr size_t kMaxAccounts = 256;
constexpr Range kAmount{.max = 1e12};

int64_t FirstMinute(TimePoint now) { return (SecondOf(now) / 60) - kMinutesKept + 1; }

double Unrecorded(const Spending::Account& account, TimePoint now) {
  const TimePoint first(1min * FirstMinute(now));
  if (account.closed == kNever || account.closed < first) return 0;
  return (account.per_second * (account.closed - std::max(account.as_of, first)).count()) +
         std::min(account.held, account.per_second * kUsualCall.count());
}

void ReadTime(Fields& fields, std::string_view key, TimePoint& time) {
  std::optional<double> seconds;
  fields.Read(key, seconds, kAmount);
  if (seconds) time = TimePoint(Seconds(*seconds));
}

Spending::Account ReadAccount(Fields& fields) {
  Spending::Account account;
  fields.Read("pod", account.pod, kText);
  ReadTime(fields, "opened", account.opened);
  ReadTime(fields, "asOf", account.as_of);
  ReadTime(fields, "closed", account.closed);
  fields.Read("perSecond", account.per_second, kAmount);
  fields.Read("held", account.held, kAmount);
  Json amounts = Json::array();
  fields.Read("byMinute", amounts);
  const bool is_sound =
      amounts.is_array() && std::ssize(amounts) <= kMinutesKept &&
      std::ranges::all_of(amounts, [](const Json& amount) { return amount.is_number() && amount >= 0; });
  fields.Check(is_sound, "byMinute", "must be at most an hour of amounts");
  for (int64_t ago = 0; is_sound && ago < std::ssize(amounts); ++ago) {
    if (amounts[ago] > 0) account.by_minute[(SecondOf(account.as_of) / 60) - ago] = amounts[ago];
  }
  return account;
}

// `byMinute` starts with the minute of `asOf`, and goes back.
Json WriteAccount(const Spending::Account& account) {
  std::vector<double> amounts;
  for (const auto& [minute, amount] : account.by_minute) {
    const int64_t ago = (SecondOf(account.as_of) / 60) - minute;
    if (ago < 0 || ago >= kMinutesKept) continue;
    amounts.resize(std::max<size_t>(amounts.size(), ago + 1));
    amounts[ago] = amount;
  }
  Json json = {{"pod", account.pod},
               {"opened", account.opened.time_since_epoch().count()},
               {"asOf", account.as_of.time_since_epoch().count()},
               {"perSecond", account.per_second},
               {"held", account.held},
               {"byMinute", amounts}};
  if (account.closed != kNever) json["closed"] = account.closed.time_since_epoch().count();
  return json;
}

}  // namespace

void Spending::Account::Expire(TimePoint now) {
  by_minute.erase(by_minute.begin(), by_minute.lower_bound(FirstMinute(now)));
}

void Spending::Merge(const Account& account) {
  auto known = std::ranges::find_if(accounts_, [&](const Account& each) {
    return each.pod == account.pod && each.opened == account.opened;
  });
  if (known == accounts_.end()) {
    if (accounts_.size() == kMaxAccounts)
      accounts_.erase(std::ranges::min_element(accounts_, {}, &Account::as_of));
    known = accounts_.insert(accounts_.end(), account);
  }
  const std::array closings = {known->closed, account.closed};
  if (account.as_of >= known->as_of) *known = account;
  known->closed = kNever;
  // A gateway that has written since it was thought to have stopped is still running.
  for (const TimePoint closed : closings) {
    if (closed >= known->as_of) known->closed = std::min(known->closed, closed);
  }
  for (Account& earlier : accounts_) {
    for (const Account& later : accounts_) {
      if (later.pod == earlier.pod && later.opened > earlier.opened)
        earlier.closed = std::min(earlier.closed, std::max(later.opened, earlier.as_of));
    }
  }
}

void Spending::Merge(const Spending& other) {
  for (const Account& account : other.accounts_) Merge(account);
}

void Spending::CloseAllBut(const std::set<std::string>& pods, TimePoint now) {
  for (Account& account : accounts_) {
    if (!pods.contains(PodOfSeat(account.pod)))
      account.closed = std::min(account.closed, std::max(now, account.as_of));
  }
}

void Spending::Expire(TimePoint now) {
  const int64_t first = FirstMinute(now);
  std::erase_if(accounts_, [&](const Account& account) { return account.closed < TimePoint(1min * first); });
  for (Account& account : accounts_) account.Expire(now);
}

double Spending::LastHour(TimePoint now) const {
  const int64_t first = FirstMinute(now);
  double total = 0;
  for (const Account& account : accounts_) {
    total += Unrecorded(account, now);
    for (const auto& [minute, amount] : account.by_minute) total += minute >= first ? amount : 0;
  }
  return total;
}

double Spending::Held() const {
  double held = 0;
  for (const Account& account : accounts_) held += account.closed == kNever ? account.held : 0;
  return held;
}

const Spending::Account* Spending::Find(std::string_view pod) const {
  const auto found = std::ranges::find_if(
      accounts_, [&](const Account& each) { return each.pod == pod && each.closed == kNever; });
  return found == accounts_.end() ? nullptr : &*found;
}

Result<Spending> ParseSpending(const Json& spending) {
  Spending parsed;
  const Result<> read = Fields::Parse(spending, "spending", Fields::Unknown::kIgnore, [&](Fields& fields) {
    int version = 0;
    fields.Require("version", version, Range{.min = kVersion, .max = kVersion});
    fields.Each("accounts", [&](Fields& account) { parsed.Merge(ReadAccount(account)); }, kMaxAccounts);
  });
  if (!read.ok()) return read.error();
  return parsed;
}

Json ToJson(const Spending& spending) {
  Json json = {{"version", kVersion}, {"accounts", Json::array()}};
  for (const Spending::Account& account : spending.accounts())
    json["accounts"].push_back(WriteAccount(account));
  return json;
}

Spending SpendingIn(const Json& status, TimePoint now) {
  if (Result<Spending> stored = ParseSpending(At(status, "/spending")); stored.ok())
    return *std::move(stored);
  Spending spending;
  if (const double total = NumberAt(status, "/observed/callsCostLastHour"); total > 0)
    spending.Merge({.as_of = now, .closed = now, .by_minute = {{SecondOf(now) / 60, total}}});
  return spending;
}

}  // namespace spillway
