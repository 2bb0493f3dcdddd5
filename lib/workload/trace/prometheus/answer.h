#pragma once

#include <map>

#include "lib/api/json.h"
#include "lib/workload/trace/series.h"

namespace spillway {

// The limits of a Prometheus answer, or of any other JSON that is read whole. A sample is three values.
inline constexpr size_t kMaxAnswerMebibytes = 32;
inline constexpr size_t kMaxAnswerValues = 2'000'000;

// Whether `json` has the outline of an answer from Prometheus' API, be it a refusal.
bool IsPrometheusAnswer(const Json& json);

// Gathers the answers of /api/v1/query_range for one query, over ranges that do not overlap.
class AnswerPages {
 public:
  // Every sample is taken to be `earlier` than its answer says.
  AnswerPages(Origin origin, Meaning meaning, Micros earlier = {})
      : series_{.origin = std::move(origin), .meaning = meaning, .has_one_step = true}, earlier_(earlier) {}

  Result<> Add(const Json& answer);
  Result<Series> Finish() &&;

 private:
  Series series_;
  Micros earlier_;
  std::map<std::string, int> numbers_;  // Of the series, by their labels.
  bool has_samples_ = false;
};

// Reads one saved answer, which does not say what its query was.
Result<Series> ReadPrometheusAnswer(const Json& answer, const Origin& origin, const TraceOptions& options);

}  // namespace spillway
