#pragma once

#include <map>

#include "lib/api/histogram.h"
#include "lib/api/json.h"
#include "lib/api/names.h"
#include "lib/report/table.h"
#include "lib/text/text_file.h"
#include "lib/workload/grpc_samples.h"
#include "lib/workload/load.h"

namespace spillway {

// Sums up the exchanges of a load. Failures count as late, and are left out of the percentiles.
class LoadTally {
 public:
  explicit LoadTally(const Objective& objective) : objective_(objective) {}

  void Add(const Exchange& exchange) {
    ++requests_;
    if (!exchange.response.ok()) return AddFailure(exchange.response.error().message, "");
    const net::Response& response = *exchange.response;
    if (response.status / 100 != 2)
      return AddFailure(std::format("status {}", response.status), TextOf(response));
    latencies_.Add(exchange.timing.latency);
    if (exchange.timing.per_token > 0s) per_token_.Add(exchange.timing.per_token);
    input_tokens_ += exchange.tokens.value_or(TokenCounts()).input;
    output_tokens_ += exchange.tokens.value_or(TokenCounts()).output;
    if (objective_.IsKeptBy(exchange.timing)) ++in_time_;
    if (response.headers.Get(kTierHeader) == "serverless") ++spilled_;
  }

  [[nodiscard]] bool NothingSucceeded() const { return requests_ > 0 && failed() == requests_; }
  [[nodiscard]] std::string FirstFailure() const {
    return failures_.empty() ? "" : failures_.begin()->second.example;
  }

  [[nodiscard]] std::string Line() const {
    return std::format("{} done, {} in time, {} failed", ShowCount(static_cast<double>(requests_)),
                       ShowShare(Share(in_time_)), failed());
  }

  [[nodiscard]] Json ToJson(Seconds lag) const {
    const auto percentile = [&](double p) {
      return latencies_.count() > 0 ? Json(latencies_.Percentile(p).count()) : Json();
    };
    Json json = {{"requests", requests_},         {"inTime", Share(in_time_)},
                 {"spilled", Share(spilled_)},    {"failed", failed()},
                 {"p50Seconds", percentile(50)},  {"p99Seconds", percentile(99)},
                 {"worstLagSeconds", lag.count()}};
    if (objective_.CountsTokens()) json["tokens"] = {{"input", input_tokens_}, {"output", output_tokens_}};
    if (per_token_.count() > 0) json["p99PerTokenSeconds"] = per_token_.Percentile(99).count();
    return json;
  }

  [[nodiscard]] Table ToTable(Seconds lag) const {
    Table table;
    table.Add({"Requests", ShowCount(static_cast<double>(requests_))});
    table.Add({"In time", std::format("{} within {}", ShowShare(Share(in_time_)), objective_.Text())});
    table.Add({"Spilled", ShowShare(Share(spilled_))});
    const auto add_times = [&](const std::string& name, const Histogram& times) {
      if (times.count() == 0) return;
      table.Add({name, std::format("p50 {}, p99 {}", ShowDuration(times.Percentile(50)),
                                   ShowDuration(times.Percentile(99)))});
    };
    add_times(objective_.CountsTokens() ? "First token" : "Latency", latencies_);
    add_times("Per token", per_token_);
    if (objective_.CountsTokens()) {
      table.Add(
          {"Tokens", std::format("{} in, {} out", ShowCount(input_tokens_), ShowCount(output_tokens_))});
    }
    table.Add({"Failed", ShowCount(static_cast<double>(failed()))});
    for (const auto& [cause, failures] : failures_)
      table.Add({"", std::format("{} x {}", failures.count, failures.example)});
    if (lag > objective_.latency / 10)
      table.Add({"Sent late", std::format("by up to {}, which the latency includes", ShowDuration(lag))});
    return table;
  }

 private:
  struct Failures {
    int64_t count = 0;
    std::string example;
  };

  void AddFailure(const std::string& cause, std::string_view body) {
    constexpr size_t kMaxCauses = 10;
    const bool listed = failures_.size() < kMaxCauses || failures_.contains(cause);
    Failures& failures = failures_[listed ? cause : "~"];
    if (failures.count++ > 0) return;
    failures.example = listed ? cause : "other causes";
    if (listed && !body.empty()) failures.example += ", " + Quoted(Trim(body));
  }

  [[nodiscard]] int64_t failed() const { return requests_ - latencies_.count(); }
  [[nodiscard]] double Share(int64_t count) const {
    return static_cast<double>(count) / static_cast<double>(std::max<int64_t>(1, requests_));
  }

  Objective objective_;
  int64_t requests_ = 0;
  int64_t in_time_ = 0;
  int64_t spilled_ = 0;
  Histogram latencies_;
  Histogram per_token_;
  double input_tokens_ = 0;
  double output_tokens_ = 0;
  std::map<std::string, Failures> failures_;
};

}  // namespace spillway
