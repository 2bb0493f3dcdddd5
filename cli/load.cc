#include "lib/workload/load.h"

#include <fstream>
#include <iostream>
#include <map>

#include "cli/commands.h"
#include "cli/flags.h"
#include "lib/workload/server.h"
#include "cli/trace_flags.h"
#include "lib/api/histogram.h"
#include "lib/api/json.h"
#include "lib/api/names.h"
#include "lib/report/progress.h"
#include "lib/report/table.h"
#include "lib/text/text_file.h"
#include "lib/workload/samples.h"

namespace spillway {
namespace {

struct LoadFlags {
  TraceFlags trace;
  ServerFlags server;
  std::optional<Seconds> objective;
  uint64_t seed = 1;
  int max_connections = 1000;
  std::string log;
  bool log_answers = false;
  bool check = false;
  bool json = false;
};

// Failures count as late, and are left out of the percentiles.
class Tally {
 public:
  explicit Tally(Seconds objective) : objective_(objective) {}

  void Add(const Exchange& exchange) {
    ++requests_;
    if (!exchange.response.ok()) return AddFailure(exchange.response.error().message, "");
    const net::Response& response = *exchange.response;
    if (response.status / 100 != 2)
      return AddFailure(std::format("status {}", response.status), response.body);
    latencies_.Add(exchange.latency);
    if (exchange.latency <= objective_) ++in_time_;
    if (response.headers.Get(kTierHeader) == "serverless") ++spilled_;
  }

  [[nodiscard]] bool NothingSucceeded() const { return requests_ > 0 && failed() == requests_; }
  [[nodiscard]] std::string FirstFailure() const {
    return failures_.empty() ? "" : failures_.begin()->second.example;
  }

  [[nodiscard]] std::string Line() const {
    return std::format("{} done, {} in time, {} failed", ShowCount(static_cast<double>(requests_)),
                       ShowShare(Share(in_time_)), failed());
  }

  [[nodiscard]] Json ToJson(Seconds lag) const {
    const auto percentile = [&](double p) {
      return latencies_.count() > 0 ? Json(latencies_.Percentile(p).count()) : Json();
    };
    return {{"requests", requests_},         {"inTime", Share(in_time_)},
            {"spilled", Share(spilled_)},    {"failed", failed()},
            {"p50Seconds", percentile(50)},  {"p99Seconds", percentile(99)},
            {"worstLagSeconds", lag.count()}};
  }

  [[nodiscard]] Table ToTable(Seconds lag) const {
    Table table;
    table.Add({"Requests", ShowCount(static_cast<double>(requests_))});
    table.Add(
        {"In time", std::format("{} within {}", ShowShare(Share(in_time_)), FormatDuration(objective_))});
    table.Add({"Spilled", ShowShare(Share(spilled_))});
    if (latencies_.count() > 0) {
      table.Add({"Latency", std::format("p50 {}, p99 {}", ShowDuration(latencies_.Percentile(50)),
                                        ShowDuration(latencies_.Percentile(99)))});
    }
    table.Add({"Failed", ShowCount(static_cast<double>(failed()))});
    for (const auto& [cause, failures] : failures_)
      table.Add({"", std::format("{} x {}", failures.count, failures.example)});
    if (lag > objective_ / 10)
      table.Add({"Sent late", std::format("by up to {}, which the latency includes", ShowDuration(lag))});
    return table;
  }

 private:
  struct Failures {
    int64_t count = 0;
    std::string example;
  };

  void AddFailure(const std::string& cause, std::string_view body) {
    constexpr size_t kMaxCauses = 10;
    const bool listed = failures_.size() < kMaxCauses || failures_.contains(cause);
    Failures& failures = failures_[listed ? cause : "~"];
    if (failures.count++ > 0) return;
    failures.example = listed ? cause : "other causes";
    if (listed && !body.empty()) failures.example += ", " + Quoted(Trim(body));
  }

  [[nodiscard]] int64_t failed() const { return requests_ - latencies_.count(); }
  [[nodiscard]] double Share(int64_t count) const {
    return static_cast<double>(count) / static_cast<double>(std::max<int64_t>(1, requests_));
  }

