#include "lib/workload/trace/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/report/table.h"
#include "lib/workload/trace/gaps.h"
#include "lib/workload/trace/prometheus/answer.h"
#include "lib/workload/trace/prometheus/query.h"
#include "lib/workload/trace/table/request_table.h"

namespace spillway {
namespace {

constexpr double kMaxRequests = 1e11;
constexpr int64_t kDrawnAtOnce = 12;

Result<> Validate(const TraceOptions& options) {
  if (!std::isfinite(options.scale) || options.scale <= 0) return Fail("--scale must be above 0");
  if (options.from < 0s) return Fail("--from must not be negative");
  if (options.duration < 1ms) return Fail("--duration must be at least 1ms");
  if (options.bin && (*options.bin < 1ms || *options.bin > 744h))
    return Fail("--bin must be from 1ms to 744h");
  return {};
}

Result<Series> ReadFile(const std::filesystem::path& path, const TraceOptions& options) {
  Result<TraceFile> file = trace_table::OpenTraceFile(path, options);
  if (!file.ok()) return file.error();
  if (!file->table) return ReadPrometheusAnswer(file->prometheus_answer, {path.string()}, options);
  Result<trace_table::RequestTable> table = trace_table::RequestTable::Of(*std::move(file), options);
  return table.ok() ? table->ReadSeries() : table.error();
}

}  // namespace

// Cuts bins to a window, settles the gaps between them, and turns their counts into whole requests.
class Trace::Builder {
 public:
  Builder(Micros from, Micros to, double scale, std::optional<Gaps> gaps = {})
      : from_(from), to_(to), scale_(scale), gaps_(gaps) {}

  // Bins must come in order and not overlap.
  void AddBin(Micros start, Micros length, double count) {
    const Micros begin = std::max(start, from_);
    const Micros end = std::min(start + length, to_);
    if (length == 0s ? (start < from_ || start >= to_) : end <= begin) return;
    // Rounding the running total, not each bin, keeps the requests of a quiet trace that is scaled down.
    const double scaled = count * scale_ * (length == 0s ? 1 : Seconds(end - begin) / Seconds(length));
    total_ += scaled;
    if (too_many()) return;
    const int64_t whole = std::llround(total_) - requests_;
    if (whole > 0) bursts_.Add({.start = begin - from_ - skipped_, .length = end - begin, .count = whole});
    requests_ += whole;
  }

  // Errors name `origin`.
  Result<> AddAll(const Bins& bins, const Origin& origin) {
    const std::vector<Gap> long_gaps = FindLongGaps(bins);
    for (const Gap& gap : long_gaps) {
      if (gaps_ || Clipped(gap).end - Clipped(gap).start <= kLongGap) continue;
      return origin.Fault(
          gap.line, std::format("a gap of {} begins {} into the trace, and may be lost data; pass --gaps "
                                "silence if no requests came, or --gaps skip to cut it out",
                                ShowDuration(gap.end - gap.start), ShowDuration(gap.start - bins.first)));
    }
    auto next_long = long_gaps.begin();
    Micros covered = bins.first;
    const auto add_gap_until = [&](Micros time) {
      const bool is_long = next_long != long_gaps.end() && next_long->end == time;
      if (is_long) ++next_long;
      // Bins may be a little uneven, so less than half a bin is no gap. A log has only long ones.
      if (is_long || (bins.width > 0s && time - covered > bins.width / 2))
        AddGap(Clipped({covered, time}), is_long);
    };
    Spool<Bin>::Cursor cursor(bins.counts);
    while (const std::optional<Bin> bin = cursor.Next()) {
      add_gap_until(bin->start);
      AddBin(bin->start, bin->length, bin->count);
      covered = bin->end();
    }
    add_gap_until(bins.end);
    if (too_many()) return origin.Fault("comes to over 100 billion requests; lower --scale or --duration");
    if (skipped_ == to_ - from_) return origin.Fault("has only a gap within this --from and --duration");
    return {};
  }

  // `reading` has the parts of Trace::reading, but for what became of the gaps.
  Trace Build(std::vector<std::string> reading) && {
    if (skipped_ > 0s) reading.push_back(std::format("with gaps of {} cut out", ShowDuration(skipped_)));
    if (missing_ > 0s) {
      reading.push_back(std::format("with gaps of {} {}", ShowDuration(missing_),
                                    gaps_ == Gaps::kUnknown ? "left unknown" : "as silence"));
    }
    bursts_.Seal();
    Trace trace;
    trace.bursts_ = std::make_shared<const Spool<Burst>>(std::move(bursts_));
    trace.duration_ = to_ - from_ - skipped_;
    trace.requests_ = requests_;
    trace.reading_ = Join(reading, ", ");
    return trace;
  }

