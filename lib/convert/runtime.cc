#include "lib/convert/runtime.h"

#include <algorithm>
#include <array>

#include "lib/api/json_edits.h"
#include "lib/convert/pods.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

constexpr auto kProtocols = std::to_array<std::string_view>({"v1", "v2", "grpc-v1", "grpc-v2"});

// The index of the first of kProtocols that the runtime lists, or the size of kProtocols if it lists none.
size_t FirstProtocol(const Json& runtime) {
  const Json& listed = At(runtime, "/spec/protocolVersions");
  const auto is_listed = [&](std::string_view name) { return std::ranges::count(listed, Json(name)) > 0; };
  return std::ranges::find_if(kProtocols, is_listed) - kProtocols.begin();
}

bool Volunteers(const Json& runtime, const Model& model) {
  const Json& spec = At(runtime, "/spec");
  if (At(spec, "/disabled") == true || At(spec, "/multiModel") == true || spec.contains("workerSpec"))
    return false;
  const Json& protocols = At(spec, "/protocolVersions");
  if (!protocols.empty() &&
      std::ranges::count(protocols, Json(model.protocol.empty() ? "v1" : model.protocol)) == 0)
    return false;
  return std::ranges::any_of(At(spec, "/supportedModelFormats"), [&](const Json& format) {
    return At(format, "/autoSelect") == true && At(format, "/name") == model.format &&
           (model.format_version.empty() || At(format, "/version") == model.format_version);
  });
}

// Whether KServe would choose runtime `a` over `b`. It prefers a namespaced runtime, then the higher
// priority, then the earlier protocol, then the newer runtime, and last goes by name.
bool IsPreferred(const Json& a, const Json& b, const Model& model) {
  const auto rank = [&](const Json& runtime) {
    const Json& format = Named(At(runtime, "/spec/supportedModelFormats"), model.format);
    return std::tuple(kClusterRuntime.Has(runtime), -NumberAt(format, "/priority"), FirstProtocol(runtime));
  };
  const auto born = [](const Json& runtime) { return TextAt(runtime, "/metadata/creationTimestamp"); };
  return std::tuple(rank(a), born(b), TextAt(a, "/metadata/name")) <
         std::tuple(rank(b), born(a), TextAt(b, "/metadata/name"));
}

// The best runtime for `model`, or null if none fits.
Json Choose(std::vector<Json> runtimes, const std::vector<Json>& cluster_runtimes, const Model& model) {
  runtimes.insert(runtimes.end(), cluster_runtimes.begin(), cluster_runtimes.end());
  std::erase_if(runtimes, [&](const Json& runtime) {
    return model.runtime.empty() ? !Volunteers(runtime, model)
                                 : At(runtime, "/metadata/name") != model.runtime;
  });
  const auto best = std::ranges::min_element(
      runtimes, [&](const Json& a, const Json& b) { return IsPreferred(a, b, model); });
  return best == runtimes.end() ? Json() : *best;
}

Result<Json> ChooseInCluster(const Model& model, const std::string& ns, Sources& sources) {
  const Result<std::vector<Json>> own = sources.InCluster(kRuntime, ns);
  if (!own.ok()) return own.error();
  // Try the namespace's runtimes first, since the user may lack permission to list the cluster's.
  if (Json runtime = Choose(*own, {}, model); !runtime.is_null()) return runtime;
  const Result<std::vector<Json>> shared = sources.InCluster(kClusterRuntime, ns);
  if (!shared.ok()) return shared.error();
  if (Json runtime = Choose({}, *shared, model); !runtime.is_null()) return runtime;
  return Fail("it has none either");
}

void AddStockSettings(const Json& runtime, Model& model) {
  const auto suggest = [&](std::string_view name, const Json& value) {
    if (Named(At(model.container, "/env"), name).is_null())
      model.container["env"].push_back({{"name", name}, {"value", value}});
  };
  if (ServerType(runtime) == "mlserver") {
    const Labels classes = {{"xgboost", "mlserver_xgboost.XGBoostModel"},
                            {"lightgbm", "mlserver_lightgbm.LightGBMModel"},
                            {"mlflow", "mlserver_mlflow.MLflowRuntime"}};
    model.metadata["labels"]["modelClass"] =
        classes.contains(model.format) ? classes.at(model.format) : "mlserver_sklearn.SKLearnModel";
    if (model.has_storage) suggest("MLSERVER_MODEL_NAME", model.metadata["name"]);
    if (model.has_storage) suggest("MLSERVER_MODEL_URI", kModelFolder);
    if (!model.has_storage) suggest("MLSERVER_LOAD_MODELS_AT_STARTUP", "false");
  } else if (ServerType(runtime) == "torchserve") {
    const std::string protocol = ProtocolOf(model, runtime);
    model.metadata["labels"]["serviceEnvelope"] = protocol.ends_with("v2") ? "kservev2" : "kserve";
    suggest("PROTOCOL_VERSION", protocol);
  } else if (ServerType(runtime) == "tritonserver" && !model.has_storage) {
    model.container["args"].push_back("--model-control-mode=explicit");
  }
}

// The value of an action of a Go template, such as `.Name` or `index .Labels "app"`.
Result<std::string> Evaluate(std::string_view action, const Json& metadata) {
  if (action == ".Name") return TextAt(metadata, "/name");
  if (action == ".Namespace" && metadata.contains("namespace")) return TextAt(metadata, "/namespace");
  if (action == ".Namespace") return Fail("its runtime uses the namespace's name; give that with -n");
  for (const std::string field : {"Labels", "Annotations"}) {
    const Json values = metadata.value(Lowercase(field), Json::object());
    if (const std::string start = "." + field + ".";
        action.starts_with(start) && action.find(' ') == std::string_view::npos)
      return values.value(action.substr(start.size()), "");
    if (const std::string start = "index ." + field + " ";
        action.starts_with(start) && action.size() > start.size() + 2)
      return values.value(action.substr(start.size() + 1, action.size() - start.size() - 2), "");
  }
  return Fail("cannot fill in the placeholder {}; write its value in its place", Quoted(action));
}

