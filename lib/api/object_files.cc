#include "lib/api/object_files.h"

#include <set>

#include "lib/api/yaml.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;

// `place` says where the object stands in its file, for one that has no name to go by.
Result<> Visit(const Json& object, const std::string& place, const ObjectVisitor& visit) {
  const std::string kind = TextAt(object, "/kind");
  if (kind.empty() || TextAt(object, "/apiVersion").empty())
    return Fail("{}: needs apiVersion and kind", place);

  if (const Json& items = At(object, "/items"); kind.ends_with("List") && items.is_array()) {
    for (size_t i = 0; i < items.size(); ++i) {
      const Result<> visited = Visit(items[i], std::format("{}, items[{}]", place, i), visit);
      if (!visited.ok()) return visited.error();
    }
    return {};
  }
  const Result<> visited = visit(object);
  if (visited.ok()) return {};
  const std::string name = TextAt(object, "/metadata/name");
  return Fail("{}: {}", name.empty() ? place : kind + " " + name, visited.error().message);
}

std::set<fs::path> FilesAt(const std::string& path) {
  if (path == "-") return {"/dev/stdin"};
  std::error_code error;
  const fs::directory_iterator folder(path, error);
  if (error) return {path};
  std::set<fs::path> files;
  for (const fs::path& file : folder) {
    const fs::path extension = file.extension();
    if (extension == ".yaml" || extension == ".yml" || extension == ".json") files.insert(file);
  }
  return files;
}

}  // namespace

Result<> VisitObjects(std::string_view text, std::string_view file_name, const ObjectVisitor& visit) {
  const Result<std::vector<Json>> documents = ParseYaml(text);
  if (!documents.ok()) return Fail("{}: {}", file_name, documents.error().message);
  for (size_t i = 0; i < documents->size(); ++i) {
    const Result<> visited = Visit((*documents)[i], std::format("document {}", i + 1), visit);
    if (!visited.ok()) return Fail("{}: {}", file_name, visited.error().message);
  }
  return {};
}

Result<> VisitFiles(const std::vector<std::string>& paths, const ObjectVisitor& visit) {
  for (const std::string& path : paths) {
    for (const fs::path& file : FilesAt(path)) {
      const Result<std::string> text = ReadSmallFile(file);
      if (!text.ok()) return text.error();
      const Result<> visited = VisitObjects(*text, file.string(), visit);
      if (!visited.ok()) return visited.error();
    }
  }
  return {};
}

}  // namespace spillway
