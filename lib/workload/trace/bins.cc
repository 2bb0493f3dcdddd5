#include "lib/workload/trace/bins.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "lib/report/table.h"
#include "lib/workload/trace/survey.h"

namespace spillway {
namespace {

constexpr std::chrono::days kLongestTrace{400};
// A step may be off by this share of a bin, and still be on the grid.
constexpr double kJitter = 0.2;
// After a gap of more bins than this, the grid may start anew.
constexpr double kBinsBeforeNewGrid = 5;
// A counter that restarted cannot have risen again this many times faster than it ever did.
constexpr double kImplausibleRise = 10;
// Rates with holes this large and this common are more likely several series out of step than one.
constexpr double kSuspectShareOfTime = 0.25;
constexpr double kSuspectShareOfSteps = 0.1;

using StepVisitor = std::function<Result<>(const Point& before, const Point& point)>;

std::string RowOf(const Point& point) {
  return point.line == 0 ? "another row" : std::format("line {}", point.line);
}

// The unit that a log's times were cut to, if that has put requests at one instant. Otherwise zero.
Micros ResolutionOf(const Spool<Point>& log) {
  Micros resolution = 1min;
  bool has_repeats = false;
  std::optional<Micros> previous;
  Spool<Point>::Cursor cursor(log);
  while (const std::optional<Point> point = cursor.Next()) {
    if (point->time < kEarliestDate || point->time % 1s != 0s) return {};
    if (point->time % 1min != 0s) resolution = 1s;
    has_repeats = has_repeats || previous == point->time;
    previous = point->time;
  }
  return has_repeats ? resolution : Micros();
}

Bins BinsOfLog(const Series& log, const Survey& survey, const TraceOptions& options) {
  const Micros resolution = ResolutionOf(log.points);
  // A log has no instants for the requests that scaling adds, so it is then counted by the second.
  const Micros length = std::max<Micros>(resolution, options.scale == 1 ? 0s : 1s);
  Bins bins{.first = survey.first.time, .reading = log.meaning.Text()};
  bins.end = bins.first + std::chrono::floor<std::chrono::seconds>(survey.last.time - bins.first) +
             std::max<Micros>(length, 1s);
  if (resolution > 0s)
    bins.reading += std::format(", spread over its {}", resolution == 1s ? "second" : "minute");

  const auto start_of = [&](const Point& point) {
    return length == 0s ? point.time : point.time - (point.time - bins.first) % length;
  };
  Spool<Point>::Cursor cursor(log.points);
  for (std::optional<Point> point = cursor.Next(); point;) {
    Bin bin{.start = start_of(*point), .length = length};
    for (; point && start_of(*point) == bin.start; point = cursor.Next()) {
      ++bin.count;
      bin.line = point->line;
    }
    bins.counts.Add(bin);
  }
  bins.counts.Seal();
  return bins;
}

// Cuts bins that overlap at all their edges, and adds up the pieces.
Spool<Bin> AddUp(const Spool<Bin>& bins) {
  Spool<Bin> pieces;
  // Rates have more digits than counts, so that a bin that overlaps no other gets its own count back exactly.
  std::map<Micros, long double> rates_by_end;
  long double rate = 0;
  Bin piece;
  const auto advance_to = [&](Micros time) {
    for (; !rates_by_end.empty() && piece.start < time; piece.start = piece.end()) {
      const auto [end, ending_rate] = *rates_by_end.begin();
      piece.length = std::min(time, end) - piece.start;
      piece.count = static_cast<double>(rate * piece.length.count());
      pieces.Add(piece);
      if (end > time) continue;
      rates_by_end.erase(end);
      rate = rates_by_end.empty() ? 0 : std::max(rate - ending_rate, 0.0L);
    }
  };
  Spool<Bin>::Cursor cursor(bins);
  while (const std::optional<Bin> bin = cursor.Next()) {
    advance_to(bin->start);
    piece = *bin;
    const long double own = static_cast<long double>(bin->count) / bin->length.count();
    rates_by_end[bin->end()] += own;
    rate += own;
  }
  advance_to(Micros::max());
  pieces.Seal();
  return pieces;
}

// Turns the points of counts, rates or counters into the bins of each series.
class Binning {
 public:
  Binning(const Series& series, const Survey& survey, const TraceOptions& options)
      : series_(series),
        survey_(survey),
        options_(options),
        usual_(options.bin ? std::chrono::round<Micros>(*options.bin) : survey.steps.Usual()) {
    // A series that comes and goes does not show its own step.
    for (const Survey::OneSeries& one : survey.series) {
      const bool has_own = !options.bin && !series.has_one_step && one.steps.AreRegular();
      widths_.push_back(has_own ? one.steps.Usual() : usual_);
    }
  }

