#include "simulator/scenario.h"

#include <algorithm>

#include "lib/api/gateway_sharing.h"
#include "lib/api/minute.h"
#include "lib/text/json_file.h"
#include "planner/catalog.h"
#include "planner/market/claims.h"

namespace spillway::simulator {

Result<Availability> ReadAvailability(const std::string& path) {
  const Result<Json> json = ReadJsonFile(path);
  if (!json.ok()) return json.error();
  const Json& counts = At(*json, "/data");
  const auto is_count = [](const Json& count) { return count.is_number_unsigned() && count <= 1'000'000; };
  const Seconds period(NumberAt(*json, "/metadata/gap_seconds"));
  if (period < 1s || !counts.is_array() || counts.empty() || !std::ranges::all_of(counts, is_count)) {
    return Fail(R"({}: must be JSON such as {{"metadata": {{"gap_seconds": 300}}, "data": [4, 4, 0]}})",
                path);
  }
  return Availability{.period = period, .nodes = counts.get<std::vector<int>>()};
}

std::string Scenario::NameOf(size_t service) const {
  const InferenceService& named = manifests.services[service];
  return named.ns == "default" ? named.name : named.ns + "/" + named.name;
}

Seconds Scenario::duration() const { return std::ranges::max(traces, {}, &Trace::duration).duration(); }

Scenario Scenario::Alone(size_t service) const {
  Scenario alone = *this;
  alone.manifests.services = {manifests.services[service]};
  alone.traces = {traces[service]};
  if (!histories.empty()) alone.histories = {histories[service]};
  alone.lengths.clear();
  if (lengths.contains(service)) alone.lengths.emplace(0, lengths.at(service));
  alone.seed += service;
  return alone;
}

std::vector<float> Scenario::CountBySecond(size_t service) const {
  std::vector<float> counts(static_cast<size_t>(std::ceil(duration().count())));
  Arrivals arrivals = Replay(service);
  for (TimePoint time = arrivals.Next(); time != kNever; time = arrivals.Next()) {
    counts[std::min(static_cast<size_t>(SecondOf(time)), counts.size() - 1)] +=
        static_cast<float>(RowsOf(service));
  }
  const Objective& slo = manifests.services[service].slo;
  if (!slo.CountsTokens()) return counts;
  const int span = Grain{.slo = slo, .tokens = MixOf(service).value_or(TokenMix())}.EvenedOver();
  for (auto from = counts.begin(); from < counts.end();) {
    const auto end = from + std::min<std::ptrdiff_t>(span, counts.end() - from);
    std::fill(from, end, std::reduce(from, end) / static_cast<float>(end - from));
    from = end;
  }
  return counts;
}

std::optional<TokenMix> Scenario::MixOf(size_t service) const {
  return lengths.contains(service) ? std::optional(lengths.at(service).Mix()) : std::nullopt;
}

std::vector<double> Scenario::GatewayCosts() const {
  const auto set_of = [&](const InferenceService& service) {
    const bool shares = service.gateway.shared == true && WhyNotShared(service, manifests.pools).empty();
    return service.ns + "/" + (shares ? LabelOfSet(SharedSetFor(service)) : service.name);
  };
  std::map<std::string, int> sharers;
  for (const InferenceService& service : manifests.services) ++sharers[set_of(service)];
  std::vector<double> costs;
  costs.reserve(manifests.services.size());
  for (const InferenceService& service : manifests.services) {
    costs.push_back(GatewayCostPerHour(service, manifests.pools) * (duration() / 1h) /
                    sharers[set_of(service)]);
  }
  return costs;
}

Result<> Check(const Scenario& scenario) {
  const Manifests& manifests = scenario.manifests;
  if (manifests.services.empty()) return Fail("the files have no InferenceService");
  for (const InferenceService& service : manifests.services) {
    const Catalog catalog = BuildCatalog(service, manifests.pools, manifests.profiles);
    const auto unmeasured = [](const Backend& backend) { return !backend.IsProfiled(); };
    std::string why =
        catalog.Explain(Rejection::Cause::kPoolMissing) + catalog.Explain(Rejection::Cause::kWrongPool);
    if (why.empty() && (std::ranges::any_of(catalog.options, unmeasured, &Option::group) ||
                        std::ranges::any_of(catalog.endpoints, unmeasured))) {
      why = catalog.Explain(Rejection::Cause::kUnprofiled);
    }
    if (why.empty() && catalog.options.empty() && catalog.endpoints.empty()) why = catalog.Explain();
    if (!why.empty()) return Fail("InferenceService {}: {}", service.name, why);
  }
  std::set<std::string> named = scenario.hardships.barren_pools;
  for (const auto& [pool, availability] : scenario.hardships.availability) named.insert(pool);
  for (const std::string& pool : named) {
    if (!manifests.pools.contains(pool)) return Fail("the files have no CapacityPool {}", pool);
  }
  return {};
}

}  // namespace spillway::simulator
