#include "lib/workload/trace/prometheus/answer.h"

#include <cmath>

namespace spillway {
namespace {

// A sample is [seconds, "value"]. NaN, which Prometheus gives for 0/0, is returned as it is.
std::optional<Point> ReadSample(const Json& sample) {
  if (!sample.is_array() || sample.size() != 2 || !sample[0].is_number()) return std::nullopt;
  const Seconds time(sample[0].get<double>());
  const std::string text = sample[1].is_string() ? sample[1].get<std::string>() : Dump(sample[1]);
  const std::optional<double> value = text == "NaN" ? NAN : ToNumber(text);
  if (!value || *value < 0 || std::abs(time.count()) > 1e11) return std::nullopt;
  return Point{.time = std::chrono::round<Micros>(time), .value = *value};
}

// A bare metric keeps its name, and a function's result has none. Most queries for traffic are of rate().
Result<Meaning> MeaningOfResults(const Json& results, const Origin& origin) {
  const Meaning unnamed{.kind = TraceKind::kRates, .is_guess = true};
  std::optional<Meaning> common;
  for (const Json& result : results) {
    const std::string name = TextAt(result, "/metric/__name__");
    const std::optional<Meaning> meaning = name.empty() ? unnamed : MeaningOfQuery(name);
    if (!meaning) return origin.Fault(std::format("what does {} hold? {}", Quoted(name), kAskForKind));
    if (common && common != meaning)
      return origin.Fault("mixes counters with other series; query one metric");
    common = meaning;
  }
  return common.value_or(unnamed);
}

}  // namespace

bool IsPrometheusAnswer(const Json& json) {
  return At(json, "/data/resultType").is_string() ||
         (TextAt(json, "/status") == "error" && json.contains("error"));
}

Result<> AnswerPages::Add(const Json& answer) {
  const Origin& origin = series_.origin;
  if (TextAt(answer, "/status") == "error")
    return origin.Fault("Prometheus refused the query: " + Quoted(TextAt(answer, "/error")));
  const Json& results = At(answer, "/data/result");
  if (TextAt(answer, "/data/resultType") != "matrix" || !results.is_array())
    return origin.Fault("is JSON, but not an answer from Prometheus' /api/v1/query_range");
  if (series_.meaning.kind == TraceKind::kLog)
    return origin.Fault("a Prometheus answer cannot be read as a log");
  if (const std::string warning = TextAt(answer, "/warnings/0"); !warning.empty())
    series_.remarks = {"with the server's warning " + Quoted(warning)};

  for (const Json& result : results) {
    if (const std::string bound = TextAt(result, "/metric/le"); !bound.empty() && bound != "+Inf")
      return origin.Fault("has a histogram's buckets, which count a request several times; query its _count");
    const int number = numbers_.try_emplace(Dump(At(result, "/metric")), numbers_.size()).first->second;
    if (numbers_.size() > kMaxSeries)
      return origin.Fault(std::format("has more than {} series; query with sum()", kMaxSeries));
    for (const Json& sample : At(result, "/values")) {
      const std::optional<Point> point = ReadSample(sample);
      if (!point) return origin.Fault(Quoted(Dump(sample)) + " is not a time and a number of requests");
      if (std::isnan(point->value)) continue;
      series_.points.Add({.time = point->time - earlier_, .value = point->value, .series = number});
      has_samples_ = true;
    }
  }
  return {};
}

Result<Series> AnswerPages::Finish() && {
  if (!has_samples_) return series_.origin.Fault("the query matched no samples");
  series_.points.Seal();
  return std::move(series_);
}

Result<Series> ReadPrometheusAnswer(const Json& answer, const Origin& origin, const TraceOptions& options) {
  if (!options.where.empty())
    return origin.Fault("--where chooses a table's rows; choose series in the query");
  const Result<Meaning> meaning =
      options.kind ? Meaning{.kind = *options.kind} : MeaningOfResults(At(answer, "/data/result"), origin);
  if (!meaning.ok()) return meaning.error();
  AnswerPages pages(origin, *meaning);
  if (const Result<> added = pages.Add(answer); !added.ok()) return added.error();
  return std::move(pages).Finish();
}

}  // namespace spillway
