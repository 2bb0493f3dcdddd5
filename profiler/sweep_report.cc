#include "profiler/sweep_report.h"

#include <algorithm>
#include <set>

#include "lib/api/fields.h"
#include "lib/report/page.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

using profiler::Place;

Labels SettingsOf(const profiler::Setup& setup) {
  Labels settings = setup.parameters;
  for (const auto& [name, amount] : setup.resources) settings[name] = FormatQuantity(amount);
  settings["jobs"] = std::to_string(setup.concurrency);
  return settings;
}

std::vector<std::string> VariedSettings(const std::vector<profiler::GridPoint>& points) {
  std::set<std::string> varied;
  Labels first = SettingsOf(points.front().setup);
  for (const profiler::GridPoint& point : points) {
    for (const auto& [name, value] : SettingsOf(point.setup)) {
      if (first[name] != value) varied.insert(name);
    }
  }
  return {varied.begin(), varied.end()};
}

template <typename Show>
std::string IfKnown(std::optional<double> value, Show show) {
  return value ? show(*value) : "";
}

double RowsPerRequest(const profiler::Sweep& sweep) { return sweep.settings().sizes.front(); }

std::string Percent(double share) { return ShowCount(100 * share) + '%'; }
std::string Mebibytes(double bytes) { return ShowCount(bytes / (1 << 20)) + "Mi"; }

std::string Interval(const profiler::Tail& tail) {
  return ShowNumber(tail.low / 1ms) + (tail.high ? "-" + ShowNumber(*tail.high / 1ms) : "+");
}

void SetIfKnown(Json& object, const char* key, std::optional<double> value) {
  if (value) object[key] = *value;
}

Json ReadingToJson(const profiler::Reading& reading) {
  Json json = {
      {"calls", reading.calls}, {"p50Seconds", reading.p50.count()}, {"meanSeconds", reading.mean.count()}};
  if (reading.tail) {
    json["p99Seconds"] = reading.tail->p99.count();
    json["p99LowSeconds"] = reading.tail->low.count();
    if (reading.tail->high) json["p99HighSeconds"] = reading.tail->high->count();
  }
  if (reading.startup) json["startupSeconds"] = reading.startup->count();
  SetIfKnown(json, "cpuUtilisation", reading.usage.cpu);
  SetIfKnown(json, "gpuUtilisation", reading.usage.gpu);
  SetIfKnown(json, "peakMemoryBytes", reading.usage.peak_memory_bytes);
  SetIfKnown(json, "peakGpuMemoryBytes", reading.usage.peak_gpu_memory_bytes);
  SetIfKnown(json, "watts", reading.usage.watts);
  return json;
}

}  // namespace

SweepReport::SweepReport(const profiler::Sweep& sweep, Context context)
    : sweep_(sweep),
      context_(std::move(context)),
      winner_(sweep.Winner()),
      varied_(VariedSettings(sweep.points())) {
  const std::optional<Place> baseline = sweep.Baseline();
  for (const Place place : sweep.Places()) {
    Row& row = rows_.emplace_back(Row{.place = place,
                                      .point = &sweep.points()[place.point],
                                      .trial = &sweep.At(place),
                                      .verdict = Verdict(place)});
    if (!sweep.Works(place)) continue;
    row.reading = &sweep.Latest(place);
    row.requests_per_second =
        row.trial->size / RowsPerRequest(sweep) * row.point->setup.concurrency / row.reading->mean.count();
    row.cost = 1e6 * RowsPerRequest(sweep) * sweep.Cost(place);
    if (baseline && row.cost > 0) row.vs_baseline = sweep.Cost(*baseline) / sweep.Cost(place);
    if (winner_ && row.cost > 0) row.vs_best = sweep.Cost(*winner_) / sweep.Cost(place);
    if (row.reading->usage.watts) row.joules = *row.reading->usage.watts / row.requests_per_second;
  }
  MarkFrontier();
}

std::string SweepReport::Verdict(Place place) const {
  const profiler::Trial& trial = sweep_.At(place);
  if (trial.failure) return trial.failure->reason;
  if (!sweep_.Works(place)) return "skipped";
  if (place == winner_) return "best";
  if (trial.stability != profiler::Stability::kStable) return "unstable";
  if (sweep_.IsTooSlow(place)) return "too slow";
  if (!sweep_.IsGoodEnough(place)) return "low quality";
  return trial.testing ? "tested" : "pruned";
}

