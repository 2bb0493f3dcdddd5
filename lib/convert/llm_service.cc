// Converts KServe's LLMInferenceService, where it runs on one node.

#include "lib/api/json_edits.h"
#include "lib/convert/pods.h"
#include "lib/convert/servers.h"
#include "lib/convert/storage.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

constexpr const char* kServer = "main";
constexpr int kPort = 8000;

// KServe takes the server's command from a preset of its own, which depends on its version and needs its
// certificates. So unless the object has a command, the server gets a plain one.
void AddCommand(Json& server, const std::string& model, Original& original) {
  if (server.contains("command")) return;
  server["command"] = {"vllm", "serve",  kModelFolder,         "--served-model-name",
                       model,  "--port", std::to_string(kPort)};
  for (const auto& [key, flag] :
       {std::pair("tensor", "--tensor-parallel-size"), {"pipeline", "--pipeline-parallel-size"}}) {
    const Json size = original.Take(std::format("/spec/parallelism/{}", key));
    if (size.is_number_integer()) server["args"].insert(server["args"].end(), {flag, Dump(size)});
  }
  const std::string more = TextAt(Named(At(server, "/env"), "VLLM_ADDITIONAL_ARGS"), "/value");
  if (!more.empty())
    original.Check("KServe's preset passes VLLM_ADDITIONAL_ARGS to vLLM; move them to the container's args");
  original.Check("the server runs a plain `vllm serve`, without KServe's preset; compare it with your pods");
}

// The gateway speaks plain HTTP to its replicas.
void ProbeWithoutTls(Json& server) {
  for (const char* probe : kProbes) {
    if (At(server, std::format("/{}/httpGet/scheme", probe)) == "HTTPS")
      server[probe]["httpGet"].erase("scheme");
  }
}

}  // namespace

Result<Workload> ReadLlmService(Original& original, Sources& sources, const Options& options) {
  if (!options.objective.CountsTokens())
    return Fail("it is a language model; give --first-token and --per-token in place of --objective");
  if (!original.Peek("/spec/worker").is_null() || !original.Peek("/spec/prefill").is_null())
    return Fail("it has `worker` or `prefill` pods, and a replica of Spillway's is one pod");
  const std::string name = TextAt(original.Peek("/metadata"), "/name");
  const std::string given_name = original.TakeText("/spec/model/name");
  const std::string given_uri = original.TakeText("/spec/model/uri");
  const std::string model = given_name.empty() ? name : given_name;

  Json spec = original.Take("/spec/template");
  if (TextAt(Named(At(spec, "/containers"), kServer), "/image").empty()) {
    return Fail("its image is in one of KServe's presets; set it in spec.template, in the container named {}",
                kServer);
  }
  Json& server =
      *std::ranges::find(spec["containers"], kServer, [](const Json& each) { return TextAt(each, "/name"); });
  if (!server.contains("command")) ProbeWithoutTls(server);
  if (!server.contains("args")) server["args"] = Json::array();
  AddCommand(server, model, original);
  const int told = ReadServer(server).port;
  const int port = told > 0 ? told : kPort;
  const Result<> stored = AddStorage({{.uri = options.storage_uri.empty() ? given_uri : options.storage_uri}},
                                     {kServer}, spec, sources, options, original);
  if (!stored.ok()) return stored.error();

  Workload workload{.target = name + "-kserve",
                    .pod = {{"spec", spec}},
                    .container = kServer,
                    .port = options.port > 0 ? options.port : port,
                    .model = {model, true}};
  workload.selector.requirements = {{.key = "app.kubernetes.io/name", .values = {name}},
                                    {.key = "app.kubernetes.io/part-of", .values = {"llminferenceservice"}}};
  if (!options.manage) {
    original.Check(
        "mode Recommend calls KServe's pods over plain HTTP; if they serve TLS, use --mode Manage");
  }
  original.DropRest("/spec/model",
                    {{"lora", "load them with vLLM's --lora-modules, and list them in spec.adapters"},
                     {"criticality", "send what can wait with Spillway-Priority: bulk"}});
  original.DropRest("/spec",
                    {{"replicas", "Spillway sizes the fleet; `limits` can bound it"},
                     {"scaling", "Spillway scales to keep the objective"},
                     {"router", "the gateway routes by load and prefix; point your route at its Service"},
                     {"baseRefs", "presets are not read; copy what they set into the template"}});
  return workload;
}

}  // namespace spillway::convert
