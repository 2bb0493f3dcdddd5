#include "lib/workload/trace/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/text/csv.h"
#include "lib/workload/trace/series.h"

namespace spillway {
namespace {

constexpr double kMaxRequests = 1e11;
constexpr int64_t kDrawnAtOnce = 12;
// Times below this, which is in 1990, count from some event and not from the Unix epoch.
constexpr std::chrono::years kEarliestDate{20};

Result<> Validate(const TraceOptions& options) {
  if (!std::isfinite(options.scale) || options.scale <= 0) return Fail("--scale must be above 0");
  if (options.from < 0s) return Fail("--from must not be negative");
  if (options.duration < 1ms) return Fail("--duration must be at least 1ms");
  if (options.bin && (*options.bin < 1ms || *options.bin > 744h))
    return Fail("--bin must be from 1ms to 744h");
  return {};
}

std::string Describe(const Series& series) {
  switch (series.kind) {
    case TraceKind::kLog:
      return "one request a row";
    case TraceKind::kCounts:
      return "counts";
    case TraceKind::kRates:
      return "requests per " + (series.rate_period == 1s ? "second" : FormatDuration(series.rate_period));
    case TraceKind::kCounter:
      break;
  }
  return "a running total";
}

}  // namespace

// Cuts bins to a window and turns their counts into whole requests.
class Trace::Builder {
 public:
  Builder(Micros from, Micros to, double scale) : from_(from), to_(to), scale_(scale) {}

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
    if (whole > 0) bursts_.Add({.start = begin - from_, .length = end - begin, .count = whole});
    requests_ += whole;
  }

  void AddGap(Micros start, Micros end) {
    start = std::max(start, from_);
    end = std::min(end, to_);
    if (start < end) bursts_.Add({.start = start - from_, .length = end - start, .is_gap = true});
  }

  void AddAll(const Bins& bins) {
    // A log has no instants for the requests that scaling adds, so it is counted by the second.
    const bool by_second = bins.width == 0s && scale_ != 1;
    const Micros width = by_second ? 1s : bins.width;
    const auto start_of = [&](const Point& point) -> Micros {
      const Micros offset = point.time - bins.first;
      return by_second ? std::chrono::floor<std::chrono::seconds>(offset) : offset;
    };
    Spool<Point>::Cursor cursor(bins.counts);
    for (std::optional<Point> point = cursor.Next(); point;) {
      const Micros start = start_of(*point);
      double count = 0;
      for (; point && start_of(*point) == start; point = cursor.Next()) count += point->value;
      AddBin(start, point ? std::min(width, start_of(*point) - start) : width, count);
      // Bins may be a little uneven, so less than half a bin is no gap.
      if (point && bins.width > 0s && start_of(*point) - start > width * 3 / 2)
        AddGap(start + width, start_of(*point));
    }
  }

  [[nodiscard]] bool too_many() const { return std::isnan(total_) || total_ > kMaxRequests; }

  Trace Build(std::string reading) && {
    bursts_.Seal();
    Trace trace;
    trace.bursts_ = std::make_shared<const Spool<Burst>>(std::move(bursts_));
    trace.duration_ = to_ - from_;
    trace.requests_ = requests_;
    trace.reading_ = std::move(reading);
    return trace;
  }

 private:
  Micros from_;
  Micros to_;
  double scale_;
  double total_ = 0;
  int64_t requests_ = 0;
  Spool<Burst> bursts_;
};

Result<Trace> Trace::Open(const std::filesystem::path& path, const TraceOptions& options) {
  if (const Result<> valid = Validate(options); !valid.ok()) return valid.error();
  Result<TextFile> text = TextFile::Open(path, {.line_mebibytes = kMaxAnswerMebibytes});
  if (!text.ok()) return text.error();

  const auto build = [&](Result<Series> series, const TextFile& file) -> Result<Trace> {
    if (!series.ok()) return series.error();
    std::string reading = Describe(*series);
    const Result<Bins> bins = ToBins(*std::move(series), file, options);
    if (!bins.ok()) return bins.error();
    if (bins->width > 0s) reading += " in bins of " + FormatDuration(bins->width);

    const Seconds length = bins->end - bins->first;
    if (options.from >= length) {
      return file.Fault(std::format("lasts {}, so nothing is left from {}", FormatDuration(length),
                                    FormatDuration(options.from)));
    }
    Builder builder(std::chrono::round<Micros>(options.from),
                    std::chrono::round<Micros>(std::min(length, options.from + options.duration)),
                    options.scale);
    builder.AddAll(*bins);
    if (builder.too_many())
      return file.Fault("comes to over 100 billion requests; lower --scale or --duration");
    Trace trace = std::move(builder).Build(std::move(reading));
    if (bins->first > kEarliestDate) trace.start_ = TimePoint(bins->first + options.from);
    trace.bin_ = bins->width;
    return trace;
  };

  if (IsJson(*text)) return build(ReadPrometheusAnswer(*text, options), *text);
  const auto is_known = [&](std::string_view name) {
    return trace_table::IsTimeName(name) || (!name.empty() && name == options.time_column);
  };
  Result<CsvFile> table = CsvFile::Open(*std::move(text), is_known, options.decimal_mark);
  if (!table.ok()) return table.error();
  return build(trace_table::Read(*table, options), table->file());
}

Trace Trace::FromCounts(const std::vector<double>& counts, Seconds bin) {
  const auto width = std::chrono::round<Micros>(bin);
  Builder builder(0s, width * std::ssize(counts), 1);
  for (int64_t i = 0; i < std::ssize(counts); ++i) builder.AddBin(width * i, width, counts[i]);
  return std::move(builder).Build("counts in bins of " + FormatDuration(bin));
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
