#include "lib/workload/trace/prometheus/query.h"

#include <cmath>

#include "lib/net/http_client.h"
#include "lib/report/progress.h"
#include "lib/text/json_file.h"
#include "lib/workload/trace/prometheus/answer.h"

namespace spillway {
namespace {

// Prometheus gives at most 11,000 steps at a time.
constexpr int64_t kPageSteps = 10'000;
// A page that is too large for the server or for us is asked for again, this many times shorter.
constexpr int64_t kPageShrink = 4;
// Below this, a long range would take too many pages.
constexpr int64_t kFewestPageSteps = 30;
// More than a year of minutes, or a week of seconds.
constexpr double kMaxSteps = 1'000'000;
// A little over Prometheus' own limit of two minutes, so that its refusal arrives first.
constexpr Seconds kPageTimeout = 130s;
// The code of an Error for a page that had too many samples.
constexpr int kTooLarge = 413;

// The server's base URL, which users often copy with the path of its page or of its API.
Result<Url> BaseUrl(std::string_view text) {
  Result<Url> url = ParseUrl(text);
  if (!url.ok()) return Fail("--prometheus: {}", url.error().message);
  if (url->grpc) return Fail("--prometheus must be an http:// or https:// URL");
  for (const std::string_view ending : {"/query_range", "/query", "/api/v1", "/graph"}) {
    if (url->path.ends_with(ending)) url->path.resize(url->path.size() - ending.size());
  }
  return url;
}

Result<> Validate(const PrometheusQuery& query, const TraceOptions& options) {
  if (query.step < 1s || query.step != std::chrono::floor<std::chrono::seconds>(query.step))
    return Fail("--step must be whole seconds, and at least 1s");
  if (query.range < query.step) return Fail("--range must be at least one --step");
  if (query.range / query.step > kMaxSteps)
    return Fail("--range has over a million steps; give a longer --step");
  if (options.bin) return Fail("with --prometheus, --step gives the width of the bins, and not --bin");
  if (!options.where.empty()) return Fail("--where chooses a table's rows; choose series in the query");
  return {};
}

Result<Meaning> MeaningOf(const PrometheusQuery& query, const TraceOptions& options) {
  const std::optional<Meaning> found = MeaningOfQuery(query.query);
  if (options.kind) return Declared(*options.kind, found);
  if (found) return *found;
  return Fail("what does the query {} give? {}", Quoted(query.query), kAskForKind);
}

// Asks one server for pages of one query, and waits for each.
class Pager {
 public:
  Pager(const Url& url, const PrometheusQuery& query)
      : query_(query), client_(loop_, url, {.max_body_bytes = kMaxAnswerMebibytes << 20}) {}

  // The answer for `steps` samples from `first`, which may be Prometheus' refusal.
  Result<Json> Ask(TimePoint first, int64_t steps) {
    const double start = first.time_since_epoch().count();
    const double step = query_.step.count();
    const Result<net::Response> response =
        Get(std::format("/api/v1/query_range?query={}&start={:.0f}&end={:.0f}&step={:.0f}",
                        PercentEncode(query_.query), start, start + (step * (steps - 1)), step));
    if (!response.ok()) return Classified(response.error().message, "the body is larger");
    if (const Result<> fits = CheckJsonText(response->body, kMaxAnswerValues);
        response->status == 200 && !fits.ok())
      return Classified("its answer " + fits.error().message, "values");
    Result<Json> answer = ParseJson(response->body, kMaxAnswerValues);
    if (!answer.ok() || !IsPrometheusAnswer(*answer)) return Unexpected(response->status);
    Error refusal = Classified(TextAt(*answer, "/error"), "too many samples");
    return refusal.code == kTooLarge ? std::move(refusal) : std::move(answer);
  }

 private:
  // An error that has the code kTooLarge if its message has `sign` in it.
  static Error Classified(const std::string& message, std::string_view sign) {
    return {.message = message, .code = message.find(sign) == std::string::npos ? 0 : kTooLarge};
  }

  // The body is not shown, since a proxy's error page may repeat the request's headers.
  static Error Unexpected(int status) {
    if (status == 401 || status == 403)
      return Fail("answered {}; give credentials that it accepts with --prometheus-header", status);
    return Fail("answered {} at /api/v1/query_range, and not as Prometheus does; check --prometheus", status);
  }

  Result<net::Response> Get(std::string target) {
    Result<net::Response> response;
    client_.Send({.method = "GET", .target = std::move(target), .headers = query_.headers}, kPageTimeout,
                 [&](Result<net::Response> done) {
                   response = std::move(done);
                   loop_.Stop();
                 });
    loop_.Run();
    return response;
  }

  const PrometheusQuery& query_;
  net::EventLoop loop_;
  net::HttpClient client_;
};

TimePoint EndOf(const PrometheusQuery& query) {
  if (query.until) return std::chrono::floor<std::chrono::seconds>(*query.until);
  const Seconds now = std::chrono::system_clock::now().time_since_epoch();
  return TimePoint(query.step * std::floor(now / query.step));
}

}  // namespace

Result<Series> FetchSeries(const PrometheusQuery& query, const TraceOptions& options) {
  if (const Result<> valid = Validate(query, options); !valid.ok()) return valid.error();
  const Result<Url> url = BaseUrl(query.url);
  if (!url.ok()) return url.error();
  const Result<Meaning> meaning = MeaningOf(query, options);
  if (!meaning.ok()) return meaning.error();

  // A rate or an increase tells of the time before its sample. A counter needs one more sample, at the start.
  const bool is_counter = meaning->kind == TraceKind::kCounter;
  const int64_t steps = static_cast<int64_t>(query.range / query.step) + (is_counter ? 1 : 0);
  const TimePoint first = EndOf(query) - query.step * (steps - 1);
  const Origin origin{url->Scheme() + "://" + url->Authority()};
  AnswerPages pages(origin, *meaning, is_counter ? Micros() : std::chrono::round<Micros>(query.step));

  Pager pager(*url, query);
  ProgressBar progress;
  int64_t page_steps = kPageSteps;
  for (int64_t done = 0; done < steps;) {
    progress.Show(static_cast<double>(done) / static_cast<double>(steps), "asking Prometheus");
    page_steps = std::min(page_steps, steps - done);
    const Result<Json> answer = pager.Ask(first + query.step * done, page_steps);
    if (answer.ok()) {
      if (const Result<> added = pages.Add(*answer); !added.ok()) return added.error();
      done += page_steps;
    } else if (answer.error().code != kTooLarge) {
      return origin.Fault(answer.error().message);
    } else if (page_steps /= kPageShrink; page_steps < kFewestPageSteps) {
      return origin.Fault(answer.error().message + "; query fewer series, or their sum()");
    }
  }
  return std::move(pages).Finish();
}

}  // namespace spillway
