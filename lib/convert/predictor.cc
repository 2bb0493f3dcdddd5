#include "lib/convert/predictor.h"

#include <algorithm>

#include "lib/api/json_edits.h"
#include "lib/convert/pods.h"
#include "lib/convert/shape.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

Json TakePodFields(Original& original, const std::string& pointer) {
  // clang-format off
  return original.TakeEach(pointer, {
      "affinity", "automountServiceAccountToken", "containers", "dnsConfig",
      "dnsPolicy", "enableServiceLinks", "hostAliases", "hostIPC", "hostNetwork", "hostPID", "hostUsers",
      "hostname", "imagePullSecrets", "initContainers", "nodeName", "nodeSelector", "os", "overhead",
      "preemptionPolicy", "priority", "priorityClassName", "readinessGates", "resourceClaims", "resources",
      "runtimeClassName", "schedulerName", "schedulingGates", "securityContext",
      "serviceAccount", "serviceAccountName", "setHostnameAsFQDN", "shareProcessNamespace", "subdomain",
      "terminationGracePeriodSeconds", "tolerations", "topologySpreadConstraints", "volumes"});
  // clang-format on
}

Json TakeContainerFields(Original& original, const std::string& pointer) {
  // clang-format off
  return original.TakeEach(pointer, {
      "args", "command", "env", "envFrom", "image", "imagePullPolicy", "lifecycle", "livenessProbe", "name",
      "ports", "readinessProbe", "resizePolicy", "resources", "securityContext", "startupProbe", "stdin",
      "stdinOnce", "terminationMessagePath", "terminationMessagePolicy", "tty", "volumeDevices",
      "volumeMounts", "workingDir"});
  // clang-format on
}

// KServe reads the bucket and its type from a Secret, which we never open.
Result<Storage> ReadStorageSpec(const Json& storage, const Json& secret, const std::string& uri) {
  Storage model{.uri = uri};
  const std::string type = TextAt(storage, "/parameters/type");
  const std::string bucket = TextAt(storage, "/parameters/bucket");
  if (model.uri.empty() && (type.empty() || bucket.empty()))
    return Fail("the bucket of `storage` is in a Secret; give the model's whole URI with --storage-uri");
  const std::string path = TextAt(storage, "/path");
  if (model.uri.empty())
    model.uri = std::format("{}://{}/{}", type, bucket, path.substr(path.starts_with('/') ? 1 : 0));
  Json entry = {{"name", secret.is_null() ? Json("storage-config") : secret},
                {"key", storage.value("key", type.empty() ? "default" : "default_" + type)}};
  if (!storage.contains("key")) entry["optional"] = true;
  model.environment.push_back({{"name", "STORAGE_CONFIG"}, {"valueFrom", {{"secretKeyRef", entry}}}});
  if (storage.contains("parameters")) {
    model.environment.push_back(
        {{"name", "STORAGE_OVERRIDE_CONFIG"}, {"value", Dump(storage["parameters"])}});
  }
  return model;
}

Result<> ReadStorage(Original& original, const std::string& pointer, const Options& options,
                     Predictor& predictor) {
  std::string uri = original.TakeText(pointer + "/storageUri");
  if (!options.storage_uri.empty()) uri = options.storage_uri;
  const Json storage = original.TakeEach(pointer + "/storage", {"key", "path", "parameters"});
  original.DropRest(pointer + "/storage");
  if (storage.empty()) {
    if (!uri.empty()) predictor.models.push_back({.uri = uri});
    return {};
  }
  Result<Storage> model = ReadStorageSpec(
      storage, original.Take("/metadata/annotations/serving.kserve.io~1storageSecretName"), uri);
  if (!model.ok()) return model.error();
  predictor.models.push_back(*std::move(model));
  return {};
}

Model TakeModel(Original& original, std::string_view key) {
  const std::string pointer = std::format("{}/{}", kPredictor, key);
  Model model{.metadata = original.Peek("/metadata"),
              .format = key == "model" ? original.TakeText(pointer + "/modelFormat/name") : std::string(key),
              .format_version = original.TakeText(pointer + "/modelFormat/version"),
              .runtime = original.TakeText(pointer + "/runtime"),
              .runtime_version = original.TakeText(pointer + "/runtimeVersion"),
              .protocol = original.TakeText(pointer + "/protocolVersion"),
              .container = TakeContainerFields(original, pointer)};
  for (const char* chosen : {"/status/servingRuntimeName", "/status/clusterServingRuntimeName"}) {
    if (model.runtime.empty()) model.runtime = original.TakeText(chosen);
  }
  const bool speaks_v2 =
      model.format == "triton" || model.format == "vLLM" || key == "onnx" || key == "huggingface";
  if (model.protocol.empty() && speaks_v2) model.protocol = "v2";
  return model;
}