// Marks the rows on the Pareto frontier: those that no other row beats in cost, latency and quality at once.
void SweepReport::MarkFrontier() {
  const auto counts = [](const Row& row) {
    return row.reading != nullptr && row.trial->stability == profiler::Stability::kStable;
  };
  for (Row& row : rows_) {
    row.on_frontier = counts(row) && std::ranges::none_of(rows_, [&](const Row& other) {
                        return counts(other) && other.cost < row.cost &&
                               other.reading->p50 <= row.reading->p50 &&
                               other.point->quality >= row.point->quality;
                      });
  }
}

std::string SweepReport::Name(const Row& row) const {
  Labels settings = SettingsOf(row.point->setup);
  std::string name;
  for (const std::string& setting : varied_) name += std::format("{}={} ", setting, settings[setting]);
  return std::format("{}batch {}", name, row.trial->size);
}

Table SweepReport::ToTable() const {
  std::vector<std::string> headings = varied_;
  headings.insert(headings.end(), {"batch", "result", "req/s", "bytes/s", "p50 ms", "p99 ms", "95% CI", "CPU",
                                   "GPU", "peak mem", "GPU mem", "watts", "J/req", "quality", "$/million",
                                   "vs baseline", "vs best"});
  Table table(headings);
  for (const Row& row : rows_) {
    Labels settings = SettingsOf(row.point->setup);
    std::vector<std::string> cells(varied_.size());
    std::ranges::transform(varied_, cells.begin(), [&](const std::string& name) { return settings[name]; });
    cells.insert(cells.end(), {std::to_string(row.trial->size), row.verdict + (row.on_frontier ? " *" : "")});
    if (row.reading != nullptr) {
      const std::optional<profiler::Tail>& tail = row.reading->tail;
      const profiler::Usage& usage = row.reading->usage;
      cells.insert(
          cells.end(),
          {ShowNumber(row.requests_per_second),
           ShowCount(row.requests_per_second * RowsPerRequest(sweep_) * row.reading->input_bytes_per_row),
           ShowNumber(row.reading->p50 / 1ms), tail ? ShowNumber(tail->p99 / 1ms) : "",
           tail ? Interval(*tail) : "", IfKnown(usage.cpu, Percent), IfKnown(usage.gpu, Percent),
           IfKnown(usage.peak_memory_bytes, Mebibytes), IfKnown(usage.peak_gpu_memory_bytes, Mebibytes),
           IfKnown(usage.watts, ShowNumber), IfKnown(row.joules, ShowNumber),
           IfKnown(row.point->quality, [](double quality) { return std::format("{:g}", quality); }),
           context_.has_prices ? ShowNumber(row.cost) : "", IfKnown(row.vs_baseline, Percent),
           IfKnown(row.vs_best, Percent)});
    }
    table.Add(std::move(cells));
  }
  return table;
}

std::string SweepReport::Summary() const {
  const Seconds objective = sweep_.settings().objective;
  const std::string within = objective.count() < kUnlimited ? " within " + FormatDuration(objective) : "";
  const auto best = std::ranges::find(rows_, winner_, &Row::place);
  if (best == rows_.end()) return std::format("Nothing was stable and good enough{}.", within);
  std::string summary =
      std::format("Cheapest{}: {} at batch {}, {} requests/s", within, best->point->setup.Name(),
                  best->trial->size, ShowNumber(best->requests_per_second));
  if (context_.has_prices) summary += std::format(" for {} a million", ShowDollars(best->cost));
  return summary + '.';
}

std::vector<std::string> SweepReport::Notes() const {
  std::vector<std::string> notes;
  for (const Row& row : rows_) {
    const profiler::Trial& trial = *row.trial;
    if (trial.failure)
      notes.push_back(std::format("{}: {}: {}.", Name(row), trial.failure->reason, trial.failure->detail));
    if (row.verdict == "unstable") {
      notes.push_back(Name(row) +
                      ": three measurements disagreed, so it is not planned on. Is the machine busy?");
    }
  }
  notes.push_back(
      std::format("A star marks the frontier: nothing else is cheaper, as fast and as good. The comparisons "
                  "are of requests per {}.",
                  context_.has_prices ? "dollar" : "unit of capacity"));
  if (std::ranges::any_of(rows_,
                          [](const Row& row) { return row.reading != nullptr && !row.reading->tail; })) {
    notes.emplace_back("Rows without a p99 had only the short ranging pass, and are rougher.");
  }
  if (sweep_.settings().scores) notes.push_back(std::format("Quality is {}.", context_.quality));
  if (std::ranges::any_of(
          rows_, [&](const Row& row) { return row.verdict == "low quality" && row.vs_best > 1.0; })) {
    notes.emplace_back("A setup of lower quality would be cheaper; allow it with --min-quality.");
  }
  return notes;
}

