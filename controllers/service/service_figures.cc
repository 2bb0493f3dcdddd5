#include "controllers/service/service_figures.h"

#include <cmath>

#include "lib/kube/clock.h"

namespace spillway {
namespace {

double Round(double value, double parts) { return std::round(value * parts) / parts; }
double Dollars(double amount) { return Round(amount, 1e6); }

Seconds DurationAt(const Json& object, std::string_view pointer) {
  const Result<Seconds> duration = ParseDuration(TextAt(object, pointer));
  return duration.ok() ? *duration : 0s;
}

}  // namespace

Json ToJson(const Observed& observed, const Plan& plan) {
  Json json = {{"requestsPerSecond", Round(observed.requests_per_second, 10)},
               {"latency", FormatDuration(std::chrono::ceil<std::chrono::milliseconds>(observed.latency))},
               {"inTime", Round(observed.in_time, 1e4)},
               {"errors", Round(observed.errors, 1e4)},
               {"spilled", Round(observed.spilled, 1e3)},
               {"costPerHour", Round(observed.node_cost_per_hour + observed.calls_cost_per_hour, 1e3)},
               {"callsCostLastHour", Round(observed.calls_cost_last_hour, 1e4)}};
  if (!plan.tokens) return json;
  json.update({{"perToken", FormatDuration(std::chrono::ceil<std::chrono::milliseconds>(observed.per_token))},
               {"inputTokensPerSecond", Round(observed.input_tokens_per_second, 1)},
               {"outputTokensPerSecond", Round(observed.output_tokens_per_second, 1)}});
  return json;
}

Json ToJson(const Prospect& prospect, TimePoint now) {
  const auto band = [](const Band& rates) -> Json {
    return {{"low", Round(rates.low, 100)},
            {"middle", Round(rates.middle, 100)},
            {"high", Round(rates.high, 100)}};
  };
  return {{"at", kube::FormatTime(now)},
          {"lead", FormatDuration(std::chrono::round<std::chrono::seconds>(prospect.lead))},
          {"ahead", band(prospect.ahead)},
          {"due", prospect.due ? band(*prospect.due) : Json()},
          {"came", Round(prospect.came, 100)},
          {"surgePeriod", prospect.surge_period > 0s ? Json(FormatPeriod(prospect.surge_period)) : Json()},
          {"scheduled", prospect.is_announced},
          {"historyMinutes", std::lround(prospect.history / 1min)},
          {"allowanceLeft", Round(prospect.allowance_left, 1e3)}};
}

Json ToJson(const Recommendation& recommendation) {
  return {{"summary", recommendation.summary},
          {"costPerHour", Dollars(recommendation.cost_per_hour)},
          {"targetCostPerHour", Dollars(recommendation.target_cost_per_hour)},
          {"watchedSeconds", static_cast<int64_t>(recommendation.watched.count())},
          {"cost", Dollars(recommendation.cost)},
          {"targetCost", Dollars(recommendation.target_cost)}};
}

Recommendation ReadRecommendation(const Json& recommendation) {
  return {.watched = Seconds(NumberAt(recommendation, "/watchedSeconds")),
          .cost = NumberAt(recommendation, "/cost"),
          .target_cost = NumberAt(recommendation, "/targetCost")};
}

Json ToJson(const Explanation& explanation) {
  Json json = {{"windowSeconds", std::lround(explanation.window.count())},
               {"forForecast", explanation.is_for_forecast},
               {"meanRowsPerSecond", Round(explanation.mean_rate, 10)},
               {"requiredRowsPerSecond", Round(explanation.required, 10)},
               {"fleet", explanation.chosen.fleet},
               {"costPerHour", Dollars(explanation.chosen.cost.value_or(0))},
               {"runnersUp", Json::array()},
               {"whatIf", Json::array()},
               {"unused", explanation.unused}};
  for (const auto& [fleet, cost, reason] : explanation.runners_up) {
    json["runnersUp"].push_back({{"fleet", fleet}, {"reason", reason}});
    if (cost) json["runnersUp"].back()["costPerHour"] = Dollars(*cost);
  }
  for (const auto& [change, fleet, saving] : explanation.what_ifs)
    json["whatIf"].push_back({{"change", change}, {"fleet", fleet}, {"savingPerHour", Dollars(saving)}});
  return json;
}

bool HasMoved(const Json& before, const Json& after, const Objective& slo) {
  const auto differ = [](double was, double is, double noise) {
    return std::abs(was - is) > std::max(0.1 * was, noise);
  };
  const auto moved = [&](std::string_view pointer, double noise = 0) {
    return differ(NumberAt(before, pointer), NumberAt(after, pointer), noise);
  };
  // Misses and spills are rare, so chance alone moves them by a tenth. Each must also move by a set amount.
  return differ(1 - NumberAt(before, "/observed/inTime"), 1 - NumberAt(after, "/observed/inTime"),
                slo.MissBudget() / 4) ||
         moved("/observed/spilled", 0.02) || moved("/forecast/allowanceLeft", 0.05) ||
         moved("/forecast/ahead/high", NumberAt(before, "/forecast/ahead/high") / 4) ||
         moved("/forecast/historyMinutes", 60) ||
         At(before, "/forecast/due").is_null() != At(after, "/forecast/due").is_null() ||
         differ(DurationAt(before, "/observed/latency").count(),
                DurationAt(after, "/observed/latency").count(), 0) ||
         std::ranges::any_of(
             std::array{"/observed/requestsPerSecond", "/observed/costPerHour", "/observed/callsCostLastHour",
                        "/recommendation/costPerHour", "/recommendation/targetCostPerHour",
                        "/recommendation/watchedSeconds"},
             moved);
}

}  // namespace spillway
