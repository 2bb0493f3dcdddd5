#include "lib/api/manifest.h"

#include <algorithm>

#include "lib/api/names.h"
#include "lib/api/object_files.h"

namespace spillway {
namespace {

template <typename T>
Result<> Put(Result<T> parsed, std::vector<T>& into) {
  if (!parsed.ok()) return parsed.error();
  std::erase_if(into, [&](const T& old) { return old.name == parsed->name && old.ns == parsed->ns; });
  into.push_back(*std::move(parsed));
  return {};
}

Result<> AddObject(const Json& object, Manifests& into) {
  const std::string api_version = TextAt(object, "/apiVersion");
  const std::string kind = TextAt(object, "/kind");
  if (!api_version.starts_with("spillway")) return {};
  if (api_version != kApiVersion) return Fail("apiVersion: must be {}", kApiVersion);
  if (kind == "InferenceService") return Put(ParseInferenceService(object), into.services);
  if (kind == "ModelProfile") return Put(ParseModelProfile(object), into.profiles);
  if (kind != "CapacityPool") return Fail("kind: must be InferenceService, CapacityPool or ModelProfile");
  const Result<CapacityPool> pool = ParseCapacityPool(object);
  if (!pool.ok()) return pool.error();
  into.pools[pool->name] = *pool;
  return {};
}

}  // namespace

Result<> AddManifests(std::string_view text, std::string_view file_name, Manifests& into) {
  return VisitObjects(text, file_name, [&](const Json& object) { return AddObject(object, into); });
}

Result<Manifests> ReadManifests(const std::vector<std::string>& paths) {
  Manifests manifests;
  const Result<> read = VisitFiles(paths, [&](const Json& object) { return AddObject(object, manifests); });
  if (!read.ok()) return read.error();
  return manifests;
}

}  // namespace spillway