  Result<Bins> Run() && {
    const Result<> added = series_.meaning.kind == TraceKind::kCounter ? AddRises() : AddValues();
    if (!added.ok()) return added.error();
    bins_.Seal();
    return Bins{.first = survey_.first.time,
                .end = end_,
                .width = usual_,
                .counts = AddUp(bins_),
                .reading = Reading()};
  }

 private:
  // Visits each point but the first of its series, with the one before it there. Stops at the first error.
  Result<> ForEachStep(const StepVisitor& visit) const {
    std::vector<std::optional<Point>> previous(widths_.size());
    Spool<Point>::Cursor cursor(series_.points);
    while (const std::optional<Point> point = cursor.Next()) {
      if (point->series == Point::kNoSeries) continue;
      const std::optional<Point> before = std::exchange(previous[point->series], point);
      if (Result<> visited = before ? visit(*before, *point) : Result<>(); !visited.ok()) return visited;
    }
    return {};
  }

  // Spreads each rise of a counter over the time since its previous reading. A fall is a restart from zero.
  Result<> AddRises() {
    return ForEachStep([&](const Point& before, const Point& point) -> Result<> {
      const Micros step = point.time - before.time;
      if (step == 0s) {
        return Fault(
            point, "a counter has two readings at one time; name what tells them apart with --series-column");
      }
      const bool fell = point.value < before.value;
      const double steepest = survey_.series[point.series].movement.steepest();
      if (fell && steepest > 0 && point.value > kImplausibleRise * steepest * Seconds(step).count()) {
        return Fault(point,
                     std::format("a counter falls from {} to {}, which is no restart from zero; if it is a "
                                 "sum of counters, give them one by one, or as sum(rate(...))",
                                 ShowCount(before.value), ShowCount(point.value)));
      }
      bins_.Add({before.time, step, fell ? point.value : point.value - before.value, before.line});
      return {};
    });
  }

  Result<> AddValues() {
    const Result<> added = ForEachStep([&](const Point& before, const Point& point) {
      AddValue(before, point.time - before.time);
      return CheckStep(before, point);
    });
    if (!added.ok()) return added.error();
    for (const Survey::OneSeries& one : survey_.series) {
      if (one.last) AddValue(*one.last, 0s);
    }
    if (survey_.last.series == Point::kNoSeries) end_ = std::max(end_, survey_.last.time + usual_);
    return CheckHoles();
  }

  // `step` is the time until the series' next point. One that jitter has made early cuts this bin short.
  void AddValue(const Point& point, Micros step) {
    const Micros width = widths_[point.series];
    const Micros length = step > (1 - kJitter) * width ? std::min(step, width) : width;
    end_ = std::max(end_, point.time + length);
    const double factor = series_.meaning.kind == TraceKind::kRates ? width / series_.meaning.rate_period : 1;
    if (!std::isnan(point.value)) bins_.Add({point.time, length, point.value * factor, point.line});
  }

