#include "lib/kube/paths.h"

#include <format>

#include "lib/text/url.h"

namespace spillway::kube {

std::string Resource::Collection(std::string_view ns) const {
  return std::format("{}{}{}/{}", GroupPath(api_version), ns.empty() ? "" : "/namespaces/", PercentEncode(ns),
                     plural);
}

std::string Resource::Path(std::string_view ns, std::string_view name) const {
  return Collection(ns) + "/" + PercentEncode(name);
}

std::string GroupPath(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  if (slash == std::string_view::npos) return "/api/" + PercentEncode(api_version);
  return "/apis/" + PercentEncode(api_version.substr(0, slash)) + "/" +
         PercentEncode(api_version.substr(slash + 1));
}

std::string WithQuery(std::string_view path, std::string_view name, std::string_view value) {
  return std::format("{}{}{}={}", path, path.find('?') == std::string_view::npos ? '?' : '&', name,
                     PercentEncode(value));
}

std::string Key(std::string_view ns, std::string_view name) {
  return std::format("{}{}{}", ns, ns.empty() ? "" : "/", name);
}

std::string KeyOf(const Json& object) {
  return Key(TextAt(object, "/metadata/namespace"), TextAt(object, "/metadata/name"));
}

}  // namespace spillway::kube
