#pragma once

#include <map>
#include <mutex>
#include <string>

#include "lib/api/capacity_pool.h"

namespace spillway {

// A node pool as one service finds it. Amounts are in nodes, and may be fractions.
struct NodeOffer {
  double price_per_hour = 0;
  double others = 0;        // What the other services have claimed.
  double others_spare = 0;  // The room that they would leave, each on nodes of its own.
  double prepaid = 0;       // Paid for whether or not it is used.
  double room = 0;          // What other services of the same or higher priority have left.
  int services = 1;         // The number of services with a claim, including this one.
  Seconds minimum_billed{};
  Seconds linger{};
  bool spot = false;
  bool as_if_alone = false;  // Whether Bill is to count on no other service to share its nodes.

  // The hourly price to plan with. Alone on a pool, a service pays for whole nodes, and room on a paid one is
  // all but free. The more services there are, the likelier it is that another would have used that room.
  [[nodiscard]] double Price(double nodes) const;
  // The service's part of the pool's hourly bill: its claim, and its part of the spare room. That is never
  // more than it would pay alone, so no other service can raise it past a limit. Replicas of different sizes
  // can fill each other's gaps, so a shared pool may be `packed` on fewer nodes than are claimed.
  [[nodiscard]] double Bill(double nodes, double packed = kUnlimited) const;
};

// What one service takes of one pool.
struct Claim {
  double nodes = 0;
  double retiring = 0;  // The part of `nodes` that is for retiring replicas or a canary.
  int instances = 0;    // The serverless instances that it was granted.
  int need = 0;         // The instances that it could use.
};
using Claims = std::map<std::string, Claim, std::less<>>;  // By pool.

// Dollars an hour, by pool.
using PoolBills = std::map<std::string, double, std::less<>>;
double Sum(const PoolBills& bills);

// Who has what of the pools that services share. Services plan in turn, each on what the others have left.
class Market {
 public:
  // A lock on the market. If threads share a market, each must hold a turn to call any other method.
  using Turn = std::unique_lock<std::mutex>;
  [[nodiscard]] Turn TakeTurn() const { return Turn(mutex_); }

  // Replaces all of a service's claims. An empty set withdraws it.
  void Record(const std::string& service, Claims claims, int priority = 0);

  [[nodiscard]] NodeOffer OfferOf(const std::string& pool, const NodePool& nodes, const std::string& service,
                                  int priority = 0) const;
  // Returns the service's part of a serverless pool's `concurrency`: in proportion to `need`, and never more
  // than the other services have left.
  [[nodiscard]] int Grant(const std::string& pool, int concurrency, const std::string& service,
                          int need) const;
  // The service's part of the hourly bill for nodes, with `claims`. `packed` is how many a pool really needs.
  [[nodiscard]] PoolBills Bills(const std::string& service, const Claims& claims, const CapacityPools& pools,
                                const std::map<std::string, int>& packed) const;

 private:
  // The sum of the services' claims on one pool.
  struct Total : Claim {
    int services = 0;
    double spare = 0;
    std::map<int, double> nodes_by_priority;

    void Count(const Claim& claim, int priority, int times);
  };

  [[nodiscard]] const Claim* Find(const std::string& pool, const std::string& service) const;
  [[nodiscard]] Total Others(const std::string& pool, const std::string& service) const;

  mutable std::mutex mutex_;
  std::map<std::string, std::pair<Claims, int>> claims_;  // With their priority, by service.
  std::map<std::string, Total> totals_;
};

}  // namespace spillway
