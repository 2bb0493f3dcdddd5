#include "lib/workload/trace/gaps.h"

#include <deque>

namespace spillway {
namespace {

// The traffic around a gap is that of so many bins, or instants of a log, on each side.
constexpr size_t kNeighbours = 20;
// A log's pace does not show in fewer requests than this.
constexpr double kFewestRequests = 10;
// Chance does not leave a time empty in which so many requests were due, even if they come in clusters.
constexpr double kRequestsDue = 50;

// Whether the gap after `near[index]` is a long one.
bool IsLongGap(const std::deque<Bin>& near, size_t index) {
  const Seconds gap = near[index + 1].start - near[index].end();
  if (gap <= kLongGap) return false;
  double requests = 0;
  for (const Bin& bin : near) requests += bin.count;
  const Seconds around = near.back().end() - near.front().start - gap;
  return requests >= kFewestRequests && requests * gap >= kRequestsDue * around;
}

}  // namespace

std::vector<Gap> FindLongGaps(const Bins& bins) {
  std::vector<Gap> gaps;
  // Empty bins at both ends make a gap of the rows there that have no value.
  std::deque<Bin> near{{.start = bins.first}};
  size_t index = 0;
  const auto judge_next = [&] {
    if (IsLongGap(near, index)) gaps.push_back({near[index].end(), near[index + 1].start, near[index].line});
    if (index + 1 < kNeighbours) {
      ++index;
    } else {
      near.pop_front();
    }
  };
  Spool<Bin>::Cursor cursor(bins.counts);
  while (const std::optional<Bin> bin = cursor.Next()) {
    near.push_back(*bin);
    if (near.size() > index + kNeighbours) judge_next();
  }
  near.push_back({.start = bins.end});
  while (index + 1 < near.size()) judge_next();
  return gaps;
}

}  // namespace spillway
