#include "simulator/tally.h"

#include "planner/market/claims.h"

namespace spillway::simulator {
namespace {

constexpr int64_t kWindowSeconds = 300;

bool Keeps(const Objective& slo, int64_t missed, int64_t requests) {
  return static_cast<double>(missed) <= (slo.MissBudget() * static_cast<double>(requests)) + 1e-6;
}

void SetPercentiles(Quality& quality, const Histogram& latency, const Histogram& per_token, double accuracy) {
  if (per_token.count() > 0) quality.p99_per_token = per_token.Percentile(99);
  if (latency.count() == 0) return;
  quality.p50 = latency.Percentile(50);
  quality.p99 = latency.Percentile(99);
  quality.mean_accuracy = accuracy / static_cast<double>(latency.count());
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  for (const auto part : {&Cost::nodes, &Cost::serverless, &Cost::transfer, &Cost::gateway})
    this->*part += other.*part;
  return *this;
}

void Tally::OnBatch(const Batch& batch) {
  Cost& cost = services_[batch.service].quality.cost;
  cost.serverless += batch.cost;
  cost.transfer += batch.transfer_cost;
}

void Tally::OnPlan(size_t service, const Plan& plan, TimePoint now) {
  int& most = services_[service].quality.most_dispatchers;
  most = std::max(most, plan.dispatchers);
  Service& own = services_[service];
  own.room = own.RoomUntil(now);
  own.planned_at = now;
  own.claims = ClaimsOf(scenario_.manifests.services[service], plan, scenario_.manifests.pools);
}

std::map<std::string, double> Tally::Service::RoomUntil(TimePoint end) const {
  std::map<std::string, double> until_end = room;
  for (const auto& [pool, claim] : claims) until_end[pool] += claim.nodes * (end - planned_at).count();
  return until_end;
}

// The nodes of a pool that no service used are in the total alone.
void Tally::DivideCosts(Summary& summary) const {
  const std::vector<double> gateways = scenario_.GatewayCosts();
  std::vector<std::map<std::string, double>> rooms;
  std::map<std::string, double> all_room;
  for (const Service& service : services_) {
    for (const auto& [pool, room] : rooms.emplace_back(service.RoomUntil(TimePoint(scenario_.duration()))))
      all_room[pool] += room;
  }
  for (size_t i = 0; i < services_.size(); ++i) {
    Cost& cost = summary.services[i].cost;
    cost.gateway = gateways[i];
    summary.cost += cost;
    for (const auto& [pool, room] : rooms[i])
      cost.nodes += room > 0 && pool_costs_.contains(pool) ? pool_costs_.at(pool) * room / all_room[pool] : 0;
  }
  for (const auto& [pool, dollars] : pool_costs_) summary.cost.nodes += dollars;
}

void Tally::OnRequest(const Request& request) {
  Service& service = services_[request.service];
  const auto window = static_cast<size_t>(SecondOf(request.arrived) / kWindowSeconds);
  if (window >= service.windows.size()) service.windows.resize(window + 1);
  ++service.finished;
  ++service.windows[window].requests;
  if (request.batch < 0) {
    ++service.quality.refused;
    return;
  }
  service.windows[window].in_time += request.in_time ? 1 : 0;
  service.quality.in_time += request.in_time ? 1 : 0;
  service.quality.spilled += request.spilled ? 1 : 0;
  service.accuracy += request.accuracy;
  const Timing timing = request.timing();
  service.latency.Add(timing.latency);
  if (request.tokens.output == 0) return;
  if (timing.per_token > 0s) service.per_token.Add(timing.per_token);
  service.quality.tokens.input_tokens += request.tokens.input;
  service.quality.tokens.cached_tokens += request.tokens.cached;
  service.quality.tokens.output_tokens += request.tokens.output;
}

bool Tally::HasFailed() const {
  for (size_t i = 0; i < services_.size(); ++i) {
    const int64_t missed = services_[i].finished - services_[i].quality.in_time;
    if (!Keeps(scenario_.manifests.services[i].slo, missed, scenario_.traces[i].requests())) return true;
  }
  return false;
}

// A trace that is shorter than a run counts as one run.
std::pair<int, int> Tally::CountKept(const std::vector<Window>& windows, size_t length,
                                     const Objective& slo) {
  int runs = 0;
  int kept = 0;
  int64_t requests = 0;
  int64_t in_time = 0;
  for (size_t last = 0; last < windows.size(); ++last) {
    const Window left = last >= length ? windows[last - length] : Window();
    requests += windows[last].requests - left.requests;
    in_time += windows[last].in_time - left.in_time;
    if (requests == 0 || last + 1 < std::min(length, windows.size())) continue;
    ++runs;
    kept += Keeps(slo, requests - in_time, requests) ? 1 : 0;
  }
  return {runs, kept};
}

Summary Tally::Summarize() const {
  Summary summary{.keeps_objectives = true};
  Histogram latency;
  Histogram per_token;
  double accuracy = 0;
  for (size_t i = 0; i < services_.size(); ++i) {
    const Objective& slo = scenario_.manifests.services[i].slo;
    Quality& quality = summary.services.emplace_back(services_[i].quality);
    quality.requests = scenario_.traces[i].requests();
    const std::vector<Window>& windows = services_[i].windows;
    std::tie(quality.windows, quality.windows_in_time) = CountKept(windows, 1, slo);
    const auto length = static_cast<size_t>(std::ceil(slo.window.count() / kWindowSeconds));
    std::tie(quality.slo_windows, quality.slo_windows_in_time) = CountKept(windows, length, slo);
    SetPercentiles(quality, services_[i].latency, services_[i].per_token, services_[i].accuracy);
    quality.keeps_objective = Keeps(slo, quality.requests - quality.in_time, quality.requests);
    summary.keeps_objectives = summary.keeps_objectives && quality.keeps_objective;

    summary.all.requests += quality.requests;
    summary.all.in_time += quality.in_time;
    summary.all.spilled += quality.spilled;
    summary.all.refused += quality.refused;
    summary.all.windows += quality.windows;
    summary.all.windows_in_time += quality.windows_in_time;
    summary.all.slo_windows += quality.slo_windows;
    summary.all.slo_windows_in_time += quality.slo_windows_in_time;
    latency.Add(services_[i].latency);
    per_token.Add(services_[i].per_token);
    summary.all.tokens += quality.tokens;
    accuracy += services_[i].accuracy;
  }
  SetPercentiles(summary.all, latency, per_token, accuracy);
  DivideCosts(summary);
  return summary;
}

}  // namespace spillway::simulator
