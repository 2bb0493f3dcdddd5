#include "lib/workload/trace/history.h"

#include "lib/api/burst_gauge.h"

namespace spillway {
namespace {

// Adds up a trace's bursts by the second, and records the seconds.
class Recording {
 public:
  Recording(int64_t first_second, const Grain& grain) : grain_(grain), second_(first_second) {
    gauge_.SetObjective(grain.slo);
  }

  // Spreads `count` requests evenly from `start` for `length`.
  void Add(TimePoint start, Seconds length, double count) {
    const TimePoint end = start + length;
    if (SecondOf(end) < second_) return;
    if (length * SlicesPerSecond(grain_.slo) <= 1s && length < 1s) {
      AdvanceTo(SecondOf(start));
      traffic_.rows += count;
      return gauge_.Add(start, count, traffic_);
    }
    for (TimePoint from = std::max(start, TimePoint(Seconds(second_))); from < end;) {
      AdvanceTo(SecondOf(from));
      const TimePoint to = std::min(end, TimePoint(Seconds(second_ + 1)));
      const double rows = count * ((to - from) / length);
      traffic_.rows += rows;
      traffic_.burst =
          std::max(traffic_.burst, std::min(rows, count / length.count() / SlicesPerSecond(grain_.slo)));
      from = to;
    }
  }

  // Leaves out the whole seconds from `start` to `end`.
  void Skip(TimePoint start, TimePoint end) {
    if (SecondOf(end) <= SecondOf(start) + 1) return;
    AdvanceTo(SecondOf(start + 1s - 1us));
    second_ = std::max(second_, SecondOf(end));
  }

  // Records every second before `second`.
  void AdvanceTo(int64_t second) {
    for (; second_ < second; ++second_) recorder_.Add(second_, std::exchange(traffic_, {}), grain_, history_);
  }

  TrafficHistory Take() && {
    recorder_.Close(grain_, history_);
    return std::move(history_);
  }

 private:
  const Grain& grain_;
  int64_t second_;
  Traffic traffic_;  // Of `second_`.
  BurstGauge gauge_;
  MinuteRecorder recorder_;
  TrafficHistory history_;
};

}  // namespace

TrafficHistory HistoryOf(const Trace& trace, TimePoint start, const Grain& grain) {
  const TimePoint end = start + trace.duration();
  Recording recording(SecondOf(std::max<TimePoint>(start, end - (1min * TrafficHistory::kMinutesKept))),
                      grain);
  Spool<Burst>::Cursor bursts = trace.Bursts();
  while (const std::optional<Burst> burst = bursts.Next()) {
    const TimePoint from = start + burst->start;
    if (burst->is_gap) {
      recording.Skip(from, from + burst->length);
    } else {
      recording.Add(from, burst->length, grain.rows_per_request * static_cast<double>(burst->count));
    }
  }
  recording.AdvanceTo(SecondOf(end));

  return std::move(recording).Take();
}

}  // namespace spillway
