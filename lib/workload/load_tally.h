#pragma once

#include <map>

#include "lib/api/histogram.h"
#include "lib/api/json.h"
#include "lib/api/names.h"
#include "lib/report/table.h"
#include "lib/text/text_file.h"
#include "lib/workload/load.h"

namespace spillway {

// Sums up the exchanges of a load. Failures count as late, and are left out of the percentiles.
class LoadTally {
 public:
  explicit LoadTally(Seconds objective) : objective_(objective) {}

  void Add(const Exchange& exchange) {
    ++requests_;
    if (!exchange.response.ok()) return AddFailure(exchange.response.error().message, "");
    const net::Response& response = *exchange.response;
    if (response.status / 100 != 2)
      return AddFailure(std::format("status {}", response.status), response.body);
    latencies_.Add(exchange.latency);
    if (exchange.latency <= objective_) ++in_time_;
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
    return {{"requests", requests_},         {"inTime", Share(in_time_)},
            {"spilled", Share(spilled_)},    {"failed", failed()},
            {"p50Seconds", percentile(50)},  {"p99Seconds", percentile(99)},
            {"worstLagSeconds", lag.count()}};
  }

  [[nodiscard]] Table ToTable(Seconds lag) const {
    Table table;
    table.Add({"Requests", ShowCount(static_cast<double>(requests_))});
    table.Add(
        {"In time", std::format("{} within {}", ShowShare(Share(in_time_)), FormatDuration(objective_))});
    table.Add({"Spilled", ShowShare(Share(spilled_))});
    if (latencies_.count() > 0) {
      table.Add({"Latency", std::format("p50 {}, p99 {}", ShowDuration(latencies_.Percentile(50)),
                                        ShowDuration(latencies_.Percentile(99)))});
    }
    table.Add({"Failed", ShowCount(static_cast<double>(failed()))});
    for (const auto& [cause, failures] : failures_)
      table.Add({"", std::format("{} x {}", failures.count, failures.example)});
    if (lag > objective_ / 10)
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

  Seconds objective_;
  int64_t requests_ = 0;
  int64_t in_time_ = 0;
  int64_t spilled_ = 0;
  Histogram latencies_;
  std::map<std::string, Failures> failures_;
};

}  // namespace spillway