 private:
  [[nodiscard]] bool too_many() const { return std::isnan(total_) || total_ > kMaxRequests; }
  [[nodiscard]] Gap Clipped(const Gap& gap) const {
    return {std::max(gap.start, from_), std::min(gap.end, to_)};
  }

  void AddGap(const Gap& gap, bool is_long) {
    const Micros length = gap.end - gap.start;
    if (length <= 0s) return;
    if (is_long && gaps_ == Gaps::kSkip) {
      skipped_ += length;
      return;
    }
    missing_ += length;
    if (gaps_ != Gaps::kSilence)
      bursts_.Add({.start = gap.start - from_ - skipped_, .length = length, .is_gap = true});
  }

  Micros from_;
  Micros to_;
  double scale_;
  std::optional<Gaps> gaps_;
  Micros skipped_{};  // The gaps so far that were cut out.
  Micros missing_{};  // And those that stay.
  double total_ = 0;
  int64_t requests_ = 0;
  Spool<Burst> bursts_;
};

Result<Trace> Trace::Open(const std::filesystem::path& path, const TraceOptions& options) {
  if (const Result<> valid = Validate(options); !valid.ok()) return valid.error();
  return FromSeries(ReadFile(path, options), options);
}

Result<Trace> Trace::Fetch(const PrometheusQuery& query, const TraceOptions& options) {
  if (const Result<> valid = Validate(options); !valid.ok()) return valid.error();
  TraceOptions with_step = options;
  with_step.bin = query.step;
  return FromSeries(FetchSeries(query, options), with_step);
}

Result<Trace> Trace::FromSeries(Result<Series> series, const TraceOptions& options) {
  const Result<Bins> bins = series.ok() ? ToBins(*series, options) : series.error();
  if (!bins.ok()) return bins.error();
  const Seconds length = bins->end - bins->first;
  if (options.from >= length) {
    return series->origin.Fault(std::format("lasts {}, so nothing is left from {}", FormatDuration(length),
                                            FormatDuration(options.from)));
  }
  Builder builder(bins->first + std::chrono::round<Micros>(options.from),
                  bins->first + std::chrono::round<Micros>(std::min(length, options.from + options.duration)),
                  options.scale, options.gaps);
  if (const Result<> added = builder.AddAll(*bins, series->origin); !added.ok()) return added.error();
  series->remarks.insert(series->remarks.begin(), bins->reading);
  Trace trace = std::move(builder).Build(series->remarks);
  if (bins->first > kEarliestDate) trace.start_ = TimePoint(bins->first + options.from);
  trace.bin_ = bins->width;
  return trace;
}

Trace Trace::FromCounts(const std::vector<double>& counts, Seconds bin) {
  const auto width = std::chrono::round<Micros>(bin);
  Builder builder(0s, width * std::ssize(counts), 1);
  for (int64_t i = 0; i < std::ssize(counts); ++i) builder.AddBin(width * i, width, counts[i]);
  return std::move(builder).Build({"counts in bins of " + FormatDuration(bin)});
}

Arrivals::Arrivals(std::shared_ptr<const Spool<Burst>> bursts, uint64_t seed)
    : bursts_(std::move(bursts)), cursor_(*bursts_), random_(seed) {}

// Halves a burst, by a coin toss for each request, until its first part is small enough to draw and sort. The
// result is exactly uniform. The method needs neither memory for the whole burst nor floating-point functions
// that differ between platforms.
bool Arrivals::Refill() {
  while (ready_.empty()) {
    if (pending_.empty()) {
      const std::optional<Burst> next = cursor_.Next();
      if (!next) return false;
      pending_.push_back(*next);
    }
    Burst& burst = pending_.back();
    if (burst.count > kDrawnAtOnce && burst.length > 1us) {
      const Burst early{.start = burst.start, .length = burst.length / 2, .count = CountHeads(burst.count)};
      burst = {early.start + early.length, burst.length - early.length, burst.count - early.count};
      pending_.push_back(early);
      continue;
    }
    const auto choices = static_cast<uint64_t>(burst.length.count());
    for (; burst.count > 0 && std::ssize(ready_) < kDrawnAtOnce; --burst.count) {
      ready_.push_back(burst.start + Micros(choices > 1 ? random_() % choices : 0));
    }
    if (burst.count == 0) pending_.pop_back();
  }
  std::ranges::sort(ready_, std::greater());
  return true;
}

int64_t Arrivals::CountHeads(int64_t tosses) {
  int64_t heads = 0;
  for (; tosses > 0; tosses -= 64) heads += std::popcount(random_() >> std::max<int64_t>(0, 64 - tosses));
  return heads;
}

}  // namespace spillway