Result<> FillPlaceholders(Json& part, const Json& metadata) {
  constexpr size_t kMaxTextBytes = 128 << 10;  // Linux takes no longer argument.
  if (part.is_structured()) {
    for (Json& child : part) {
      if (const Result<> filled = FillPlaceholders(child, metadata); !filled.ok()) return filled.error();
    }
  }
  if (!part.is_string()) return {};
  auto& text = part.get_ref<std::string&>();
  for (size_t open = text.find("{{"); open != std::string::npos; open = text.find("{{", open)) {
    const size_t close = text.find("}}", open);
    if (close == std::string::npos) break;
    const Result<std::string> value =
        Evaluate(Trim(std::string_view(text).substr(open + 2, close - open - 2)), metadata);
    if (!value.ok()) return value.error();
    text.replace(open, close + 2 - open, *value);
    if (text.size() > kMaxTextBytes) return Fail("a text with placeholders is longer than 128 KiB");
    open += value->size();
  }
  return {};
}

// Removes from the runtime's `server` what cannot stand beside the predictor's `overrides`: a probe has one
// handler, and a variable one source.
void MakeWayFor(const Json& overrides, Json& server) {
  for (const char* probe : kProbes) {
    if (!overrides.contains(probe) || !server.contains(probe) || !server[probe].is_object()) continue;
    for (const char* handler : kHandlers) {
      if (HasHandler(overrides[probe]) && !overrides[probe].contains(handler)) server[probe].erase(handler);
    }
  }
  if (!server.contains("env")) return;
  for (Json& variable : server["env"]) {
    const Json& name = At(variable, "/name");
    if (!Named(At(overrides, "/env"), TextAt(name, "")).is_null()) variable = {{"name", name}};
  }
}

std::string ImageOf(const Json& server, const Model& model, const Json& runtime) {
  std::string image = TextAt(server, "/image");
  if (image.empty() || image.find('@') != std::string::npos) return image;
  const size_t last = image.find_last_of(":/");
  const bool has_tag = last != std::string::npos && image[last] == ':';
  if (!model.runtime_version.empty())
    return (has_tag ? image.substr(0, last) : image) + ":" + model.runtime_version;
  const std::string type = ServerType(runtime);
  const bool has_gpu_image =
      type == "torchserve" || type == "tensorflow-serving" || type == "huggingfaceserver";
  const bool uses_gpu = At(server, "/resources/limits").contains("nvidia.com/gpu");
  // vLLM's image for processors is in a repository of its own.
  if (type == "vllmserver" && has_tag && image.substr(0, last).ends_with("vllm/vllm-openai") &&
      Dump(At(server, "/resources")).find("gpu") == std::string::npos)
    return image.insert(last, "-cpu");
  return has_gpu_image && uses_gpu && has_tag && !image.ends_with("-gpu") ? image + "-gpu" : image;
}

}  // namespace

Result<Json> FindRuntime(const Model& model, Sources& sources) {
  const std::string ns = TextAt(model.metadata, "/namespace");
  Json given = Choose(sources.InFiles(kRuntime, ns), sources.InFiles(kClusterRuntime, ns), model);
  if (!given.is_null()) return given;
  Result<Json> found = ChooseInCluster(model, ns, sources);
  if (found.ok()) return found;
  return Fail(
      "its image is in a ServingRuntime or ClusterServingRuntime {}; add that with -f. The cluster: {}",
      model.runtime.empty() ? "for " + model.format : "named " + model.runtime, found.error().message);
}

std::string ServerType(const Json& runtime) {
  constexpr std::string_view kStock = "kserve-";
  const std::string declared = TextAt(runtime, "/metadata/annotations/serving.kserve.io~1server-type");
  const std::string name = TextAt(runtime, "/metadata/name");
  return declared.empty() && name.starts_with(kStock) ? name.substr(kStock.size()) : declared;
}

std::string ProtocolOf(const Model& model, const Json& runtime) {
  if (!model.protocol.empty()) return model.protocol;
  if (ServerType(runtime) == "mlserver" || ServerType(runtime) == "tritonserver") return "v2";
  const size_t first = FirstProtocol(runtime);
  return std::string(first < kProtocols.size() ? kProtocols.at(first) : "v1");
}

Result<Json> ServerOf(const Model& model, const Json& runtime) {
  Json server = Named(At(runtime, "/spec/containers"), kServerContainer);
  if (server.is_null())
    return Fail("its runtime {} has no container {}", TextAt(runtime, "/metadata/name"), kServerContainer);
  Model stocked = model;
  AddStockSettings(runtime, stocked);
  // The predictor's arguments follow the runtime's, where any other list would replace it.
  for (const Json& argument : stocked.container["args"]) server["args"].push_back(argument);
  stocked.container.erase("args");
  stocked.container.erase("name");
  MakeWayFor(stocked.container, server);
  Overlay(server, stocked.container);
  if (const Result<> filled = FillPlaceholders(server, stocked.metadata); !filled.ok()) return filled.error();
  server["image"] = ImageOf(server, model, runtime);
  return server;
}

}  // namespace spillway::convert
