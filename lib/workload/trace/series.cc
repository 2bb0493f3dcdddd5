#include "lib/workload/trace/series.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

namespace spillway {
namespace {

constexpr std::chrono::days kLongestTrace{400};
constexpr int64_t kMaxBinsInCounterGaps = 1'000'000;

// How often each step between neighbouring times occurs.
class Steps {
 public:
  void Add(Micros step) {
    // Classes are 2% wide, which bounds their number.
    Class& same = classes_[std::lround(50 * std::log(static_cast<double>(step.count())))];
    ++same.count;
    same.total += step;
  }

  [[nodiscard]] bool empty() const { return classes_.empty(); }

  // The shortest step that is not a rarity, averaged over its jitter. Longer ones are gaps.
  [[nodiscard]] Micros Usual() const {
    int64_t most = 0;
    for (const auto& [key, steps] : classes_) most = std::max(most, steps.count);
    auto it =
        std::ranges::find_if(classes_, [&](const auto& entry) { return entry.second.count * 10 >= most; });
    Class usual;
    for (const int64_t last = it->first + 8; it != classes_.end() && it->first <= last; ++it) {
      usual.count += it->second.count;
      usual.total += it->second.total;
    }
    return usual.total / usual.count;
  }

 private:
  struct Class {
    int64_t count = 0;
    Micros total{};
  };
  std::map<int64_t, Class> classes_;
};

struct Survey {
  Point first;
  Point last;
  Steps steps;
};

Survey SurveyTimes(const Spool<Point>& points) {
  Spool<Point>::Cursor cursor(points);
  Survey survey{.first = cursor.Next().value_or(Point{})};
  survey.last = survey.first;
  while (const std::optional<Point> point = cursor.Next()) {
    if (point->time > survey.last.time) survey.steps.Add(point->time - survey.last.time);
    survey.last = *point;
  }
  return survey;
}

// Whether `step` is a whole number of bins, give or take jitter. After a long gap the bins may start anew.
bool IsOnGrid(Micros step, Micros width) {
  const double bins = Seconds(step) / Seconds(width);
  return bins > 5 || (bins > 0.5 && std::abs(bins - std::round(bins)) <= 0.2);
}

// Visits each point but the first of its series, with the one before it there. Stops at the first error.
Result<> ForEachStep(const Spool<Point>& points,
                     const std::function<Result<>(const Point& before, const Point& point)>& visit) {
  Spool<Point>::Cursor cursor(points);
  std::map<int, Point> previous;
  while (const std::optional<Point> point = cursor.Next()) {
    const auto [entry, is_first] = previous.try_emplace(point->series, *point);
    if (is_first) continue;
    if (Result<> visited = visit(std::exchange(entry->second, *point), *point); !visited.ok()) return visited;
  }
  return {};
}

Result<> CheckSpacing(const Spool<Point>& points, Micros width, const TextFile& file,
                      const TraceOptions& options) {
  return ForEachStep(points, [&](const Point& before, const Point& point) -> Result<> {
    const Micros step = point.time - before.time;
    if (step == 0s && !options.sum_rows) {
      return file.Fault(point.line,
                        std::format("has the same time as line {}; pass --sum-rows if such rows add "
                                    "up, or --trace-kind log if each row is one request",
                                    before.line));
    }
    if (step == 0s || options.bin || IsOnGrid(step, width)) return {};
    return file.Fault(point.line,
                      std::format("comes {} after line {}, but the bins seem {} wide; give their "
                                  "width with --bin, or --trace-kind log if each row is one request",
                                  FormatDuration(step), before.line, FormatDuration(width)));
  });
}

// Spreads each rise of a counter over the bins since its previous reading. A fall is a restart from zero.
Result<> AddRises(const Spool<Point>& readings, const TextFile& file, Bins& bins) {
  int64_t bins_in_gaps = 0;
  return ForEachStep(readings, [&](const Point& before, const Point& point) -> Result<> {
    const Micros step = point.time - before.time;
    if (step == 0s)
      return file.Fault(point.line, "a counter has two readings at one time; give each a column");
    const int64_t parts = std::max<int64_t>(1, (step + bins.width / 2) / bins.width);
    bins_in_gaps += parts - 1;
    if (bins_in_gaps > kMaxBinsInCounterGaps)
      return file.Fault(point.line, "follows gaps of over a million bins");
    const double rise = point.value < before.value ? point.value : point.value - before.value;
    for (int64_t i = 0; i < parts; ++i) {
      bins.counts.Add({.time = before.time + step / parts * i, .value = rise / static_cast<double>(parts)});
    }
    return {};
  });
}

void AddScaled(const Spool<Point>& points, double factor, Bins& bins) {
  Spool<Point>::Cursor cursor(points);
  while (const std::optional<Point> point = cursor.Next()) {
    bins.counts.Add({.time = point->time, .value = point->value * factor});
  }
}

}  // namespace

Result<Bins> ToBins(Series series, const TextFile& file, const TraceOptions& options) {
  const Survey survey = SurveyTimes(series.points);
  Bins bins{.first = survey.first.time, .end = survey.last.time};
  if (bins.end - bins.first > kLongestTrace) {
    return file.Fault(survey.last.line,
                      std::format("is over {} days after line {}; correct one of them, or give "
                                  "the times' unit with --time-unit",
                                  kLongestTrace.count(), survey.first.line));
  }
  if (series.kind == TraceKind::kLog) {
    bins.end = bins.first + std::chrono::floor<std::chrono::seconds>(bins.end - bins.first) + 1s;
    bins.counts = std::move(series.points);
    return bins;
  }

  if (!options.bin && survey.steps.empty()) return file.Fault("has only one bin; give its width with --bin");
  bins.width = options.bin ? std::chrono::round<Micros>(*options.bin) : survey.steps.Usual();
  if (const Result<> even = CheckSpacing(series.points, bins.width, file, options); !even.ok())
    return even.error();
  if (series.kind == TraceKind::kCounter) {
    if (const Result<> added = AddRises(series.points, file, bins); !added.ok()) return added.error();
  } else {
    AddScaled(series.points, series.kind == TraceKind::kRates ? bins.width / series.rate_period : 1, bins);
    bins.end += bins.width;
  }
  bins.counts.Seal();
  return bins;
}

}  // namespace spillway