std::string SweepReport::Text() const {
  return std::format("{}\n{}\n\n{}\n", ToTable().Text(), Join(Notes(), "\n"), Summary());
}

std::string SweepReport::Markdown() const {
  std::string text = std::format("# {}\n\n{}\n\n{}\n", EscapeMarkdown(context_.title),
                                 EscapeMarkdown(Summary()), ToTable().Markdown());
  for (const std::string& note : Notes()) text += "- " + EscapeMarkdown(note) + '\n';
  return text;
}

std::string SweepReport::Html() const {
  using report::Scale;
  const std::string unit =
      context_.has_prices ? "dollars per million requests" : "core-seconds per million requests";
  report::Chart scatter{.title = "Cost against latency",
                        .x = {"median time of a batch, ms", Scale::kLog},
                        .y = {unit, Scale::kLog},
                        .curves = {{"frontier", report::Style::kDots, {}},
                                   {"best", report::Style::kDots, {}},
                                   {"others", report::Style::kDots, {}}}};
  report::BarChart speed{.title = "Requests per second"};
  report::BarChart energy{.title = "Joules per request"};
  std::map<size_t, const Row*> cheapest;
  for (const Row& row : rows_) {
    if (row.reading == nullptr) continue;
    const size_t curve = row.on_frontier ? 0 : 2;
    scatter.curves[row.place == winner_ ? 1 : curve].dots.push_back(
        {row.reading->p50 / 1ms, row.cost, Name(row) + ": " + row.verdict});
    // With one setup, the bars compare its sizes.
    const size_t group = varied_.empty() ? row.place.trial : row.place.point;
    if (!sweep_.IsTooSlow(row.place) && (!cheapest.contains(group) || row.cost < cheapest[group]->cost))
      cheapest[group] = &row;
  }
  for (const auto& [group, row] : cheapest) {
    speed.bars.push_back({Name(*row),
                          {row->requests_per_second},
                          std::format("{} ({})", ShowNumber(row->requests_per_second), row->verdict)});
    if (row->joules) energy.bars.push_back({Name(*row), {*row->joules}, ShowNumber(*row->joules)});
  }

  report::Page page(context_.title);
  page.AddParagraph(Summary());
  page.Add(scatter);
  if (!speed.bars.empty()) page.Add(speed);
  if (!energy.bars.empty()) page.Add(energy);
  page.Add(ToTable());
  for (const std::string& note : Notes()) page.AddParagraph(note);
  return page.Html();
}

Json SweepReport::ToJson() const {
  Json report = {{"best", nullptr}, {"rows", Json::array()}};
  for (const Row& row : rows_) {
    const profiler::Setup& setup = row.point->setup;
    Json json = row.reading != nullptr ? ReadingToJson(*row.reading) : Json::object();
    json.update({{"parameters", setup.parameters},
                 {"concurrency", setup.concurrency},
                 {"batchSize", row.trial->size},
                 {"result", row.verdict},
                 {"frontier", row.on_frontier}});
    if (!setup.resources.empty()) json["resources"] = spillway::ToJson(setup.resources);
    if (!setup.endpoint.empty()) json["endpoint"] = setup.endpoint;
    if (row.trial->failure) json["detail"] = row.trial->failure->detail;
    if (row.reading != nullptr) {
      json["requestsPerSecond"] = row.requests_per_second;
      json["inputBytesPerSecond"] =
          row.requests_per_second * RowsPerRequest(sweep_) * row.reading->input_bytes_per_row;
      if (context_.has_prices) json["costPerMillion"] = row.cost;
    }
    SetIfKnown(json, "quality", row.point->quality);
    SetIfKnown(json, "joulesPerRequest", row.joules);
    SetIfKnown(json, "vsBaseline", row.vs_baseline);
    SetIfKnown(json, "vsBest", row.vs_best);
    if (row.place == winner_) report["best"] = json;
    report["rows"].push_back(std::move(json));
  }
  return report;
}

}  // namespace spillway
