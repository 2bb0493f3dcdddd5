#include <algorithm>
#include <cmath>
#include <utility>

#include "lib/text/json_file.h"
#include "lib/workload/trace/series.h"

namespace spillway {
namespace {

// Blank lines are put back so that a syntax error names the right line.
Result<Json> ReadJson(TextFile& file) {
  constexpr size_t kMaxValues = 2'000'000;  // Three to a sample.
  constexpr std::string_view kAdvice = "; query with sum(), or with a longer step";
  std::string text;
  int number = 1;
  while (const std::optional<Line> line = file.Next()) {
    const size_t breaks = line->number - std::exchange(number, line->number);
    if (text.size() + breaks + line->text.size() > kMaxAnswerMebibytes << 20)
      return file.Fault(std::format("is larger than {} MiB{}", kMaxAnswerMebibytes, kAdvice));
    text.append(breaks, '\n').append(line->text);
  }
  if (!file.status().ok()) return file.status().error();
  Result<Json> answer = ParseJson(text, kMaxValues);
  if (answer.ok()) return answer;
  const std::string& problem = answer.error().message;
  return file.Fault(problem + std::string(problem.ends_with("values") ? kAdvice : ""));
}

// A sample is [seconds, "value"]. NaN, which Prometheus gives for 0/0, is returned as it is.
std::optional<Point> ReadSample(const Json& sample) {
  if (!sample.is_array() || sample.size() != 2 || !sample[0].is_number()) return std::nullopt;
  const Seconds time(sample[0].get<double>());
  const std::string text = sample[1].is_string() ? sample[1].get<std::string>() : Dump(sample[1]);
  const std::optional<double> value = text == "NaN" ? NAN : ToNumber(text);
  if (!value || *value < 0 || std::abs(time.count()) > 1e11) return std::nullopt;
  return Point{.time = std::chrono::round<Micros>(time), .value = *value, .line = 1};
}

// Guesses whether a series is a counter. PromQL functions drop the metric's name, so only a bare counter can
// be recognised by name. The sum() of a counter is recognised by the shape of its values.
Result<TraceKind> GuessKind(const Json& result, const std::vector<double>& values, const TextFile& file) {
  const std::string name = TextAt(result, "/metric/__name__");
  if (name.ends_with("_total") || name.ends_with("_count")) return TraceKind::kCounter;
  constexpr size_t kTooLongForChance = 20;
  const bool climbs = values.size() >= kTooLongForChance && std::ranges::is_sorted(values) &&
                      values.front() < values[values.size() / 2] && values[values.size() / 2] < values.back();
  if (!climbs) return TraceKind::kRates;
  return file.Fault(
      "the values never fall; pass --trace-kind counter if they are a running total, or --trace-kind rates "
      "if they are requests per second");
}

}  // namespace

bool IsJson(TextFile& file) { return Trim(file.Peek(1).front().text).starts_with('{'); }

Result<Series> ReadPrometheusAnswer(TextFile& file, const TraceOptions& options) {
  const Result<Json> answer = ReadJson(file);
  if (!answer.ok()) return answer.error();
  if (TextAt(*answer, "/status") == "error") {
    return file.Fault("Prometheus refused the query: " + Quoted(TextAt(*answer, "/error")));
  }
  const Json& results = At(*answer, "/data/result");
  if (TextAt(*answer, "/data/resultType") != "matrix" || !results.is_array()) {
    return file.Fault("is JSON, but not an answer from Prometheus' /api/v1/query_range");
  }
  if (options.kind == TraceKind::kLog) return file.Fault("a Prometheus answer cannot be read as a log");

  Series series;
  std::optional<TraceKind> kind = options.kind;
  bool any = false;
  for (int index = 0; index < std::ssize(results); ++index) {
    std::vector<double> values;
    for (const Json& sample : At(results[index], "/values")) {
      std::optional<Point> point = ReadSample(sample);
      if (!point) return file.Fault(Quoted(Dump(sample)) + " is not a time and a number of requests");
      if (std::isnan(point->value)) continue;
      point->series = index;
      series.points.Add(*point);
      values.push_back(point->value);
      any = true;
    }
    if (options.kind) continue;
    const Result<TraceKind> guess = GuessKind(results[index], values, file);
    if (!guess.ok()) return guess.error();
    if (kind && kind != *guess) return file.Fault("mixes counters with other series; query one metric");
    kind = *guess;
  }
  if (!any || !kind) return file.Fault("the query matched no samples");
  series.kind = *kind;
  series.points.Seal();
  return series;
}

}  // namespace spillway
