#include <iostream>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/trace_flags.h"
#include "controllers/service/history_object.h"
#include "lib/kube/clock.h"
#include "lib/report/table.h"
#include "lib/workload/trace/history.h"

namespace spillway {
namespace {

// The operator writes three times an hour, so a second conflict is already unlikely.
constexpr int kTries = 3;

struct Flags {
  kube::ClusterChoice cluster;
  std::string name;
  TraceFlags trace;
  std::optional<TimePoint> end;
  bool ends_now = false;
  bool replace = false;
  bool hourly = false;
};

Result<InferenceService> FetchService(kube::Client& client, const std::string& ns, const std::string& name) {
  const Result<Json> object = client.Get(kube::kInferenceServices.Path(ns, name));
  const Result<InferenceService> service = object.ok() ? ParseInferenceService(*object) : object.error();
  return service.ok() ? service : Fail("{} in namespace {}: {}", name, ns, service.error().message);
}

kube::Subject SubjectOf(const InferenceService& service) {
  return {.ns = service.ns, .name = service.name, .uid = service.uid};
}

std::string TimeOf(int64_t minute) { return kube::FormatTime(TimePoint(1min * minute)); }

// When the trace begins on the cluster's clock.
Result<TimePoint> StartOf(const Flags& flags, const Trace& trace, TimePoint now) {
  const TimePoint this_minute = std::chrono::floor<std::chrono::minutes>(now);
  const std::optional<TimePoint> end = flags.ends_now ? this_minute : flags.end;
  const std::optional<TimePoint> start = end ? *end - trace.duration() : trace.start();
  if (!start) {
    return Fail("{} has no dates, and surges are learnt by the clock; pass --end TIME or --ends-now",
                flags.trace.Name());
  }
  if (*start + trace.duration() <= now - (1min * TrafficHistory::kMinutesKept)) {
    return Fail(
        "{} ends at {}, and a history holds only the last fifteen days; move it with --end TIME or "
        "--ends-now",
        flags.trace.Name(), kube::FormatTime(*start + trace.duration()));
  }
  // The last bin may be the one that is still filling.
  if (*start + trace.duration() > now + std::max<Seconds>(trace.bin(), 1min)) {
    return Fail(
        "{} ends at {}, which is still to come; times with no zone are read as UTC, and --end TIME moves "
        "them",
        flags.trace.Name(), kube::FormatTime(*start + trace.duration()));
  }
  return *start;
}

// How many minutes an import has stored, and how many it has left as they were.
struct Merged {
  int64_t taken = 0;
  int64_t kept = 0;
};

// Silence gives way to an import: a new service is often idle while its clients still call the old one.
Merged Merge(const TrafficHistory& imported, bool replace, TimePoint now, TrafficHistory& history) {
  Merged merged;
  for (int64_t minute = MinuteOf(now) - TrafficHistory::kMinutesKept; minute < MinuteOf(now); ++minute) {
    const std::optional<Minute> traffic = imported.At(minute);
    if (!traffic) continue;
    const bool is_taken = replace || history.At(minute).value_or(Minute()).mean == 0;
    if (is_taken) history.Set(minute, *traffic);
    ++(is_taken ? merged.taken : merged.kept);
  }
  return merged;
}

Result<> Import(const Flags& flags, kube::Client& client, const InferenceService& service) {
  const Result<Trace> trace = flags.trace.Open(flags.trace.ForHistory());
  if (!trace.ok()) return trace.error();
  const TimePoint now = std::chrono::system_clock::now();
  const Result<TimePoint> start = StartOf(flags, *trace, now);
  if (!start.ok()) return start.error();
  const TrafficHistory imported = HistoryOf(*trace, *start, {.slo = service.slo});

  for (int tries = 1;; ++tries) {
    Result<StoredHistory> stored = ReadHistory(client, SubjectOf(service));
    if (!stored.ok()) return stored.error();
    const auto [taken, kept] = Merge(imported, flags.replace, now, stored->history);
    if (taken + kept == 0)
      return Fail("{} covers no whole minute of the last fifteen days", flags.trace.Name());
    const Result<std::string> written =
        WriteHistory(client, SubjectOf(service), stored->history, stored->version, HistoryWriter::kImport);
    if (!written.ok() && written.error().code == kube::kConflict && tries < kTries) continue;
    if (!written.ok()) return written.error();
    std::cout << std::format(
        "Read as {}. Imported {} minutes into {}, whose history now runs from {} to {}.\n", trace->reading(),
        ShowCount(static_cast<double>(taken)), service.name, TimeOf(stored->history.first()),
        TimeOf(stored->history.end()));
    if (kept > 0) {
      std::cout << std::format("Kept {} minutes that had traffic already; --replace overwrites them.\n",
                               ShowCount(static_cast<double>(kept)));
    }
    return {};
  }
}

Result<> Export(const Flags& flags, kube::Client& client, const InferenceService& service) {
  const Result<StoredHistory> stored = ReadHistory(client, SubjectOf(service));
  if (!stored.ok()) return stored.error();
  const auto& [history, version] = *stored;
  if (version.empty()) {
    return Fail("{} has no history yet; the operator stores one a minute or two after its gateways start",
                service.name);
  }
  if (flags.hourly) {
    std::cout << "time,requests,missed,node_dollars,calls_dollars\n";
    for (const auto& [number, misses, node_cost, calls_cost] : history.hours()) {
      std::cout << std::format("{},{:.0f},{:.0f},{:.6f},{:.6f}\n", TimeOf(60 * number), misses.requests,
                               misses.missed, node_cost, calls_cost);
    }
    return {};
  }
  std::cout << "time,requests\n";
  for (int64_t minute = history.first(); minute < history.end(); ++minute) {
    if (const std::optional<Minute> traffic = history.At(minute))
      std::cout << std::format("{},{:.0f}\n", TimeOf(minute), 60 * traffic->mean);
  }
  return {};
}

Result<> RunHistory(const Flags& flags, bool imports) {
  const Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*config);
  const Result<InferenceService> service = FetchService(client, config->ns, flags.name);
  if (!service.ok()) return service.error();
  return (imports ? Import : Export)(flags, client, *service);
}

}  // namespace

Run DefineHistory(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Seed or read the traffic that a service's forecast learns from")
      ->require_subcommand(1);
  CLI::App& in = *command.add_subcommand("import", "Add a trace to a service's history");
  CLI::App& out =
      *command.add_subcommand("export", "Print a service's history as a trace, in counts by the minute");
  command.footer(R"(Examples:
  spillway history import embed --trace last-two-weeks.csv
  spillway history import embed --prometheus http://localhost:9090 \
      --query 'sum(rate(http_requests_total[2m]))'
  spillway history export embed -n search > embed.csv)");
  for (CLI::App* each : {&in, &out}) {
    AddText(*each, "name", flags->name, "NAME", "An InferenceService")->required();
    AddClusterAndNamespaceFlags(*each, flags->cluster);
    each->footer(command.get_footer());
  }
  flags->trace.prometheus.range = 1min * TrafficHistory::kMinutesKept;
  flags->trace.AddTo(in);
  CLI::Option* end = AddTime(in, "--end", flags->end, "When the trace ends; default: its last date");
  in.add_flag("--ends-now", flags->ends_now, "Takes the trace to end at the start of this minute")
      ->excludes(end);
  in.add_flag("--replace", flags->replace, "Also overwrites minutes that have traffic already");
  out.add_flag("--hourly", flags->hourly, "Prints each hour's requests, misses and cost instead");
  return [flags, &in] { return RunHistory(*flags, in.parsed()); };
}

}  // namespace spillway