  Result<> CheckStep(const Point& before, const Point& point) {
    const Micros step = point.time - before.time;
    if (step == 0s && !options_.sum_rows) {
      return Fault(point,
                   std::format("has the same time as {}; pass --sum-rows if such rows add up, --where to "
                               "choose among them, or --trace-kind log if each row is one request. If the "
                               "clocks went back, export it in UTC",
                               RowOf(before)));
    }
    if (step == 0s || options_.bin) return {};
    const Micros width = widths_[point.series];
    const double bins = Seconds(step) / Seconds(width);
    ++steps_;
    if (bins > 1 + kJitter) {
      ++holes_;
      time_in_holes_ += step - width;
    }
    if (bins > kBinsBeforeNewGrid || (bins > 0.5 && std::abs(bins - std::round(bins)) <= kJitter)) return {};
    return Fault(point,
                 std::format("comes {} after {}, but the bins seem {} wide; give their width with --bin, "
                             "or --trace-kind log if each row is one request",
                             FormatDuration(step), RowOf(before), FormatDuration(width)));
  }

  // Series that are out of step and have no labels look like one series of narrow bins with many holes.
  Result<> CheckHoles() const {
    const bool is_open =
        series_.meaning.kind == TraceKind::kRates && !series_.has_one_step && widths_.size() == 1;
    const bool is_settled = options_.gaps == Gaps::kSilence || options_.gaps == Gaps::kSkip;
    if (!is_open || is_settled || holes_ < 2 || holes_ < kSuspectShareOfSteps * steps_ ||
        time_in_holes_ < kSuspectShareOfTime * (end_ - survey_.first.time)) {
      return {};
    }
    return series_.origin.Fault(std::format(
        "has rates {} apart, with many holes between them. If they are several series out of step, "
        "give the step of one with --bin; if no requests came in the holes, pass --gaps silence",
        FormatDuration(usual_)));
  }

  [[nodiscard]] std::string Reading() const {
    std::vector<Micros> widths;
    for (size_t i = 0; i < widths_.size(); ++i) {
      if (survey_.series[i].last) widths.push_back(widths_[i]);
    }
    const auto [narrowest, widest] = std::ranges::minmax(widths);
    std::string reading = series_.meaning.Text() + " in bins of " + FormatDuration(narrowest);
    if (widest > (1 + kJitter) * narrowest) reading += " to " + FormatDuration(widest);
    if (widths.size() > 1) reading += std::format(", {} series added up", widths.size());
    return reading;
  }

  [[nodiscard]] Error Fault(const Point& point, std::string_view problem) const {
    return series_.origin.Fault(point.line, problem);
  }

  const Series& series_;
  const Survey& survey_;
  const TraceOptions& options_;
  Micros usual_;
  std::vector<Micros> widths_;  // By series.
  Spool<Bin> bins_;
  Micros end_ = survey_.last.time;
  int64_t steps_ = 0;
  int64_t holes_ = 0;
  Micros time_in_holes_{};
};

}  // namespace

Result<Bins> ToBins(const Series& series, const TraceOptions& options) {
  const Survey survey = Survey::Of(series.points);
  if (survey.last.time - survey.first.time > kLongestTrace) {
    return series.origin.Fault(
        survey.last.line,
        std::format("is over {} days after {}; correct one of them, or give the times' unit "
                    "with --time-unit",
                    kLongestTrace.count(), RowOf(survey.first)));
  }
  const TraceKind kind = series.meaning.kind;
  if (kind == TraceKind::kLog) return BinsOfLog(series, survey, options);
  if (series.meaning.is_guess && survey.IsLikeCounters(kind)) {
    return series.origin.Fault(
        std::format("the values hardly ever fall; pass --trace-kind counter if they are a running total, or "
                    "--trace-kind {} if "
                    "they are {}",
                    kind == TraceKind::kRates ? "rates" : "counts", series.meaning.Text()));
  }
  if (kind == TraceKind::kCounter && survey.first.time == survey.last.time)
    return series.origin.Fault("has only one reading of a counter, and needs two");
  if (!options.bin && survey.steps.empty())
    return series.origin.Fault("has only one bin; give its width with --bin");
  return Binning(series, survey, options).Run();
}

}  // namespace spillway
