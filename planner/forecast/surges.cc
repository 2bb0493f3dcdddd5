#include "planner/forecast/surges.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

namespace spillway {
namespace {

constexpr int64_t kDay = 1440;
constexpr int64_t kWeek = 7 * kDay;

int64_t Modulo(int64_t minutes, int64_t period) { return ((minutes % period) + period) % period; }

// How many minutes `minutes` is from a whole number of periods.
int64_t OffTheBeat(int64_t minutes, int64_t period) {
  const int64_t after = std::abs(minutes) % period;
  return std::min(after, period - after);
}

// The log of how much likelier `hits` in `tries` are by their own frequency than at the rate `chance`.
double EvidenceOf(double hits, double tries, double chance) {
  const double frequency = hits / tries;
  if (frequency <= chance) return 0;
  const double of_misses = hits == tries ? 0 : (tries - hits) * std::log((1 - frequency) / (1 - chance));
  return (hits * std::log(frequency / chance)) + of_misses;
}

// Adds what `minute` had above `base`, for the share `weight` of the time.
void AddExcess(const std::optional<Minute>& minute, double base, double weight, std::vector<Spell>& spells) {
  if (!minute) return;
  for (const Spell& spell :
       {Spell{minute->peak, minute->peak_share}, {minute->Calm(), 1 - minute->peak_share}}) {
    if (spell.rate > base && spell.share > 0)
      spells.push_back({.rate = spell.rate - base, .share = weight * spell.share});
  }
}

}  // namespace

void Surges::Add(int64_t minute, double base, double peak) {
  if (!surges_.empty() && surges_.back().onset + surges_.back().length == minute) {
    ++surges_.back().length;
    surges_.back().height = std::max(surges_.back().height, peak - base);
    return;
  }
  std::erase_if(surges_,
                [&](const Surge& old) { return old.onset <= minute - TrafficHistory::kMinutesKept; });
  if (surges_.size() == 2 * tuning::kSurgesKept) {
    FindPatterns();
    while (surges_.size() > tuning::kSurgesKept) ForgetOne();
  }
  surges_.push_back({.onset = minute, .length = 1, .base = base, .height = peak - base});
  has_patterns_ = false;
}

// Drops the oldest surge of the commonest period, so that frequent surges do not crowd out a weekly one.
void Surges::ForgetOne() {
  std::map<int64_t, int> counts;
  for (const Surge& surge : surges_) ++counts[surge.pattern.period];
  const int64_t commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  surges_.erase(
      std::ranges::find(surges_, commonest, [](const Surge& surge) { return surge.pattern.period; }));
}

void Surges::FindPatterns() {
  for (Surge& surge : surges_) surge.pattern = LikeliestPattern(surge);
  has_patterns_ = true;
}

// The period at which the most other surges fall in step with `surge`, beyond what chance would give.
Surges::Pattern Surges::LikeliestPattern(const Surge& surge) const {
  const auto others = static_cast<double>(surges_.size() - 1);
  const double least =
      tuning::kPatternEvidence + (tuning::kEvidencePerDoubling * std::log2(std::max(1.0, others)));
  double most = least;
  Pattern likeliest;
  for (const int64_t period : tuning::kPeriods) {
    std::array<Pattern, tuning::kTolerances.size()> patterns;
    patterns.fill({.period = period, .sightings = 1, .first = surge.onset, .last = surge.onset});
    for (const Surge& other : surges_) {
      const int64_t off = OffTheBeat(other.onset - surge.onset, period);
      // Surges that follow each other within one period are no sign of that period.
      if (off > tuning::kTolerances.back() || off == std::abs(other.onset - surge.onset)) continue;
      for (size_t i = 0; i < patterns.size(); ++i) {
        if (off > tuning::kTolerances[i]) continue;
        ++patterns[i].sightings;
        patterns[i].first = std::min(patterns[i].first, other.onset);
        patterns[i].last = std::max(patterns[i].last, other.onset);
      }
    }
    for (size_t i = 0; i < patterns.size(); ++i) {
      patterns[i].tolerance = tuning::kTolerances[i];
      const double chance = ((2.0 * patterns[i].tolerance) + 1) / static_cast<double>(period);
      if (patterns[i].sightings == 1 || chance > tuning::kWidestPattern) continue;
      const double evidence = EvidenceOf(patterns[i].sightings - 1, others, chance);
      if (evidence <= most) continue;
      most = evidence;
      likeliest = patterns[i];
    }
  }
  likeliest.is_firm = most > least + tuning::kFirmEvidence;
  return likeliest;
}

// Whether a daily pattern that is `due` at some minute stayed away on that day of both of the last two weeks.
bool Surges::IsDayOff(const Pattern& pattern, int64_t due, const TrafficHistory& history) const {
  // A pattern that is younger than a week has not yet had every day.
  if (pattern.period != kDay || pattern.last - pattern.first < kWeek) return false;
  return std::ranges::all_of(std::array{due - kWeek, due - (2 * kWeek)}, [&](int64_t earlier) {
    const auto came = [&](const Surge& surge) {
      return std::abs(surge.onset - earlier) <= 2L * pattern.tolerance;
    };
    return history.At(earlier) && std::ranges::none_of(surges_, came);
  });
}

// Whether a pattern has stayed away for more periods than chance explains. Unseen minutes and days off do not
// count, and nor do silent minutes once traffic is back, since those were an outage.
bool Surges::IsBroken(const Pattern& pattern, const TrafficHistory& history) const {
  const double periods =
      1 + std::round(static_cast<double>(pattern.last - pattern.first) / static_cast<double>(pattern.period));
  const double skips = 1 - std::min(pattern.sightings / (periods + 1), tuning::kSurestPattern);
  const bool has_traffic = history.At(history.end() - 1).value_or(Minute()).mean > 0;
  double likelihood = 1;
  for (int64_t due = pattern.last + pattern.period; due + pattern.tolerance < history.end();
       due += pattern.period) {
    const std::optional<Minute> came = history.At(due);
    if (came && (came->mean > 0 || !has_traffic) && !IsDayOff(pattern, due, history)) likelihood *= skips;
    if (likelihood < tuning::kBrokenBelow) return true;
  }
  return false;
}

Surges::Threat Surges::ThreatAt(int64_t target, int64_t from, const TrafficHistory& history) {
  if (!has_patterns_) FindPatterns();
  if (std::exchange(chances_at_, history.end()) != history.end()) {
    for (Surge& surge : surges_)
      surge.chance = surge.pattern.is_firm ? 0 : ChanceAtAnyTime(surge, history.end());
  }
  Threat threat;
  AddOnTheClock(target, from, history, threat);
  AddAtAnyTime(target, from, history, threat);
  return threat;
}

double Surges::RowsTakenBySurprise(int minutes, const TrafficHistory& history) const {
  std::array<double, 2> largest{};
  for (const Surge& surge : surges_) {
    double rows = 0;
    for (int into = 0; into < std::min(surge.length, minutes); ++into)
      rows += 60 * (history.At(surge.onset + into).value_or(Minute()).mean - surge.base);
    largest = {std::max(largest[0], rows), std::clamp(rows, largest[1], largest[0])};
  }
  return largest[1];
}

// Each earlier period is taken as one way that this one may go.
void Surges::AddOnTheClock(int64_t target, int64_t from, const TrafficHistory& history,
                           Threat& threat) const {
  double likeliest = 0;
  for (const auto& [onset, length, base, height, pattern, chance] : surges_) {
    if (pattern.period == 0) continue;
    // A few sightings cannot show how early or late the next may be, so each is also tried a little shifted.
    const auto shift =
        static_cast<int>(std::lround(tuning::kShiftTried * pattern.tolerance / std::sqrt(pattern.sightings)));
    const double periods =
        std::round(static_cast<double>(target - pattern.first) / static_cast<double>(pattern.period));
    const double weight = 1 / (std::max(1.0, periods) * ((2 * shift) + 1));
    for (int64_t shifted = onset - shift; shifted <= onset + shift; ++shifted) {
      const int64_t into = Modulo(target - shifted, pattern.period);
      if (into >= length || target - into < from || target - into == shifted) continue;
      if (IsBroken(pattern, history) || IsDayOff(pattern, target - into + onset - shifted, history)) break;
      AddExcess(history.At(onset + into), base, weight, threat.spells);
      if (pattern.sightings / periods <= likeliest) continue;
      likeliest = pattern.sightings / periods;
      threat.period = pattern.period;
    }
  }
}

// Surges at least half as high as `surge` come at the highest rate that any run of the latest ones shows, and
// each of them stands for an equal part of that.
double Surges::ChanceAtAnyTime(const Surge& surge, int64_t now) const {
  const Surge* latest = nullptr;
  double count = 0;
  double counted = 0;
  double per_minute = 0;
  for (const Surge& other : surges_ | std::views::reverse) {
    if (other.pattern.is_firm || other.height * tuning::kLikeHeights < surge.height) continue;
    if (latest == nullptr) latest = &other;
    if (++count <= tuning::kSurgesDiscounted) continue;
    const double usual_gap = static_cast<double>(latest->onset - other.onset) / (count - 1);
    const auto quiet = static_cast<double>(now - latest->onset - latest->length);
    const bool has_stopped =
        quiet > tuning::kLongestShift && std::exp(-quiet / usual_gap) < tuning::kBrokenBelow;
    if (has_stopped || usual_gap > tuning::kLongestUsualGap) continue;
    per_minute =
        std::max(per_minute, (count - tuning::kSurgesDiscounted) / static_cast<double>(now - other.onset));
    if (other.onset <= surge.onset) counted = count;
  }
  return counted > 0 ? per_minute / counted : 0;
}

void Surges::AddAtAnyTime(int64_t target, int64_t from, const TrafficHistory& history, Threat& threat) const {
  const size_t first = threat.spells.size();
  double count = 0;
  for (const Surge& surge : surges_) {
    if (surge.chance == 0) continue;
    ++count;
    for (int into = 0; into < surge.length && target - into >= from; ++into)
      AddExcess(history.At(surge.onset + into), surge.base, surge.chance, threat.spells);
  }
  // The fewer there have been, the likelier it is that the next will be higher than they were.
  for (size_t i = first, end = threat.spells.size(); i < end; ++i) {
    const Spell seen = threat.spells[i];
    threat.spells.push_back({.rate = tuning::kHigherSurge * seen.rate, .share = seen.share / count});
  }
}

}  // namespace spillway
