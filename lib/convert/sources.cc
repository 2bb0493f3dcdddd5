#include "lib/convert/sources.h"

#include <algorithm>
#include <array>

#include "lib/api/json_edits.h"
#include "lib/api/object_files.h"
#include "lib/convert/shape.h"

namespace spillway::convert {
namespace {

constexpr size_t kMaxObjects = 20'000;
constexpr std::array kKinds{kDeployment,    kService,    kBudget,  kAutoscaler,     kScaledObject,
                            kKServeService, kLlmService, kRuntime, kClusterRuntime, kStorageContainer};

std::string_view GroupOf(std::string_view api_version) {
  return api_version.substr(0, api_version.find('/'));
}

std::string Identity(const Json& object) {
  return std::format("{} {} {}", GroupOf(TextAt(object, "/apiVersion")), TextAt(object, "/kind"),
                     kube::KeyOf(object));
}

// The items of a list of Kubernetes' own kinds do not say what they are.
Result<Json> Received(const Kind& kind, Json object) {
  object.update({{"apiVersion", kind.resource.api_version}, {"kind", kind.name}});
  object = WithoutNulls(std::move(object));
  const Result<> checked = CheckShape(object);
  if (!checked.ok()) return Fail("{} {}: {}", kind.name, kube::KeyOf(object), checked.error().message);
  return object;
}

}  // namespace

bool Kind::Has(const Json& object) const {
  return At(object, "/kind") == name &&
         GroupOf(TextAt(object, "/apiVersion")) == GroupOf(resource.api_version);
}

Result<> Sources::ReadFiles(const std::vector<std::string>& paths) {
  std::map<std::string, size_t> places;
  return VisitFiles(paths, [&](const Json& given) -> Result<> {
    Json object = WithoutNulls(given);
    const auto* const kind = std::ranges::find_if(kKinds, [&](const Kind& each) { return each.Has(object); });
    if (kind != kKinds.end()) {
      if (const Result<> checked = CheckShape(object); !checked.ok()) return checked.error();
      if (TextAt(object, "/metadata/name").empty()) return Fail("metadata.name: is required");
      if (kind->namespaced && !cluster_.ns.empty() && TextAt(object, "/metadata/namespace").empty())
        object["metadata"]["namespace"] = cluster_.ns;
    }
    const size_t place = places.try_emplace(Identity(object), files_.size()).first->second;
    if (place == kMaxObjects) return Fail("the files have more than {} objects", kMaxObjects);
    (place < files_.size() ? files_[place] : files_.emplace_back()) = std::move(object);
    return {};
  });
}

std::vector<Json> Sources::InFiles(const Kind& kind, std::string_view ns) const {
  std::vector<Json> found;
  for (const Json& object : files_) {
    if (!kind.Has(object)) continue;
    const std::string own = TextAt(object, "/metadata/namespace");
    if (!kind.namespaced || own.empty() || ns.empty() || own == ns) found.push_back(object);
  }
  return found;
}

Result<> Sources::Connect() {
  if (client_) return {};
  Result<kube::Config> config = cluster_.Load();
  if (!config.ok()) return config.error();
  cluster_ns_ = config->ns;
  client_ = std::make_unique<kube::Client>(*std::move(config));
  return {};
}

Result<std::vector<Json>> Sources::InCluster(const Kind& kind, std::string_view ns) {
  if (const Result<> connected = Connect(); !connected.ok()) return connected.error();
  if (ns.empty()) ns = cluster_ns_;
  Result<Json> items = client_->List(kind.resource.Collection(kind.namespaced ? ns : ""));
  std::vector<Json> found;
  if (!items.ok() && items.error().code == kube::kNotFound) return found;
  if (!items.ok()) return items.error();
  for (Json& item : *items) {
    Result<Json> object = Received(kind, std::move(item));
    if (!object.ok()) return object.error();
    found.push_back(*std::move(object));
  }
  return found;
}

Result<Json> Sources::Fetch(const Kind& kind, std::string_view name) {
  if (const Result<> connected = Connect(); !connected.ok()) return connected.error();
  Result<Json> object = client_->Get(kind.resource.Path(cluster_ns_, name));
  if (!object.ok() && object.error().code == kube::kNotFound)
    return Fail("namespace {} has no {} {}", cluster_ns_, kind.name, name);
  return object.ok() ? Received(kind, *std::move(object)) : object;
}

}  // namespace spillway::convert
