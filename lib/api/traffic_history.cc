#include "lib/api/traffic_history.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// After a longer gap, in seconds, the fleet of now says little of what ran meanwhile.
constexpr int64_t kLongestGapBilled = 3600;

using Packed = TrafficHistory::Packed;

// The scales of the stored format.
constexpr Packed kAbsent{};
constexpr double kLeastRate = 0.001;
constexpr double kMeanStepsPerDoubling = 1024;
constexpr double kStepsPerDoubling = 16;

constexpr size_t kLeastSecondsSeen = 30;
constexpr int64_t kHoursKept = TrafficHistory::kMinutesKept / 60;

template <typename Code>
Code CodeOf(double steps) {
  return static_cast<Code>(std::clamp<double>(std::round(steps), 0, std::numeric_limits<Code>::max()));
}

Packed Pack(const Minute& minute) {
  const auto mean = CodeOf<uint16_t>(1 + (kMeanStepsPerDoubling * std::log2(1 + (minute.mean / kLeastRate))));
  Packed packed = {static_cast<uint8_t>(mean % 256), static_cast<uint8_t>(mean / 256)};
  if (minute.peak_share == 0) return packed;
  packed[2] = CodeOf<uint8_t>(kStepsPerDoubling * std::log2(minute.peak / minute.mean));
  packed[3] = CodeOf<uint8_t>(-kStepsPerDoubling * std::log2(minute.peak_share));
  return packed;
}

Minute Unpack(Packed packed) {
  const double mean =
      kLeastRate * (std::exp2((packed[0] + (256 * packed[1]) - 1) / kMeanStepsPerDoubling) - 1);
  if (packed[2] == 0) return {.mean = mean, .peak = mean};
  // A peak cannot have lasted so long that it alone would exceed the mean.
  return {.mean = mean,
          .peak = mean * std::exp2(packed[2] / kStepsPerDoubling),
          .peak_share = std::exp2(-std::max(packed[2], packed[3]) / kStepsPerDoubling)};
}

bool IsAbsent(Packed packed) { return packed[0] == 0 && packed[1] == 0; }

}  // namespace

Misses Misses::Of(const Traffic& traffic) {
  return {.requests = traffic.finished,
          .missed = traffic.missed,
          .late = std::max(0.0, traffic.missed - traffic.errors - traffic.rejected)};
}

Misses& Misses::operator+=(const Misses& other) {
  requests += other.requests;
  missed += other.missed;
  late += other.late;
  return *this;
}

TrafficHistory::TrafficHistory(int64_t first, std::deque<Packed> minutes, std::vector<Hour> hours,
                               int64_t observed_until)
    : first_(first), minutes_(std::move(minutes)), hours_(std::move(hours)), observed_until_(observed_until) {
  std::ranges::sort(hours_, {}, &Hour::number);
}

std::optional<Minute> TrafficHistory::At(int64_t minute) const {
  if (minute < first_ || minute >= end() || IsAbsent(minutes_[minute - first_])) return std::nullopt;
  return Unpack(minutes_[minute - first_]);
}

void TrafficHistory::Set(int64_t minute, const Minute& traffic) { Put(minute, Pack(traffic)); }

void TrafficHistory::Put(int64_t minute, Packed packed) {
  while (!minutes_.empty() && first_ <= minute - kMinutesKept) {
    minutes_.pop_front();
    ++first_;
  }
  if (minutes_.empty()) first_ = minute;
  if (minute < end() - kMinutesKept) return;
  for (; first_ > minute; --first_) minutes_.push_front(kAbsent);
  if (minute >= end()) minutes_.resize(minute + 1 - first_, kAbsent);
  minutes_[minute - first_] = packed;
}

void TrafficHistory::Count(int64_t second, const Traffic& traffic, double node_cost) {
  if (second < observed_until_) return;
  // Nodes went on costing money in a short stretch that no gateway reported.
  const int64_t unseen = second - observed_until_;
  const auto seconds =
      static_cast<double>(observed_until_ > 0 && unseen < kLongestGapBilled ? unseen + 1 : 1);
  observed_until_ = second + 1;
  Hour& hour = HourNumbered(MinuteOf(second) / 60);
  hour.misses += Misses::Of(traffic);
  hour.node_cost += seconds * node_cost;
  hour.calls_cost += traffic.cost;
}

Hour& TrafficHistory::HourNumbered(int64_t number) {
  auto found = std::ranges::lower_bound(hours_, number, {}, &Hour::number);
  if (found != hours_.end() && found->number == number) return *found;
  std::erase_if(hours_, [&](const Hour& hour) { return hour.number <= number - kHoursKept; });
  hours_.reserve(hours_.size() + 1);  // Or it would double, and an operator keeps a thousand of these.
  return *hours_.insert(std::ranges::lower_bound(hours_, number, {}, &Hour::number), {.number = number});
}

void TrafficHistory::FillFrom(const TrafficHistory& other) {
  for (int64_t minute = other.first(); minute < other.end(); ++minute) {
    const Packed theirs = other.minutes_[minute - other.first_];
    if (!IsAbsent(theirs) && !At(minute)) Put(minute, theirs);
  }
  observed_until_ = std::max(observed_until_, other.observed_until_);
  for (const Hour& theirs : other.hours_) {
    if (theirs.number <= (MinuteOf(observed_until_) / 60) - kHoursKept) continue;
    Hour& own = HourNumbered(theirs.number);
    if (std::tie(theirs.misses.requests, theirs.node_cost) > std::tie(own.misses.requests, own.node_cost))
      own = theirs;
  }
}

void MinuteRecorder::Add(int64_t second, const Traffic& traffic, const Grain& grain,
                         TrafficHistory& history) {
  if (MinuteOf(second) != minute_) Close(grain, history);
  minute_ = MinuteOf(second);
  seconds_.reserve(60);
  seconds_.push_back(traffic);
  if (MinuteOf(second + 1) != minute_) Close(grain, history);
}

void MinuteRecorder::Close(const Grain& grain, TrafficHistory& history) {
  if (seconds_.size() >= kLeastSecondsSeen) history.Set(minute_, Summarize(seconds_, grain));
  seconds_.clear();
}

}  // namespace spillway