  Seconds objective_;
  int64_t requests_ = 0;
  int64_t in_time_ = 0;
  int64_t spilled_ = 0;
  Histogram latencies_;
  std::map<std::string, Failures> failures_;
};

std::string LogLine(const Exchange& exchange, bool with_answer) {
  Json line = {{"due", exchange.due.count()},
               {"latency", exchange.latency.count()},
               {"sample", exchange.sample},
               {"status", 0},
               {"variant", ""},
               {"tier", ""}};
  if (!exchange.response.ok()) {
    line["error"] = exchange.response.error().message;
    return Dump(line);
  }
  const net::Response& response = *exchange.response;
  line["status"] = response.status;
  line["variant"] = response.headers.Get(kVariantHeader);
  line["tier"] = response.headers.Get(kTierHeader);
  std::string text = Dump(line);
  if (with_answer) text.insert(text.size() - 1, ",\"answer\":" + AsJsonLine(response.body));
  return text;
}

void PrintCheck(const Trace& trace, bool json) {
  if (json) {
    std::cout << Json{{"requests", trace.requests()}, {"seconds", trace.duration().count()}} << '\n';
    return;
  }
  const auto requests = static_cast<double>(trace.requests());
  Table table;
  table.Add({"Read as", trace.reading()});
  table.Add({"Length", ShowDuration(trace.duration())});
  table.Add({"Requests", ShowCount(requests)});
  table.Add({"Mean rate", ShowNumber(requests / trace.duration().count()) + "/s"});
  std::cout << table.Text();
}

Result<> Replay(const LoadFlags& flags, Seconds objective, const Trace& trace, Target target,
                const std::vector<std::string>& bodies) {
  std::ofstream log;
  if (!flags.log.empty()) log.open(flags.log);
  if (!log) return Fail("cannot write {}", flags.log);

  net::EventLoop loop;
  Tally tally(objective);
  std::optional<ProgressBar> progress(std::in_place);
  const OpenLoop load(loop, std::move(target), bodies, trace.Replay(flags.seed), flags.max_connections,
                      [&](const Exchange& exchange) {
                        tally.Add(exchange);
                        if (log.is_open()) log << LogLine(exchange, flags.log_answers) << '\n' << std::flush;
                        progress->Show(exchange.due / trace.duration(), tally.Line());
                      });
  bool interrupted = false;
  loop.OnTermination([&] {
    interrupted = true;
    loop.Stop();
  });
  loop.Run();
  progress.reset();

  std::cout << (flags.json ? Dump(tally.ToJson(load.worst_lag())) + '\n'
                           : tally.ToTable(load.worst_lag()).Text())
            << std::flush;
  if (!log) return Fail("could not write all of {}", flags.log);
  if (interrupted)
    return Fail("interrupted after {} of {}", ShowDuration(load.elapsed()), ShowDuration(trace.duration()));
  if (tally.NothingSucceeded()) return Fail("every request failed: {}", tally.FirstFailure());
  return {};
}

Result<> Load(const LoadFlags& flags) {
  const Result<Trace> trace = flags.trace.Open();
  if (!trace.ok()) return trace.error();
  if (flags.check) {
    PrintCheck(*trace, flags.json);
    return {};
  }
  if (flags.server.url.empty() || flags.server.samples.empty() || !flags.objective) {
    return Fail("load needs --url, --samples and --objective, or else --check");
  }
  if (trace->requests() == 0)
    return Fail("{} has no requests at this --scale, --from and --duration", flags.trace.path);
  const Result<ServerFlags::Address> address = flags.server.Resolve();
  if (!address.ok()) return address.error();
  const Result<std::vector<std::string>> bodies = ReadSamples(flags.server.samples);
  if (!bodies.ok()) return bodies.error();
  const Target target{.url = address->url,
                      .path = address->path,
                      .headers = flags.server.headers,
                      .timeout = flags.server.timeout};
  return Replay(flags, *flags.objective, *trace, target, *bodies);
}

}  // namespace

Run DefineLoad(CLI::App& command) {
  const auto flags = std::make_shared<LoadFlags>();
  command.description("Replay a trace against a server, timing each request from when it was due");
  command.footer(R"(Examples:
  spillway load --check --trace traffic.csv
  spillway load --trace traffic.csv --url http://localhost:8080 --model embed \
      --samples samples.jsonl --objective 300ms)");
  flags->trace.AddTo(command);
  flags->server.AddTo(command);
  AddDuration(command, "--objective", flags->objective, "The latency that counts as in time");
  command.add_option("--seed", flags->seed, "Fixes where requests fall inside their bins")
      ->capture_default_str();
  command
      .add_option("--max-connections", flags->max_connections,
                  "Further requests wait, with their clocks running")
      ->check(Between(1, 60'000))
      ->capture_default_str();
  CLI::Option* log =
      command.add_option("--log", flags->log, "Writes a line of JSON for each request")->type_name("FILE");
  command.add_flag("--log-answers", flags->log_answers, "Puts the answers in the log too")->needs(log);
  command.add_flag("--check", flags->check, "Only says how the trace is read");
  AddFormat(command, flags->json);
  return [flags] { return Load(*flags); };
}

}  // namespace spillway
