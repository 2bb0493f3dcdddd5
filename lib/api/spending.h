#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/units.h"

namespace spillway {

// What a service's calls have cost in the last hour, in dollars: `status.spending`.
//
// Each run of each gateway's seat has an account that only it writes. Gateways, the operator and the status
// all hold copies, and merging keeps the newest of each account. So no dollar counts twice, and any one copy
// that outlives a restart is enough.
class Spending {
 public:
  // What one run of one gateway has spent.
  struct Account {
    std::string pod;                      // The name of its seat.
    TimePoint opened;                     // When that gateway started.
    TimePoint as_of;                      // When the gateway last updated the account.
    TimePoint closed = kNever;            // A time by which the gateway had stopped, if known.
    double per_second = 0;                // The rate of spending just before `as_of`.
    double held = 0;                      // The most that its calls in flight could cost.
    std::map<int64_t, double> by_minute;  // Dollars spent, by minute of Unix time.

    // Drops the minutes that are over an hour old.
    void Expire(TimePoint now);
    bool operator==(const Account&) const = default;
  };

  // Adds `account`, or keeps the newer copy if it is already known. Closes earlier accounts of the same pod.
  void Merge(const Account& account);
  void Merge(const Spending& other);
  // Closes the accounts of all but these pods.
  void CloseAllBut(const std::set<std::string>& pods, TimePoint now);
  // Drops what is over an hour old.
  void Expire(TimePoint now);

  // The total spent in the last hour. A closed account is assumed to have kept spending at its last rate
  // until it was closed.
  [[nodiscard]] double LastHour(TimePoint now) const;
  // The sum of `held` over the open accounts.
  [[nodiscard]] double Held() const;
  // The account of the gateway that now runs in `pod`, or null.
  [[nodiscard]] const Account* Find(std::string_view pod) const;
  [[nodiscard]] const std::vector<Account>& accounts() const { return accounts_; }

  bool operator==(const Spending&) const = default;

 private:
  std::vector<Account> accounts_;
};

Result<Spending> ParseSpending(const Json& spending);
Json ToJson(const Spending& spending);

// Reads the spending from a service's `status`. If the status has only the hour's total, in `observed`, the
// result has one account that spent it all at `now`.
Spending SpendingIn(const Json& status, TimePoint now);

}  // namespace spillway
