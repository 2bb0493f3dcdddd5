#pragma once

#include <algorithm>
#include <numeric>

#include "simulator/simulation.h"
#include "tests/simulator/seeded/journal.h"

namespace spillway::simulator {

// Checks the simulator's bill against the cost limits, over every rolling hour.
//
// A shared node has no one owner. So each set of services answers, with the sum of its limits, for its calls
// and transfer, the pools that no other service lists, and its replicas' cores on the rest. No service
// answers for a pool's minimum.
class BillAudit {
 public:
  BillAudit(const Manifests& manifests, Journal& journal)
      : manifests_(manifests), journal_(journal), services_(manifests.services.size()) {}

  void OnBatch(const Observer::Batch& batch) {
    At(services_[batch.service].calls, batch.sent) += batch.cost + batch.transfer_cost;
    services_[batch.service].unreported += batch.cost + batch.transfer_cost;
  }

  // What a cloud bills for a node that it has taken away is beyond any limit's power.
  void OnNode(const Observer::Node& node, bool is_lost) {
    const NodePool& pool = manifests_.pools.find(node.pool)->second.nodes.value();
    const TimePoint end = is_lost ? node.released : node.ordered + (1h * node.cost / pool.price_per_hour);
    Spread(nodes_[std::string(node.pool)], node.ordered, end, pool.price_per_hour);
  }

  // No one can count what gateways spent after the operator last heard from them, if they all then restart.
  void OnStatistics(size_t service) { services_[service].unreported = 0; }
  void OnRestartOfAll(size_t service, TimePoint now) {
    Excuse(service, std::exchange(services_[service].unreported, 0), now);
  }
  // Adds to the limit of each hour that includes `now`.
  void Excuse(size_t service, double dollars, TimePoint now) {
    At(services_[service].excused, now) += dollars;
  }

  // The planner has had the service's limit as it now stands.
  void OnDecision(size_t service) { services_[service].planned_limit = LimitOf(service); }

  void OnTick(Simulation& simulation, TimePoint from, TimePoint until) {
    for (const auto& [name, pool] : simulation.pools()) {
      const NodePool& terms = manifests_.pools.at(name).nodes.value();
      // A replica that the pool is moving runs twice for a while, in room that is paid for already.
      std::map<std::string_view, int> ready;
      for (const PoolState::Pod& pod : pool.state().pods) {
        if (!pod.ready || ++ready[pod.group] > pool.state().groups.at(pod.group).planned) continue;
        const double cores = pool.state().groups.at(pod.group).requests.at("cpu");
        Spread(services_[std::stoul(pod.group)].cores[name], from, until,
               terms.price_per_hour * cores / terms.allocatable.at("cpu"));
      }
    }
    for (size_t service = 0; service < services_.size(); ++service) {
      double& limit = At(services_[service].limit, from);
      limit = std::max({limit, LimitOf(service), services_[service].planned_limit});
    }
  }

  void Close(TimePoint now) {
    for (unsigned set = 1; set < 1U << services_.size(); ++set) Check(set, BinOf(now));
  }

 private:
  using Series = std::vector<double>;  // By bin.
  static constexpr Seconds kBin = 20s;
  static constexpr size_t kHour = 180;

  struct Service {
    Series calls;
    std::map<std::string, Series> cores;  // By pool.
    Series limit;
    Series excused;
    double planned_limit = 0;
    double unreported = 0;
  };

  static size_t BinOf(TimePoint time) { return static_cast<size_t>(std::max(0.0, (time - kStart) / kBin)); }
  static double& At(Series& series, TimePoint time) {
    series.resize(std::max(series.size(), BinOf(time) + 1));
    return series[BinOf(time)];
  }
  static void Spread(Series& series, TimePoint from, TimePoint until, double per_hour) {
    for (TimePoint start = kStart + (kBin * BinOf(from)); start < until; start += kBin)
      At(series, start) += per_hour * ((std::min(until, start + kBin) - std::max(from, start)) / 1h);
  }
  static void Add(Series& total, const Series& part, double less = 0) {
    for (size_t bin = 0; bin < std::min(total.size(), part.size()); ++bin)
      total[bin] += std::max(0.0, part[bin] - less);
  }

  [[nodiscard]] double LimitOf(size_t service) const {
    return manifests_.services[service].limits.max_cost_per_hour;
  }

  [[nodiscard]] unsigned UsersOf(const std::string& pool) const {
    unsigned users = 0;
    for (size_t service = 0; service < services_.size(); ++service) {
      for (const Variant& variant : manifests_.services[service].variants)
        users |= std::ranges::count(variant.pools, pool) > 0 ? 1U << service : 0;
    }
    return users;
  }

  Series BillOf(unsigned set, size_t bins) {
    Series bill(bins);
    for (size_t service = 0; service < services_.size(); ++service) {
      if ((set >> service & 1U) == 0) continue;
      Add(bill, services_[service].calls);
      for (const auto& [pool, cores] : services_[service].cores) {
        if ((UsersOf(pool) & ~set) != 0) Add(bill, cores);
      }
    }
    for (const auto& [name, nodes] : nodes_) {
      const NodePool& pool = manifests_.pools.at(name).nodes.value();
      const int least = pool.scaling == Scaling::kFixed ? pool.max : pool.min;
      if ((UsersOf(name) & ~set) == 0) Add(bill, nodes, least * pool.price_per_hour * (kBin / 1h));
    }
    return bill;
  }

  // The nodes that a higher limit bought are billed until they have drained, lingered and had their minimum.
  [[nodiscard]] size_t Grace() const {
    Seconds longest{};
    for (const auto& [name, pool] : manifests_.pools) {
      if (pool.nodes) longest = std::max(longest, pool.nodes->linger + pool.nodes->minimum_billed);
    }
    return BinOf(kStart + longest + 1min);
  }

  // An hour in which a limit was edited is held to the highest.
  void Check(unsigned set, size_t bins) {
    const Series bill = BillOf(set, bins);
    const size_t grace = Grace();
    double spent = 0;
    for (size_t end = 0; end < bins; ++end) {
      spent += bill[end] - (end < kHour ? 0 : bill[end - kHour]);
      double limit = 0;
      for (size_t service = 0; service < services_.size(); ++service) {
        if ((set >> service & 1U) == 0) continue;
        const size_t first = end - std::min(end, kHour + grace);
        Series& excused = services_[service].excused;
        excused.resize(std::max(excused.size(), bins));
        const auto lately = std::span(excused).subspan(first, end + 1 - first);
        limit += std::reduce(lately.begin(), lately.end());
        limit += std::ranges::max(std::span(services_[service].limit).subspan(first, end + 1 - first));
      }
      journal_.Require(spent <= limit * (1 + 1e-9), kStart + (kBin * (end + 1)),
                       "services {:b} spent ${:.4f} in an hour, with a limit of ${:.4f}", set, spent, limit);
    }
  }

  const Manifests& manifests_;
  Journal& journal_;
  std::vector<Service> services_;
  std::map<std::string, Series> nodes_;  // By pool.
};

}  // namespace spillway::simulator
