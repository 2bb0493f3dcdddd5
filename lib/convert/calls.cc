#include "lib/convert/calls.h"

#include "lib/convert/pods.h"
#include "lib/convert/servers.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

void SettleProtocol(const Server& server, Workload& workload, const Options& options, Original& original) {
  Clue& protocol = workload.protocol;
  // Every protocol but Http refuses other models' names, so it is safe only with the right one.
  const bool has_name = !(options.model + server.model + workload.model.value).empty();
  if (!options.protocol.empty() || options.objective.CountsTokens()) {
    protocol.value = options.protocol.empty() ? "OpenAI" : options.protocol;
  } else if (!server.protocol.empty() && has_name) {
    protocol.value = server.protocol;
  } else if (!server.protocol.empty()) {
    original.Check(
        std::format("the protocol is Http, which never batches, as the manifest does not name one "
                    "model; give --protocol {} and --model",
                    server.protocol));
  } else if (protocol.value == "Http") {
    original.Check("the protocol is Http, which never batches; give --protocol if the server speaks another");
  } else if (server.may_speak_openai) {
    original.Check(
        std::format("what {} speaks depends on the model, and is taken to be {}; give --protocol OpenAI "
                    "if clients call /openai/v1",
                    server.name, protocol.value));
  } else if (!protocol.is_certain) {
    original.Check(
        std::format("the manifest does not say what the server speaks, so the protocol is taken to be "
                    "{}; give --protocol if it is another",
                    protocol.value));
  }
}

Result<> SettleModel(const Server& server, Workload& workload, const Options& options, Original& original) {
  Clue& model = workload.model;
  if (!options.model.empty()) {
    model.value = options.model;
  } else if (workload.protocol.value == "Http") {
    return {};
  } else if (!server.model.empty()) {
    model.value = server.model;
    if (server.takes_any_name) {
      original.Check(
          std::format("{} answers to any model's name, but the gateway only to {}; if clients send "
                      "another, give it with --model",
                      server.name, Quoted(model.value)));
    }
  } else if (model.value.empty()) {
    return Fail("its command line does not name the model; give what clients call it with --model");
  } else if (!model.is_certain) {
    original.Check(
        std::format("the manifest does not say what {} calls the model, so its name is taken to be {}; "
                    "give --model if it is another",
                    server.name.empty() ? "the server" : server.name, Quoted(model.value)));
  }
  return {};
}

void SettleOtherNames(const Server& server, Workload& workload, const Options& options, Original& original) {
  std::vector<std::string> refused = server.aliases;
  if (!options.objective.CountsTokens()) {
    refused.insert(refused.end(), server.adapters.begin(), server.adapters.end());
  } else if (!server.adapters.empty()) {
    workload.spec["adapters"] = server.adapters;
  }
  if (!server.aliases.empty()) refused.push_back(server.model);
  std::erase(refused, workload.model.value);
  if (refused.empty() || workload.protocol.value == "Http") return;
  original.Drop("the model names " + Join(refused, ", "),
                "the gateway answers only to modelName, and with --first-token to adapters; --protocol Http "
                "forwards any name");
}

}  // namespace

Result<> SettleCalls(Workload& workload, const Neighbours& neighbours, const Options& options,
                     Original& original) {
  Json& container = ServerIn(workload.pod, workload.container);
  Server server = ReadServer(neighbours.WithVariables(container), workload.runtime_type);
  if (!workload.transformer.empty()) {
    // Clients know the model by the transformer's name for it.
    const Server front = ReadServer(neighbours.WithVariables(ServerIn(workload.pod, workload.transformer)));
    if (!front.model.empty()) server.model = front.model;
  }
  SettleProtocol(server, workload, options, original);
  if (const Result<> settled = SettleModel(server, workload, options, original); !settled.ok())
    return settled;
  SettleOtherNames(server, workload, options, original);
  if (server.is_partly_read && !server.model.empty() && options.model.empty()) {
    original.Check(
        "some of the server's settings are known only to the running pod; give --model or --port if "
        "those change the model's name or the port");
  }
  if (server.has_certificate) {
    original.Check(
        "the gateway calls replicas without TLS, so take the server's certificate out of its arguments");
  }
  if (!options.objective.CountsTokens() && server.may_write_text) {
    original.Check("if its model writes text, give --first-token and --per-token in place of --objective");
  }
  // A language model's replica with no probe of its own is asked at /health.
  if (options.objective.CountsTokens() && server.lacks_health_path)
    container.emplace("readinessProbe", Json{{"tcpSocket", {{"port", workload.port}}}});
  return {};
}

}  // namespace spillway::convert
