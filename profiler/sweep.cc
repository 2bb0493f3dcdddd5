#include "profiler/sweep.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace spillway::profiler {
namespace {

// Medians this close agree whatever their ratio, because scheduling noise alone can explain the difference.
constexpr Seconds kNoise = 2ms;

Seconds TimeFor(const Effort& effort, const Reading& reading, int concurrency) {
  return effort.warm_up_calls * reading.mean +
         std::max(effort.time, effort.calls * reading.mean / concurrency);
}

}  // namespace

std::vector<int> SizesInRequests(const std::vector<int>& sizes, int rows) {
  std::set<int> distinct = {rows};
  for (const int size : sizes) distinct.insert(std::max(rows, size - (size % rows)));
  return {distinct.begin(), distinct.end()};
}

std::optional<Step> Sweep::Next() const {
  for (size_t index = 0; index < points_.size(); ++index) {
    if (const std::optional<Step> step = NextInRanging(index)) return step;
  }
  const std::vector<Place> left = LeftToTest();
  if (left.empty()) return std::nullopt;
  return Step{.phase = Phase::kTesting, .place = left.front()};
}

std::optional<Step> Sweep::NextInRanging(size_t index) const {
  const GridPoint& point = points_[index];
  const Step next{.phase = Phase::kRanging, .place = {index, point.trials.size()}};
  if (point.trials.empty()) return next;
  const Place last{index, point.trials.size() - 1};
  if (!Works(last)) return std::nullopt;
  if (settings_.scores && !point.quality) return Step{.phase = Phase::kScoring, .place = last};
  const bool hopeless = settings_.coverage != Coverage::kAll && IsTooSlow(last);
  if (hopeless || point.trials.size() == settings_.sizes.size()) return std::nullopt;
  return next;
}

std::vector<Place> Sweep::LeftToTest() const {
  const auto those = [&](auto wanted) {
    std::vector<Place> places = Places();
    std::erase_if(places, [&](Place place) { return !Works(place) || !wanted(place); });
    return places;
  };
  std::vector<Place> left = those([&](Place place) { return At(place).stability == Stability::kDoubted; });
  if (settings_.coverage != Coverage::kContenders) {
    const auto wanted = [&](Place place) {
      return IsUntested(place) &&
             (settings_.coverage == Coverage::kAll || place.trial == 0 || !IsTooSlow(place));
    };
    std::ranges::copy(those(wanted), std::back_inserter(left));
    return left;
  }
  const std::optional<Place> winner = Winner();
  std::ranges::copy(Contenders(winner), std::back_inserter(left));
  // A replica is not always sent full batches, so the planner needs the smaller sizes too.
  if (const std::optional<Place> chosen = winner ? winner : Fastest(); chosen && left.empty()) {
    return those([&](Place place) {
      return place.point == chosen->point && place.trial <= chosen->trial && IsUntested(place);
    });
  }
  return left;
}

std::vector<Place> Sweep::Contenders(std::optional<Place> winner) const {
  const double to_beat = winner ? Cost(*winner) : kUnlimited;
  std::vector<Place> places = Places();
  std::erase_if(places, [&](Place place) {
    return !IsUntested(place) || IsTooSlow(place) || !IsGoodEnough(place) || CostAtBest(place) >= to_beat;
  });
  // The server that is running goes first, which saves loading its model again.
  std::ranges::stable_sort(places, {}, [&](Place place) {
    return std::pair(winner && place.point != last_tested_, CostAtBest(place));
  });
  return places;
}

Result<> Sweep::Take(const Step& step, Bench& bench) {
  GridPoint& point = points_[step.place.point];
  if (step.phase == Phase::kScoring) return Score(point, bench);

  const bool ranging = step.phase == Phase::kRanging;
  const int size = settings_.sizes[step.place.trial];
  const Attempt<Reading> attempt =
      bench.Measure(point.setup, size, ranging ? settings_.ranging : settings_.testing);
  if (!attempt.ok()) return attempt.error();
  if (ranging) point.trials.push_back({.size = size});
  Trial& trial = point.trials[step.place.trial];
  if (const auto* failure = std::get_if<Failure>(&*attempt)) {
    trial.failure = *failure;
  } else if (ranging) {
    trial.ranging = std::get<Reading>(*attempt);
  } else {
    RecordTest(trial, std::get<Reading>(*attempt));
    last_tested_ = step.place.point;
  }
  return {};
}

// Cores and parallel jobs do not change the answers, so each set of parameters is scored once.
Result<> Sweep::Score(GridPoint& point, Bench& bench) {
  for (const GridPoint& other : points_) {
    if (other.quality && other.setup.parameters == point.setup.parameters) point.quality = other.quality;
  }
  if (point.quality) return {};
  const Attempt<double> attempt = bench.Score(point.setup, points_[Baseline().value_or(Place{}).point].setup);
  if (!attempt.ok()) return attempt.error();
  if (const auto* failure = std::get_if<Failure>(&*attempt)) {
    point.trials.front().failure = *failure;
  } else {
    point.quality = std::get<double>(*attempt);
  }
  return {};
}

// A test reading is stable once it agrees with the ranging reading or with an earlier test.
void Sweep::RecordTest(Trial& trial, const Reading& reading) const {
  const auto bears_out = [&](const std::optional<Reading>& other) { return other && Agree(*other, reading); };
  if (bears_out(trial.ranging) || bears_out(trial.testing)) {
    trial.stability = Stability::kStable;
  } else {
    trial.stability = trial.testing ? Stability::kUnstable : Stability::kDoubted;
  }
  trial.testing = reading;
}

