#include <gmock/gmock.h>

#include <deque>
#include <numeric>

#include "gateway/dispatch/balancer.h"
#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;

std::vector<std::string> Named(std::string_view stem, int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(std::format("{}{}", stem, i));
  return names;
}

Routes Fleet(int replicas, int dispatchers) {
  Routes routes{.slo = {.latency = 300ms}};
  routes.plan.dispatchers = dispatchers;
  routes.plan.groups = {Nodes("main", 10ms)};
  routes.replicas["main"] = Named("10.0.0.", replicas);
  return routes;
}

// By replica.
std::map<std::string, std::string> Owners(const Routes& routes, const std::vector<std::string>& seats) {
  const Shares shares(routes, seats);
  std::map<std::string, std::string> owners;
  for (const std::string& seat : shares.seats()) {
    Routes own = shares.For(seat, routes);
    for (const std::string& address : own.replicas["main"]) EXPECT_TRUE(owners.emplace(address, seat).second);
  }
  return owners;
}

TEST(SharesTest, EachReplicaAndInstanceHasOneOwnerAndFewMove) {
  const std::vector<std::string> seats = Named("seat", 20);
  const auto before = Owners(Fleet(200, 16), seats);
  EXPECT_THAT(before, SizeIs(200));
  const auto moved = [&](const std::map<std::string, std::string>& after) {
    return std::ranges::count_if(before,
                                 [&](const auto& entry) { return after.at(entry.first) != entry.second; });
  };
  EXPECT_LE(moved(Owners(Fleet(201, 16), seats)), 20);
  EXPECT_LE(moved(Owners(Fleet(200, 17), seats)), 50);

  const Routes routes = Fleet(200, 16);
  const Shares shares(routes, seats);
  EXPECT_THAT(shares.parts(), Each(DoubleNear(1.0 / 16, 1.0 / 200)));
  int instances = 0;
  for (const std::string& seat : shares.seats()) instances += shares.For(seat, routes).part.Of(37);
  EXPECT_EQ(instances, 37);
}

TEST(SharesTest, ThereAreNoMoreDispatchersThanSeatsOrPairsOfReplicas) {
  EXPECT_THAT(Shares(Fleet(100, 8), Named("seat", 3)).seats(), SizeIs(3));
  EXPECT_THAT(Shares(Fleet(5, 8), Named("seat", 8)).parts(),
              ElementsAre(DoubleNear(0.6, 1e-9), DoubleNear(0.4, 1e-9)));
  EXPECT_THAT(Shares(Fleet(1, 8), Named("seat", 8)).seats(), SizeIs(1));
  EXPECT_THAT(Shares(Fleet(0, 8), Named("seat", 8)).seats(), SizeIs(8));  // Endpoints need no replica.
}

TEST(SharesTest, TheFirstDispatcherWarmsForAllAndEachUsesOnlyItsOwnPart) {
  Routes routes = Fleet(0, 2);
  routes.plan.endpoints = {Function(200ms, 10)};
  routes.plan.endpoints[0].max_instances = 10;
  const Shares shares(routes, Named("seat", 2));
  for (const auto& [seat, warm_ups] : {std::pair("seat0", 10), {"seat1", 0}}) {
    Harness harness;
    harness.routes = shares.For(seat, routes);
    harness.Route();
    harness.Run(5s);
    EXPECT_THAT(std::exchange(harness.sent, {}), SizeIs(warm_ups));
    harness.Submit(8, {});
    EXPECT_THAT(harness.sent, SizeIs(5));
    EXPECT_THAT(harness.sent, Each(testing::Field(&Harness::Sent::cold, false)));
  }
}

// Returns each dispatcher's part of the requests of the last second, and then the part that was forwarded.
std::vector<double> Balanced(const std::vector<int>& per_millisecond, bool can_hear) {
  const std::vector<std::string> seats = Named("seat", static_cast<int>(per_millisecond.size()));
  const Shares shares(Fleet(8, 3), seats);
  std::deque<Balancer> balancers(seats.begin(), seats.end());
  for (Balancer& balancer : balancers) balancer.SetShares(shares);
  std::vector<double> parts(4);
  const double each = 1.0 / (1000 * std::reduce(per_millisecond.begin(), per_millisecond.end()));
  for (int millisecond = 0; millisecond < 2000; ++millisecond) {
    const TimePoint now(1h + (millisecond * 1ms));
    for (size_t from = 0; from < seats.size(); ++from) {
      for (int i = 0; i < per_millisecond[from]; ++i) {
        const size_t to = balancers[from].Pick(now);
        if (millisecond < 1000) continue;
        parts[to] += each;
        parts[3] += to == from ? 0 : each;
      }
      if (!can_hear || millisecond % 250 != 0) continue;
      for (Balancer& other : balancers) other.Hear(seats[from], balancers[from].Rate(now));
    }
  }
  return parts;
}

TEST(BalancerTest, EachDispatcherGetsItsPartWhereverClientsAreAndOnlyTheSurplusIsForwarded) {
  const auto with_forwarded = [](double part) {
    return ElementsAre(DoubleNear(3.0 / 8, 0.01), DoubleNear(3.0 / 8, 0.01), DoubleNear(2.0 / 8, 0.01),
                       DoubleNear(part, 0.02));
  };
  EXPECT_THAT(Balanced({3, 3, 2}, true), with_forwarded(0));
  EXPECT_THAT(Balanced({1, 2, 5}, true), with_forwarded(3.0 / 8));
  EXPECT_THAT(Balanced({0, 8, 0}, true), with_forwarded(5.0 / 8));
  EXPECT_THAT(Balanced({3, 3, 2, 8}, true), with_forwarded(0.5));
  EXPECT_THAT(Balanced({3, 3, 2}, false), with_forwarded(42.0 / 64));
}

}  // namespace
}  // namespace spillway
