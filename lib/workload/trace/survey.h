#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/workload/trace/series.h"

// A first pass over a trace's points, which finds how far apart they are and how their values move.

namespace spillway {

// How often each step between neighbouring times occurs.
class Steps {
 public:
  void Add(Micros step);

  [[nodiscard]] bool empty() const { return classes_.empty(); }
  // The shortest step that is not a rarity, averaged over its jitter. Longer ones are gaps.
  [[nodiscard]] Micros Usual() const;
  // Whether there are several steps, and nearly all are the usual one.
  [[nodiscard]] bool AreRegular() const;

 private:
  struct Class {
    int64_t count = 0;
    Micros total{};
  };
  [[nodiscard]] Class UsualClass() const;

  std::map<int64_t, Class> classes_;
  int64_t count_ = 0;
};

// How the values of one series move from each point to the next.
class Movement {
 public:
  void Add(const Point& before, const Point& point);

  // Whether values that were taken for `kind` move as a counter's do.
  [[nodiscard]] bool IsLikeCounter(TraceKind kind) const;
  // The fastest rise, per second.
  [[nodiscard]] double steepest() const { return steepest_; }

 private:
  int64_t rises_ = 0;
  int64_t restarts_ = 0;  // Falls to near zero.
  int64_t dips_ = 0;      // Other falls.
  double steepest_ = 0;
  bool creeps_ = true;  // Whether every rise is tiny beside the value.
  bool is_whole_ = true;
};

struct Survey {
  struct OneSeries {
    std::optional<Point> last;
    Steps steps;
    Movement movement;
    double total = 0;  // Of its values.
  };

  static Survey Of(const Spool<Point>& points);

  // Whether most of the traffic, if the values were `kind`, would come from series that move as counters do.
  [[nodiscard]] bool IsLikeCounters(TraceKind kind) const;

  Point first;
  Point last;
  Steps steps;                    // Within each series or, if none has two points, between them.
  std::vector<OneSeries> series;  // By their number. Some may have no points.
};

}  // namespace spillway