bool Sweep::Agree(const Reading& a, const Reading& b) const {
  const auto [low, high] = std::minmax(a.p50, b.p50);
  return high <= std::max(low * settings_.agreement, low + kNoise);
}

bool Sweep::SkipUnvisited() {
  return std::erase_if(points_, [](const GridPoint& point) { return point.trials.empty(); }) > 0;
}

double Sweep::Progress() const {
  Seconds spent{};
  Seconds ranging{};
  for (const Place place : Places()) {
    const Trial& trial = At(place);
    const int concurrency = points_[place.point].setup.concurrency;
    if (trial.ranging) ranging += TimeFor(settings_.ranging, *trial.ranging, concurrency);
    if (trial.ranging && place.trial == 0) ranging += trial.ranging->startup.value_or(0s);
    if (trial.testing) spent += TimeFor(settings_.testing, *trial.testing, concurrency);
  }
  if (ranging == 0s) return 0;
  const auto visited =
      std::ranges::count_if(points_, [](const GridPoint& point) { return !point.trials.empty(); });
  Seconds left = ranging / visited * (std::ssize(points_) - visited);

  // Before there is a winner every size contends, but those far behind the leader will be pruned.
  const std::vector<Place> untested = LeftToTest();
  const bool undecided = settings_.coverage == Coverage::kContenders && !Winner();
  for (const Place place : untested) {
    const bool pruned = undecided && CostAtBest(place) > Cost(untested.front());
    if (!pruned) left += TimeFor(settings_.testing, Latest(place), points_[place.point].setup.concurrency);
  }
  return (spent + ranging) / (spent + ranging + left);
}

std::optional<Place> Sweep::Winner() const {
  std::optional<Place> winner;
  for (const Place place : Places()) {
    const bool proven = Works(place) && At(place).testing && At(place).stability == Stability::kStable;
    if (proven && !IsTooSlow(place) && IsGoodEnough(place) && (!winner || Cost(place) < Cost(*winner)))
      winner = place;
  }
  return winner;
}

std::optional<Place> Sweep::Fastest() const {
  std::optional<Place> fastest;
  for (const Place place : Places()) {
    if (place.trial > 0 || !Works(place) || !IsGoodEnough(place) ||
        At(place).stability == Stability::kUnstable)
      continue;
    if (!fastest || Latest(place).p50 < Latest(*fastest).p50) fastest = place;
  }
  return fastest;
}

std::optional<Place> Sweep::Baseline() const {
  for (const Place place : Places()) {
    if (Works(place)) return place;
  }
  return std::nullopt;
}

Result<Shape> Sweep::BestShape() const {
  if (!Baseline()) {
    const std::vector<Trial>& first = points_.front().trials;
    return Fail("no sample could be served: {}",
                first.empty() ? "none was tried" : first.front().failure->detail);
  }
  const Error nothing = Fail("nothing was stable and good enough, so there is no profile");
  std::optional<Place> chosen = Winner();
  if (!chosen) chosen = Fastest();
  if (!chosen) return nothing;
  const GridPoint& point = points_[chosen->point];
  Shape shape{.resources = point.setup.resources,
              .endpoint = point.setup.endpoint,
              .concurrency = point.setup.concurrency,
              .parameters = point.setup.parameters,
              .answers_checked = true};
  for (const Trial& trial : point.trials) {
    if (trial.failure) {
      shape.failures.push_back({.size = trial.size, .failure = trial.failure->reason});
      break;
    }
    if (!trial.testing || !trial.testing->tail || trial.stability != Stability::kStable) continue;
    shape.batches.push_back({.size = trial.size, .p50 = trial.testing->p50, .p99 = trial.testing->tail->p99});
    // The first start may have had to fetch what later ones found cached.
    shape.startup =
        std::max({shape.startup, trial.ranging->startup.value_or(0s), trial.testing->startup.value_or(0s)});
  }
  if (shape.batches.empty()) return nothing;
  return shape;
}

std::vector<Place> Sweep::Places() const {
  std::vector<Place> places;
  for (size_t point = 0; point < points_.size(); ++point) {
    for (size_t trial = 0; trial < points_[point].trials.size(); ++trial) places.push_back({point, trial});
  }
  return places;
}

bool Sweep::Works(Place place) const {
  const std::vector<Trial>& trials = points_[place.point].trials;
  return std::none_of(trials.begin(), trials.begin() + static_cast<ptrdiff_t>(place.trial) + 1,
                      [](const Trial& trial) { return trial.failure.has_value(); });
}

const Reading& Sweep::Latest(Place place) const {
  const Trial& trial = At(place);
  if (trial.testing) return *trial.testing;
  if (trial.ranging) return *trial.ranging;
  throw std::logic_error("a size that failed has no reading");
}

double Sweep::Cost(Place place) const {
  return settings_.cost(points_[place.point].setup, At(place).size, Latest(place).mean);
}

// The lowest cost that testing could show. It uses the median if that is below the mean, because one stall
// among a few calls inflates the mean and must not prune the winner.
double Sweep::CostAtBest(Place place) const {
  const Reading& reading = Latest(place);
  return settings_.cost(points_[place.point].setup, At(place).size,
                        std::min(reading.p50, reading.mean) / settings_.margin);
}

bool Sweep::IsTooSlow(Place place) const {
  const Trial& trial = At(place);
  const bool tested = trial.testing && trial.testing->tail;
  return (tested ? trial.testing->tail->p99 : Latest(place).p50 / settings_.margin) > settings_.objective;
}

bool Sweep::IsGoodEnough(Place place) const {
  const std::optional<double> floor =
      settings_.min_quality ? settings_.min_quality : points_[Baseline().value_or(place).point].quality;
  return !floor || points_[place.point].quality >= floor;
}

}  // namespace spillway::profiler
