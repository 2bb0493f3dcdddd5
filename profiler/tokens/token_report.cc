#include "profiler/tokens/token_report.h"

#include <cmath>

namespace spillway::profiler {
namespace {

// Past this error, a simulation of the profile says little.
constexpr double kLargestSoundError = 0.2;

std::string ShowTimes(const ApiSpeed::Percentiles& times) {
  return std::format("p50 {}, p99 {}", ShowDuration(times.p50), ShowDuration(times.p99));
}

std::string ShowError(const std::optional<FitError>& error, double FitError::* part) {
  return error ? std::format("{:+.1f}%", 100 * (*error).*part) : "";
}

}  // namespace

void TokenReport::Add(const Setup& setup, std::variant<TokenFindings, Failure> outcome) {
  rows_.emplace_back(setup, std::move(outcome));
}

Result<std::vector<Shape>> TokenReport::Shapes() const {
  std::vector<Shape> shapes;
  for (const auto& [setup, outcome] : rows_) {
    if (const auto* findings = std::get_if<TokenFindings>(&outcome)) shapes.push_back(findings->shape);
  }
  if (!shapes.empty()) return shapes;
  const auto& [setup, outcome] = rows_.at(0);
  return Fail("nothing could be measured; {}: {}", setup.Name(), std::get<Failure>(outcome).detail);
}

std::string TokenReport::Summary() const {
  std::optional<FitError> worst;
  for (const auto& [setup, outcome] : rows_) {
    const auto* findings = std::get_if<TokenFindings>(&outcome);
    if (findings == nullptr || !findings->error) continue;
    const FitError so_far = worst.value_or(FitError());
    worst = {.first_token = std::max(so_far.first_token, std::abs(findings->error->first_token)),
             .per_token = std::max(so_far.per_token, std::abs(findings->error->per_token))};
  }
  if (!worst) {
    const auto* findings = rows_.empty() ? nullptr : std::get_if<TokenFindings>(&rows_.front().second);
    if (findings == nullptr || !findings->shape.api_speed) return "";
    return std::format("First tokens took {}, and later ones {}.",
                       ShowTimes(findings->shape.api_speed->first_token),
                       ShowTimes(findings->shape.api_speed->per_token));
  }
  return std::format(
      "On a load that was not fitted, the mean first token is within {:.1f}% and the mean time per token "
      "within {:.1f}%.{}",
      100 * worst->first_token, 100 * worst->per_token,
      std::max(worst->first_token, worst->per_token) > kLargestSoundError
          ? " That is far off: the machine was disturbed, or the server does not follow the formula. "
            "Gateways "
            "correct it from traffic, but a simulation cannot."
          : "");
}

Table TokenReport::ToTable() const {
  Table table({"setup", "at once", "cache", "maxTokens", "freeTokens", "baseMs", "tokenMs", "sequenceMs",
               "contextMs", "attentionMs", "first token", "per token", "failure"});
  for (const auto& [setup, outcome] : rows_) {
    std::vector<std::string> row = {setup.Name()};
    const auto* findings = std::get_if<TokenFindings>(&outcome);
    if (findings != nullptr && findings->shape.engine) {
      const Engine& engine = *findings->shape.engine;
      for (const int count :
           {findings->shape.concurrency, engine.cache_tokens, engine.max_tokens, engine.free_tokens})
        row.push_back(ShowCount(count));
      for (const double time :
           {engine.base_ms, engine.token_ms, engine.sequence_ms, engine.context_ms, engine.attention_ms})
        row.push_back(std::format("{:.3g}", time));
      row.push_back(ShowError(findings->error, &FitError::first_token));
      row.push_back(ShowError(findings->error, &FitError::per_token));
    } else if (row.resize(10); findings != nullptr) {
      row.push_back(ShowTimes(findings->shape.api_speed.value().first_token));
      row.push_back(ShowTimes(findings->shape.api_speed.value().per_token));
    } else {
      row.insert(row.end(), {"", "", std::get<Failure>(outcome).detail});
    }
    table.Add(std::move(row));
  }
  return table;
}

Json TokenReport::ToJson() const {
  Json setups = Json::array();
  for (const auto& [setup, outcome] : rows_) {
    Json& entry = setups.emplace_back(Json{{"setup", setup.Name()}});
    if (const auto* failure = std::get_if<Failure>(&outcome)) {
      entry.update({{"failure", failure->reason}, {"detail", failure->detail}});
      continue;
    }
    const auto& [shape, error] = std::get<TokenFindings>(outcome);
    entry["shape"] = spillway::ToJson(ModelProfile{.shapes = {shape}})["spec"]["shapes"][0];
    if (error) entry["error"] = {{"firstToken", error->first_token}, {"perToken", error->per_token}};
  }
  return {{"unit", "Tokens"}, {"setups", setups}};
}

}  // namespace spillway::profiler
