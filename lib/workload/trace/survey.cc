#include "lib/workload/trace/survey.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// Steps are sorted into classes that are 2% wide, which bounds their number.
constexpr double kClassesPerLog = 50;
// Jitter may spread one step over this many further classes, or 17%.
constexpr int64_t kJitterClasses = 8;
// A step is a rarity if another is this many times as common.
constexpr int64_t kRarity = 10;
// A regular series may still miss a point now and then.
constexpr double kRegularShare = 0.8;

// Traffic does not rise this often without ever falling, by chance.
constexpr int64_t kRisesBeyondChance = 19;
// Fewer rises will do where the values have another mark of a counter.
constexpr int64_t kRisesBesideOtherSigns = 4;
// A counter that has run for long rises by less than this share of itself in a step. Traffic is noisier.
constexpr double kCreep = 0.005;
// A fall to below this share looks like a restart.
constexpr double kRestartShare = 0.2;
// Restarts are rare: a couple, and one more for each so many rises.
constexpr int64_t kFewRestarts = 2;
constexpr int64_t kRisesPerRestart = 200;

}  // namespace

void Steps::Add(Micros step) {
  Class& same = classes_[std::lround(kClassesPerLog * std::log(static_cast<double>(step.count())))];
  ++same.count;
  same.total += step;
  ++count_;
}

Steps::Class Steps::UsualClass() const {
  int64_t most = 0;
  for (const auto& [key, steps] : classes_) most = std::max(most, steps.count);
  auto it =
      std::ranges::find_if(classes_, [&](const auto& entry) { return entry.second.count * kRarity >= most; });
  Class usual;
  for (const int64_t last = it->first + kJitterClasses; it != classes_.end() && it->first <= last; ++it) {
    usual.count += it->second.count;
    usual.total += it->second.total;
  }
  return usual;
}

Micros Steps::Usual() const {
  const Class usual = UsualClass();
  return usual.total / usual.count;
}

bool Steps::AreRegular() const { return count_ >= 2 && UsualClass().count >= kRegularShare * count_; }

void Movement::Add(const Point& before, const Point& point) {
  const double rise = point.value - before.value;
  if (std::isnan(rise)) return;
  is_whole_ = is_whole_ && point.value == std::floor(point.value);
  if (rise < 0) ++(point.value < kRestartShare * before.value ? restarts_ : dips_);
  if (rise <= 0) return;
  ++rises_;
  creeps_ = creeps_ && (restarts_ > 0 || rise < kCreep * before.value);
  steepest_ = std::max(steepest_, rise / Seconds(point.time - before.time).count());
}

bool Movement::IsLikeCounter(TraceKind kind) const {
  // Rates are guessed for the answers to queries, where a sum of counters dips when one of them restarts, and
  // where true rates are seldom whole numbers.
  const bool are_rates = kind == TraceKind::kRates;
  const int64_t falls = restarts_ + dips_;
  const bool falls_seldom = falls <= kFewRestarts + (rises_ / kRisesPerRestart) && (are_rates || dips_ == 0);
  const bool has_other_signs = is_whole_ && (creeps_ || are_rates);
  return falls_seldom && rises_ - falls >= (has_other_signs ? kRisesBesideOtherSigns : kRisesBeyondChance);
}

Survey Survey::Of(const Spool<Point>& points) {
  Spool<Point>::Cursor cursor(points);
  std::optional<Point> point = cursor.Next();
  Survey survey{.first = point.value_or(Point{}), .last = point.value_or(Point{})};
  Steps between_series;
  for (; point; survey.last = *point, point = cursor.Next()) {
    if (survey.steps.empty() && point->time > survey.last.time)
      between_series.Add(point->time - survey.last.time);
    if (point->series == Point::kNoSeries) continue;
    if (point->series >= std::ssize(survey.series)) survey.series.resize(point->series + 1);
    OneSeries& series = survey.series[point->series];
    if (series.last && point->time > series.last->time) {
      series.steps.Add(point->time - series.last->time);
      survey.steps.Add(point->time - series.last->time);
      series.movement.Add(*series.last, *point);
    }
    if (!std::isnan(point->value)) series.total += point->value;
    series.last = point;
  }
  if (survey.steps.empty()) survey.steps = between_series;
  return survey;
}

bool Survey::IsLikeCounters(TraceKind kind) const {
  double balance = 0;
  for (const OneSeries& one : series) balance += one.movement.IsLikeCounter(kind) ? one.total : -one.total;
  return balance > 0;
}

}  // namespace spillway
