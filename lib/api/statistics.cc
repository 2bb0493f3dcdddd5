#include "lib/api/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/api/fields.h"
#include "lib/api/plan.h"

namespace spillway {
namespace {

constexpr Range kAmount{.max = 1e12};
constexpr Range kRatio{.min = 1e-6};
constexpr size_t kMaxSeconds = 7200;
constexpr size_t kMaxReplicas = 10'000;

double Rows(const Statistics& statistics) {
  double rows = 0;
  for (const Traffic& second : statistics.seconds) rows += second.rows;
  return rows;
}

// Each second is written as a plain list of these fields, to keep it small: a new leader reads an hour of
// seconds from every gateway.
constexpr std::array kColumns = {&Traffic::rows,          &Traffic::finished,     &Traffic::missed,
                                 &Traffic::spilled,       &Traffic::cost,         &Traffic::errors,
                                 &Traffic::rejected,      &Traffic::bound,        &Traffic::burst,
                                 &Traffic::answers,       &Traffic::input_tokens, &Traffic::cached_tokens,
                                 &Traffic::output_tokens, &Traffic::input_squares};

// Later columns are often zero, and are then left out.
constexpr size_t kAlwaysWritten = 5;

bool ReadSeconds(const Json& seconds, std::vector<Traffic>& traffic) {
  if (!seconds.is_array() || seconds.size() > kMaxSeconds) return false;
  traffic.reserve(seconds.size());
  for (const Json& second : seconds) {
    if (!second.is_array()) return false;
    traffic.emplace_back();
    for (size_t column = 0; column < std::min(second.size(), kColumns.size()); ++column) {
      const double amount = second[column].is_number() ? second[column].get<double>() : -1;
      if (amount < 0 || amount > kAmount.max) return false;
      traffic.back().*kColumns[column] = amount;
    }
  }
  return true;
}

void ReadCorrection(Fields& fields, Statistics& statistics) {
  std::string name;
  fields.Require("name", name);
  Correction& correction = statistics.corrections[name];
  fields.Read("slowdown", correction.slowdown, kRatio);
  fields.Read("spread", correction.spread, kRatio);
  fields.Read("ceiling", correction.ceiling);
  fields.Read("perToken", correction.per_token, kRatio);
  fields.Read("base", correction.iteration.base, kRatio);
  fields.Read("compute", correction.iteration.compute, kRatio);
  fields.Read("memory", correction.iteration.memory, kRatio);
  fields.Read("cacheTokens", correction.limits.cache_tokens, Range{.min = 1, .max = 1e9});
  fields.Read("slots", correction.limits.slots, kCount);
}

Json WriteCorrection(const std::string& name, const Correction& correction) {
  Json json = {{"name", name}, {"slowdown", correction.slowdown}, {"spread", correction.spread}};
  if (correction.ceiling) json["ceiling"] = *correction.ceiling;
  if (correction.per_token != 1) json["perToken"] = correction.per_token;
  if (const IterationParts& parts = correction.iteration; parts != kAsProfiled)
    json.update({{"base", parts.base}, {"compute", parts.compute}, {"memory", parts.memory}});
  if (correction.limits.cache_tokens) json["cacheTokens"] = *correction.limits.cache_tokens;
  if (correction.limits.slots) json["slots"] = *correction.limits.slots;
  return json;
}

void ReadFindings(Fields& fields, Statistics& statistics) {
  const auto name_in = [](Fields& entry) {
    std::string name;
    entry.Require("name", name, kRequiredText);
    return name;
  };
  fields.Each("troubles", [&](Fields& entry) {
    Trouble& trouble = statistics.troubles[name_in(entry)];
    entry.Read("errors", trouble.errors, Range{.max = 1});
    entry.Read("secretUnreadable", trouble.secret_unreadable);
    entry.Read("unmerged", trouble.unmerged);
  });
  fields.Each(
      "ejected",
      [&](Fields& entry) {
        Ejection& ejection = statistics.ejected[name_in(entry)];
        entry.Read("group", ejection.group, kText);
        entry.Read("times", ejection.times);
      },
      kMaxReplicas);
  fields.Object("access", [&](Fields& access) {
    access.Read("revision", statistics.access.revision, kText);
    ReadKinds(access, "opened", statistics.access.opened);
    ReadKinds(access, "closed", statistics.access.closed);
  });
  std::optional<std::vector<std::string>> in_use;
  fields.Read("inUse", in_use, kText);
  if (in_use) statistics.in_use.emplace(in_use->begin(), in_use->end());
  fields.Object("comparison", [&](Fields& sides) { statistics.comparison = ReadComparison(sides); });
  fields.Read("needsReplica", statistics.needs_replica);
  fields.Read("dispatchingCores", statistics.dispatching_cores, kAmount);
  fields.Read("inSequences", statistics.in_sequences, Range{.max = 1});
  fields.Read("keysUnreadable", statistics.keys_unreadable);
}

Json WriteFindings(const Statistics& statistics) {
  const auto& [revision, opened, closed] = statistics.access;
  Json json = {{"access", {{"revision", revision}, {"opened", ToJson(opened)}, {"closed", ToJson(closed)}}},
               {"needsReplica", statistics.needs_replica},
               {"dispatchingCores", statistics.dispatching_cores},
               {"inSequences", statistics.in_sequences},
               {"keysUnreadable", statistics.keys_unreadable}};
  if (!statistics.comparison.canary.empty()) json["comparison"] = ToJson(statistics.comparison);
  if (statistics.in_use) json["inUse"] = *statistics.in_use;
  for (const auto& [name, trouble] : statistics.troubles) {
    json["troubles"].push_back({{"name", name},
                                {"errors", trouble.errors},
                                {"secretUnreadable", trouble.secret_unreadable},
                                {"unmerged", trouble.unmerged}});
  }
  for (const auto& [address, ejection] : statistics.ejected)
    json["ejected"].push_back({{"name", address}, {"group", ejection.group}, {"times", ejection.times}});
  return json;
}

void AddFindings(const Statistics& gateway, Statistics& all) {
  all.spending.Merge(gateway.spending);
  // Not all dispatchers have a canary's replica. One that has closed it, or else that has seen most of it,
  // tells.
  const auto weight = [](const Comparison& each) {
    return std::pair(each.is_closed, each.new_side.requests);
  };
  if (gateway.comparison.canary == all.comparison.canary &&
      weight(gateway.comparison) > weight(all.comparison))
    all.comparison = gateway.comparison;
  all.dispatching_cores += gateway.dispatching_cores;

  all.needs_replica = all.needs_replica || gateway.needs_replica;
  all.keys_unreadable = all.keys_unreadable || gateway.keys_unreadable;
  all.troubles.insert(gateway.troubles.begin(), gateway.troubles.end());
  all.ejected.insert(gateway.ejected.begin(), gateway.ejected.end());
  all.access.closed.insert(gateway.access.closed.begin(), gateway.access.closed.end());
  if (gateway.access.revision == all.access.revision)
    all.access.opened.insert(gateway.access.opened.begin(), gateway.access.opened.end());
  if (!gateway.in_use) all.in_use.reset();
  if (all.in_use && gateway.in_use) all.in_use->insert(gateway.in_use->begin(), gateway.in_use->end());
}

}  // namespace

Traffic Traffic::OfAnswers(double count, const TokenMix& mix) {
  return {.answers = count,
          .input_tokens = count * mix.input,
          .cached_tokens = count * mix.input * mix.cached,
          .output_tokens = count * mix.output,
          .input_squares = count * mix.spread * mix.input * mix.input / 1e6};
}

TokenMix Traffic::Mix() const {
  const double input = std::max(1.0, input_tokens / answers);
  return {.input = input,
          .output = std::max(1.0, output_tokens / answers),
          .cached = std::min(1.0, cached_tokens / answers / input),
          .spread = std::max(1.0, 1e6 * input_squares / answers / (input * input))};
}

Traffic& Traffic::operator+=(const Traffic& other) {
  for (const auto column : kColumns) this->*column += other.*column;
  return *this;
}

Traffic& Traffic::operator*=(double factor) {
  // Arithmetic on numbers that have faded to almost nothing is very slow.
  constexpr double kNegligible = 1e-12;
  for (const auto column : kColumns) this->*column = this->*column < kNegligible ? 0 : this->*column * factor;
  return *this;
}

Statistics Combine(const std::vector<Statistics>& gateways) {
  if (gateways.empty()) return {};
  // The busiest gateway is one that dispatches, so it knows the back ends best.
  Statistics all = std::ranges::max(gateways, {}, Rows);
  const int64_t end = std::ranges::min(gateways, {}, &Statistics::end).end();
  const int64_t first = std::ranges::min(gateways, {}, &Statistics::first_second).first_second;
  all.first_second = std::max(first, end - static_cast<int64_t>(kMaxSeconds));
  all.dispatching_cores = all.in_sequences = 0;
  double rows = 0;
  all.seconds.assign(end - all.first_second, {});
  for (const Statistics& gateway : gateways) {
    AddFindings(gateway, all);
    rows += Rows(gateway);
    if (rows > 0) all.in_sequences = std::lerp(all.in_sequences, gateway.in_sequences, Rows(gateway) / rows);
    for (int64_t second = std::max(gateway.first_second, all.first_second); second < end; ++second) {
      all.seconds[second - all.first_second] += gateway.seconds[second - gateway.first_second];
    }
    all.corrections.insert(gateway.corrections.begin(), gateway.corrections.end());
    all.latency = std::max(all.latency, gateway.latency);
    all.per_token = std::max(all.per_token, gateway.per_token);
    all.at_cost_limit = all.at_cost_limit || gateway.at_cost_limit;
  }
  return all;
}

Result<Statistics> ParseStatistics(const Json& statistics) {
  Statistics parsed;
  const Result<> read =
      Fields::Parse(statistics, "statistics", Fields::Unknown::kIgnore, [&](Fields& fields) {
        double first_second = 0;
        fields.Require("firstSecond", first_second, kAmount);
        parsed.first_second = static_cast<int64_t>(first_second);
        fields.Check(ReadSeconds(At(statistics, "/seconds"), parsed.seconds), "seconds",
                     "must be at most two hours of amounts");
        fields.Each("corrections", [&](Fields& correction) { ReadCorrection(correction, parsed); });
        fields.Read("latency", parsed.latency);
        fields.Read("perToken", parsed.per_token);
        fields.Read("bytesPerRow", parsed.bytes_per_row, kAmount);
        fields.Read("rowsPerRequest", parsed.rows_per_request, kAmount);
        fields.Read("mergeable", parsed.mergeable, Range{.max = 1});
        fields.Read("atCostLimit", parsed.at_cost_limit);
        ReadFindings(fields, parsed);
      });
  if (!read.ok()) return read.error();
  if (statistics.contains("spending")) {
    Result<Spending> spending = ParseSpending(statistics["spending"]);
    if (!spending.ok()) return spending.error();
    parsed.spending = *std::move(spending);
  }
  return parsed;
}

Json ToJson(const Statistics& statistics) {
  Json json = {{"firstSecond", statistics.first_second},
               {"seconds", Json::array()},
               {"corrections", Json::array()},
               {"latency", FormatDuration(statistics.latency)},
               {"bytesPerRow", statistics.bytes_per_row},
               {"rowsPerRequest", statistics.rows_per_request},
               {"mergeable", statistics.mergeable},
               {"atCostLimit", statistics.at_cost_limit},
               {"spending", ToJson(statistics.spending)}};
  json.update(WriteFindings(statistics));
  if (statistics.per_token > 0s) json["perToken"] = FormatDuration(statistics.per_token);
  for (const Traffic& second : statistics.seconds) {
    Json& amounts = json["seconds"].emplace_back();
    for (const auto column : kColumns) amounts.push_back(second.*column);
    while (amounts.size() > kAlwaysWritten && amounts.back() == 0) amounts.erase(amounts.size() - 1);
  }
  for (const auto& [name, correction] : statistics.corrections)
    json["corrections"].push_back(WriteCorrection(name, correction));
  return json;
}

}  // namespace spillway
