#include "lib/workload/load.h"

#include <fstream>
#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/objective_flags.h"
#include "cli/server_flags.h"
#include "cli/trace_flags.h"
#include "lib/api/json.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/report/progress.h"
#include "lib/report/table.h"
#include "lib/text/text_file.h"
#include "lib/workload/load_tally.h"
#include "lib/workload/made_up_prompts.h"
#include "lib/workload/samples.h"

namespace spillway {
namespace {

struct LoadFlags {
  TraceFlags trace;
  ServerOptions server;
  Objective objective;
  uint64_t seed = 1;
  int max_connections = 1000;
  std::string log;
  bool log_answers = false;
  bool check = false;
  bool json = false;
};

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

// The samples in turn or, for a language model that is given none, made-up prompts of the trace's lengths.
Result<OpenLoop::Bodies> BodiesOf(const LoadFlags& flags, const Trace& trace,
                                  const ServerOptions::Address& address) {
  if (!flags.server.samples.empty()) {
    if (!flags.trace.lengths.empty())
      return Fail("--samples are sent as they are, so --lengths cannot go with them");
    Result<std::vector<std::string>> samples = ReadSamples(flags.server.samples);
    if (!samples.ok()) return samples.error();
    for (size_t i = 0; address.url.grpc && i < samples->size(); ++i) {
      Result<std::string> body = AsGrpcSample((*samples)[i], address.path, flags.server.model);
      if (!body.ok()) return Fail("{}: sample {}: {}", flags.server.samples, i + 1, body.error().message);
      (*samples)[i] = *std::move(body);
    }
    return {[bodies = *std::move(samples)](size_t sent) {
      return std::pair(sent % bodies.size(), bodies[sent % bodies.size()]);
    }};
  }
  if (flags.server.model.empty()) return Fail("give the model's name with --model");
  const Result<Lengths> lengths = flags.trace.OpenLengths(trace, flags.trace.Name());
  if (!lengths.ok()) return lengths.error();
  // The words differ from run to run, or a second run would find them in the cache.
  return {[jobs = lengths->Replay(flags.seed),
           prompts = MadeUpPrompts(flags.server.model, /*forces_length=*/true, std::random_device()())](
              size_t sent) mutable { return std::pair(sent, prompts.BodyOf(jobs.Next())); }};
}

Result<> Replay(const LoadFlags& flags, const Trace& trace, Target target, const OpenLoop::Bodies& bodies) {
  std::ofstream log;
  if (!flags.log.empty()) log.open(flags.log);
  if (!log) return Fail("cannot write {}", flags.log);

  net::EventLoop loop;
  LoadTally tally(flags.objective);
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
  const bool counts_tokens = flags.objective.CountsTokens();
  if (flags.server.url.empty() || (flags.server.samples.empty() && !counts_tokens) ||
      flags.objective.latency == 0s) {
    return Fail(
        "load needs --url, --samples and --objective, or --url, --first-token and --per-token, or else "
        "--check");
  }
  if (trace->requests() == 0)
    return Fail("{} has no requests at this --scale, --from and --duration", flags.trace.Name());
  ServerOptions server = flags.server;
  server.counts_tokens = counts_tokens;
  const Result<ServerOptions::Address> address = server.Resolve();
  if (!address.ok()) return address.error();
  const Result<OpenLoop::Bodies> bodies = BodiesOf(flags, *trace, *address);
  if (!bodies.ok()) return bodies.error();
  const Target target{.url = address->url,
                      .path = address->url.grpc ? std::string(protocols::kModelInfer) : address->path,
                      .headers = flags.server.headers,
                      .timeout = flags.server.timeout,
                      .objective = flags.objective};
  return Replay(flags, *trace, target, *bodies);
}

}  // namespace

Run DefineLoad(CLI::App& command) {
  const auto flags = std::make_shared<LoadFlags>();
  command.description("Replay a trace against a server, timing each request from when it was due");
  command.footer(R"(Examples:
  spillway load --check --trace traffic.csv
  spillway load --check --prometheus http://localhost:9090 --query 'sum(rate(http_requests_total[2m]))'
  spillway load --trace traffic.csv --url http://localhost:8080 --model embed \
      --samples samples.jsonl --objective 300ms
  spillway load --trace chats.csv --url http://localhost:8080 --model chat --first-token 2s --per-token 100ms)");
  flags->trace.AddTo(command);
  AddServerFlags(command, flags->server);
  AddObjectiveFlags(command, flags->objective, "The latency that counts as in time");
  flags->trace.AddLengthsTo(command);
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