// The server is the runtime's container, and the predictor's own containers run beside it.
Result<> ReadModel(Original& original, std::string_view key, Sources& sources, const Options& options,
                   Predictor& predictor) {
  const std::string pointer = std::format("{}/{}", kPredictor, key);
  Model model = TakeModel(original, key);
  if (model.format.empty()) return Fail("spec.predictor.model.modelFormat.name: is required");
  if (const Result<> read = ReadStorage(original, pointer, options, predictor); !read.ok())
    return read.error();
  model.has_storage = !predictor.models.empty();
  original.DropRest(pointer + "/modelFormat");
  original.DropRest(pointer);

  const Result<Json> runtime = FindRuntime(model, sources);
  if (!runtime.ok()) return runtime.error();
  const Result<Json> server = ServerOf(model, *runtime);
  if (!server.ok()) return server.error();
  predictor.runtime_type = ServerType(*runtime);
  // A runtime of the user's own for this format runs vLLM too, unless its container says otherwise.
  if (predictor.runtime_type.empty() && Lowercase(model.format) == "vllm")
    predictor.runtime_type = "vllmserver";
  predictor.protocol = {ProtocolOf(model, *runtime), !model.protocol.empty() ||
                                                         !ServerType(*runtime).empty() ||
                                                         !At(*runtime, "/spec/protocolVersions").empty()};

  Original base = original.Beside(*runtime);
  Json pod = {{"metadata", base.TakeEach("/spec", {"labels", "annotations"})},
              {"spec", TakePodFields(base, "/spec")}};
  base.TakeEach("/spec", {"supportedModelFormats", "protocolVersions", "disabled"});
  base.TakeDefaults("/spec", {{"multiModel", false}});
  base.DropRest("/spec");
  Overlay(pod, predictor.pod);
  predictor.pod = std::move(pod);
  ServerIn(predictor.pod, predictor.server) = *server;
  original.Check(
      std::format("the server is a copy of {}'s, and will not follow its upgrades", TitleOf(*runtime)));
  return {};
}

// A custom server tells KServe its protocol and its model's URI in its environment.
Result<> ReadCustom(Original& original, const Options& options, Predictor& predictor) {
  Json& containers = predictor.pod["spec"]["containers"];
  if (containers.empty()) return Fail("spec.predictor: needs `model`, a framework's key or `containers`");
  if (Named(containers, kServerContainer).is_null()) {
    if (TextAt(containers[0], "/name").empty()) containers[0]["name"] = kServerContainer;
    predictor.server = TextAt(containers[0], "/name");
  }
  Json& server = ServerIn(predictor.pod, predictor.server);
  const std::string protocol = TextAt(Named(At(server, "/env"), "PROTOCOL"), "/value");
  predictor.protocol = {protocol, !protocol.empty()};
  std::string uri = TextAt(Named(At(server, "/env"), "STORAGE_URI"), "/value");
  if (!uri.empty()) Overlay(server["env"], Json::array({{{"name", "STORAGE_URI"}, {"value", kModelFolder}}}));
  if (!options.storage_uri.empty()) uri = options.storage_uri;
  if (!uri.empty()) predictor.models.push_back({.uri = uri});

  for (const auto& [name, amount] : Labels{{"cpu", "1"}, {"memory", "2Gi"}}) {
    if (At(server, "/resources/requests").contains(name) || At(server, "/resources/limits").contains(name))
      continue;
    server["resources"]["requests"][name] = server["resources"]["limits"][name] = amount;
    original.Check(std::format("it sets no {}, so it has KServe's default of {}", name, amount));
  }
  return {};
}

}  // namespace

Result<Predictor> ReadPredictor(Original& original, Sources& sources, const Options& options) {
  if (!original.Peek(kPredictor + "/workerSpec").is_null())
    return Fail("spec.predictor.workerSpec: Spillway cannot run a replica that spans several pods");
  std::vector<std::string> keys;
  for (const std::string_view key : kModelKeys) {
    if (original.Peek(kPredictor).contains(key)) keys.emplace_back(key);
  }
  if (keys.size() > 1) return Fail("spec.predictor: may have only one of {}", Join(keys, ", "));

  Predictor predictor{.pod = {{"spec", TakePodFields(original, kPredictor)}}};
  const Result<> read = keys.empty() ? ReadCustom(original, options, predictor)
                                     : ReadModel(original, keys.front(), sources, options, predictor);
  if (!read.ok()) return read.error();

  for (const Json& each : original.Take(kPredictor + "/storageUris")) {
    predictor.models.push_back(
        {.uri = TextAt(each, "/uri"), .folder = each.value("mountPath", kModelFolder)});
  }
  const bool read_only = original.Take("/metadata/annotations/storage.kserve.io~1readonly") != "false";
  const std::string downloader = original.TakeText(kPredictor + "/storageContainerName");
  for (Storage& model : predictor.models) {
    model.read_only = read_only;
    model.downloader = downloader;
  }
  const Result<> added = AddStorage(predictor.models, {predictor.server, kTransformerContainer},
                                    predictor.pod["spec"], sources, options, original);
  if (!added.ok()) return added.error();
  return predictor;
}

}  // namespace spillway::convert
