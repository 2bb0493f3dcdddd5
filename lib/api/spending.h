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
// Each run of each gateway has an account that only it writes. Gateways, the operator and the status all hold
// copies, and merging keeps the newest of each account. So no dollar counts twice, and any one copy that
// outlives a restart is enough.
class Spending {
 public:
  struct Account {
    std::string pod;
    TimePoint opened;                     // When that gateway started.
    TimePoint as_of;                      // When it last wrote this.
    TimePoint closed = kNever;            // By when it had stopped, if it is known to have.
    double per_second = 0;                // Over the last few seconds before `as_of`.
    double held = 0;                      // The most that its calls in flight could cost.
    std::map<int64_t, double> by_minute;  // Of Unix time.

    // Drops the minutes that are over an hour old.
    void Expire(TimePoint now);
    bool operator==(const Account&) const = default;
  };

  // Also closes earlier accounts of the same pod.
  void Merge(const Account& account);
  void Merge(const Spending& other);
  // Closes the accounts of all but these pods.
  void CloseAllBut(const std::set<std::string>& pods, TimePoint now);
  // Drops what is over an hour old.
  void Expire(TimePoint now);

  // A closed account is taken to have gone on at its last rate until it was closed.
  [[nodiscard]] double LastHour(TimePoint now) const;
  // What open accounts hold.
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

// The spending in a service's `status`. One that has only the hour's total, in `observed`, gives an account
// that spent it all at `now`.
Spending SpendingIn(const Json& status, TimePoint now);

}  // namespace spillway
