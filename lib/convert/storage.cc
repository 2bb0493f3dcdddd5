#include "lib/convert/storage.h"

#include <algorithm>
#include <regex>

#include "lib/api/json_edits.h"
#include "lib/convert/pods.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

constexpr size_t kMaxUriLength = 1024;
constexpr size_t kMaxPatternLength = 256;

bool Fits(const Json& format, const std::string& uri) {
  const std::string prefix = TextAt(format, "/prefix");
  const std::string pattern = TextAt(format, "/regex");
  if (!prefix.empty() && uri.starts_with(prefix)) return true;
  if (pattern.empty() || pattern.size() > kMaxPatternLength) return false;
  try {
    // As in Go, matching never backtracks, so no pattern can hang it.
    return std::regex_search(
        uri, std::regex(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial));
  } catch (const std::regex_error&) {
    return false;
  }
}

// The one of `downloaders` that handles `model`, or null if none does.
Json ContainerFor(const Storage& model, const std::vector<Json>& downloaders) {
  const auto found = std::ranges::find_if(downloaders, [&](const Json& each) {
    if (!model.downloader.empty()) return At(each, "/metadata/name") == model.downloader;
    const std::string use = TextAt(each, "/spec/workloadType");
    return At(each, "/disabled") != true && (use.empty() || use == "initContainer") &&
           std::ranges::any_of(At(each, "/spec/supportedUriFormats"),
                               [&](const Json& format) { return Fits(format, model.uri); });
  });
  return found == downloaders.end() ? Json() : At(*found, "/spec/container");
}

Result<Json> FindDownloader(const Storage& model, Sources& sources, const Options& options) {
  if (!options.downloader_image.empty()) return Json{{"image", options.downloader_image}};
  Json container = ContainerFor(model, sources.InFiles(kStorageContainer, ""));
  if (container.contains("image")) return container;
  const Result<std::vector<Json>> installed = sources.InCluster(kStorageContainer, "");
  if (installed.ok()) container = ContainerFor(model, *installed);
  if (container.contains("image")) return container;
  return Fail(
      "its model needs a downloader; add KServe's ClusterStorageContainer with -f, or give "
      "--downloader-image kserve/storage-initializer:VERSION. The cluster: {}",
      installed.ok() ? "none there takes this URI" : installed.error().message);
}

// The image in oci://IMAGE or oci+MODE://IMAGE, or nothing for any other URI.
std::string ImageIn(const std::string& uri) {
  const size_t end = uri.find("://");
  const bool is_image = end != std::string::npos && (uri.starts_with("oci:") || uri.starts_with("oci+"));
  return is_image ? uri.substr(end + 3) : "";
}

// The init container that fills the model's folder.
Result<Json> FillerOf(const Storage& model, Sources& sources, const Options& options, Original& original) {
  if (const std::string image = ImageIn(model.uri); !image.empty()) {
    original.Check(
        "an init container copies the model out of its image, which needs cp there and room on the node");
    return Json{{"image", image}, {"command", {"cp", "-RL", "/models/.", model.folder}}};
  }
  Result<Json> downloader = FindDownloader(model, sources, options);
  if (!downloader.ok()) return downloader;
  (*downloader)["args"] = Json::array({model.uri, model.folder});
  if (model.environment.empty()) {
    original.Check(
        "KServe gave the downloader the keys in the service account's Secrets; unless the model is "
        "public or the account has a cloud identity, add them to the init container's env");
  } else {
    Overlay((*downloader)["env"], model.environment);
  }
  return downloader;
}

Result<> Add(const Storage& model, const std::string& name, const std::vector<std::string>& readers,
             Json& spec, const std::function<Result<Json>()>& make_filler) {
  if (model.uri.empty() || model.uri.size() > kMaxUriLength || !model.folder.starts_with('/'))
    return Fail("a model needs a URI of at most {} characters, and an absolute mountPath", kMaxUriLength);
  if (!Named(At(spec, "/volumes"), name).is_null() || !Named(At(spec, "/initContainers"), name).is_null())
    return Fail("the pod already has a volume or an init container named {}", name);
  Json volume = {{"name", name}};
  Json mount = {{"name", name}, {"mountPath", model.folder}};
  if (model.uri.starts_with("pvc://")) {
    const std::string place = model.uri.substr(6) + "/";
    const size_t slash = place.find('/');
    volume["persistentVolumeClaim"]["claimName"] = place.substr(0, slash);
    if (const size_t end = place.find_last_not_of('/'); end != std::string::npos && end > slash)
      mount["subPath"] = place.substr(slash + 1, end - slash);
  } else if (model.uri.starts_with("oci+native://")) {
    // Such an image need not have a cp, and the cluster is known to have image volumes.
    volume["image"]["reference"] = ImageIn(model.uri);
    mount["subPath"] = "models";
  } else {
    Result<Json> filler = make_filler();
    if (!filler.ok()) return filler.error();
    (*filler)["name"] = name;
    (*filler)["volumeMounts"].push_back(mount);
    // The init container must pass the same Pod Security Standard as the server.
    const Json& security = At(Named(spec["containers"], readers.front()), "/securityContext");
    if (!security.is_null()) filler->emplace("securityContext", security);
    volume["emptyDir"] = Json::object();
    spec["initContainers"].push_back(*std::move(filler));
  }
  spec["volumes"].push_back(volume);
  mount["readOnly"] = model.read_only || volume.contains("image");
  for (Json& container : spec["containers"]) {
    if (std::ranges::count(readers, TextAt(container, "/name")) > 0)
      Overlay(container["volumeMounts"], Json::array({mount}));
  }
  return {};
}

// Points at `volume` the mounts that count on the volume which KServe's webhook adds for the model.
void RenameMounts(const std::string& volume, Json& spec) {
  for (Json& container : spec["containers"]) {
    if (!container.contains("volumeMounts")) continue;
    for (Json& mount : container["volumeMounts"]) {
      const std::string name = TextAt(mount, "/name");
      const bool is_kserves = name == "kserve-provision-location" || name == "kserve-pvc-source";
      if (is_kserves && Named(At(spec, "/volumes"), name).is_null()) mount["name"] = volume;
    }
  }
}

}  // namespace

Result<> AddStorage(const std::vector<Storage>& models, const std::vector<std::string>& readers, Json& spec,
                    Sources& sources, const Options& options, Original& original) {
  for (size_t i = 0; i < models.size(); ++i) {
    const std::string name = i == 0 ? "stored-model" : std::format("stored-model-{}", i + 1);
    const Result<> added =
        Add(models[i], name, readers, spec, [&] { return FillerOf(models[i], sources, options, original); });
    if (!added.ok()) return added.error();
    RenameMounts(name, spec);
  }
  return {};
}

}  // namespace spillway::convert
