#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lib/api/model_profile.h"
#include "profiler/bench.h"

namespace spillway::profiler {

// Which sizes get the testing pass.
enum class Coverage : uint8_t {
  kContenders,  // Those that may be the cheapest, and then the winner's smaller sizes.
  kInTime,      // All sizes, up to the first that is too slow.
  kAll,
};

// What a sweep tries, how thoroughly, and what the winner must achieve.
struct SweepSettings {
  std::vector<int> sizes;  // Ascending, from the rows of one request.
  Coverage coverage = Coverage::kContenders;
  Effort ranging{.warm_up_calls = 2, .calls = 8, .checked_samples = 16};
  Effort testing{.warm_up_calls = 5, .calls = 400, .checked_samples = 64, .tries_longest = true};
  double margin = 1.10;     // The factor by which a size may prove faster in testing than in ranging.
  double agreement = 1.25;  // The ratio of two medians above which they disagree.
  Seconds objective{kUnlimited};

  bool scores = false;
  std::optional<double> min_quality;  // The least acceptable quality. By default, the baseline's.

  // The cost of one row when a batch of `size` takes `time`.
  std::function<double(const Setup& setup, int size, Seconds time)> cost;
};

// `sizes` in order, each cut to whole requests of `rows`, and beginning with one request.
std::vector<int> SizesInRequests(const std::vector<int>& sizes, int rows);

// Whether a trial's repeated measurements agree with each other.
enum class Stability : uint8_t { kStable, kDoubted, kUnstable };

// All that is known of one size of one setup.
struct Trial {
  int size = 1;
  std::optional<Reading> ranging;
  std::optional<Reading> testing;
  std::optional<Failure> failure;
  Stability stability = Stability::kStable;
};

// One setup, and all that has been measured of it.
struct GridPoint {
  Setup setup;
  std::optional<double> quality;
  std::vector<Trial> trials;  // One for each size tried so far, in the order of SweepSettings::sizes.
};

// A trial's position: indexes into Sweep::points() and into that point's `trials`.
struct Place {
  size_t point = 0;
  size_t trial = 0;

  bool operator==(const Place&) const = default;
};

enum class Phase : uint8_t { kRanging, kScoring, kTesting };

// One measurement for a sweep to take.
struct Step {
  Phase phase = Phase::kRanging;
  Place place;
};

// Finds the cheapest setup and batch size that meets the latency objective and the least quality. A short
// ranging pass measures every candidate. A full testing pass then takes them cheapest first, until no
// remaining one could win even if it were faster by `margin`. A Sweep does no I/O, and its next step depends
// only on `points`, so one that is constructed from saved points resumes where it stopped.
class Sweep {
 public:
  Sweep(SweepSettings settings, std::vector<GridPoint> points)
      : settings_(std::move(settings)), points_(std::move(points)) {}

  // The next step to take, or nullopt once the sweep is complete.
  [[nodiscard]] std::optional<Step> Next() const;
  // Runs `step` on `bench` and records the result. An error leaves the sweep unchanged.
  Result<> Take(const Step& step, Bench& bench);
  // Gives up the setups that have not been begun, for lack of time. Returns whether there were any.
  bool SkipUnvisited();
  // The estimated fraction of the sweep's time that has passed, from 0 to 1.
  [[nodiscard]] double Progress() const;

  // The cheapest tested trial that is stable, in time and good enough.
  [[nodiscard]] std::optional<Place> Winner() const;
  // Size 1 of the first setup that runs.
  [[nodiscard]] std::optional<Place> Baseline() const;
  // The winner's setup with its tested sizes and failures. With no winner, uses the fastest setup that is
  // good enough. The shape's `startup` is zero unless the bench measured it.
  [[nodiscard]] Result<Shape> BestShape() const;

  [[nodiscard]] const SweepSettings& settings() const { return settings_; }
  [[nodiscard]] const std::vector<GridPoint>& points() const { return points_; }
  [[nodiscard]] const Trial& At(Place place) const { return points_[place.point].trials[place.trial]; }
  [[nodiscard]] std::vector<Place> Places() const;

  // Whether neither this size nor a smaller one has failed. Latest, Cost, IsTooSlow and IsGoodEnough require
  // a place that works.
  [[nodiscard]] bool Works(Place place) const;
  // The testing pass's reading, or else the ranging pass's.
  [[nodiscard]] const Reading& Latest(Place place) const;
  [[nodiscard]] double Cost(Place place) const;
  [[nodiscard]] bool IsTooSlow(Place place) const;
  [[nodiscard]] bool IsGoodEnough(Place place) const;

 private:
  [[nodiscard]] std::optional<Step> NextInRanging(size_t index) const;
  [[nodiscard]] std::vector<Place> LeftToTest() const;
  [[nodiscard]] std::vector<Place> Contenders(std::optional<Place> winner) const;
  [[nodiscard]] std::optional<Place> Fastest() const;
  [[nodiscard]] double CostAtBest(Place place) const;
  [[nodiscard]] bool IsUntested(Place place) const { return Works(place) && !At(place).testing; }
  [[nodiscard]] bool Agree(const Reading& a, const Reading& b) const;
  Result<> Score(GridPoint& point, Bench& bench);
  void RecordTest(Trial& trial, const Reading& reading) const;

  SweepSettings settings_;
  std::vector<GridPoint> points_;
  std::optional<size_t> last_tested_;
};

}  // namespace spillway::profiler
