#include "lib/text/json_file.h"

#include "lib/api/bulk.h"
#include "lib/text/text_file.h"

namespace spillway {

Result<> CheckJsonText(std::string_view text, size_t max_values) {
  int depth = 0;
  size_t values = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (c == '\\') ++i;
    if (quoted) continue;
    if (c == ']' || c == '}') --depth;
    if (c == '[' || c == '{') ++depth;
    if (c == '[' || c == '{' || c == ',' || c == ':') ++values;
    if (depth > kMaxDepth) return Fail("is nested more than {} deep", kMaxDepth);
    if (values > max_values) return Fail("has more than {} values", max_values);
  }
  return {};
}

Result<Json> ParseJson(std::string_view text, size_t max_values) try {
  if (const Result<> checked = CheckJsonText(text, max_values); !checked.ok()) return checked.error();
  return Json::parse(text);
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  return Fail("is not JSON: {}", what.substr(what.find(' ') + 1));
}

Result<Json> ReadJsonFile(const std::filesystem::path& path) {
  constexpr size_t kMaxMebibytes = 8;
  Result<TextFile> file =
      TextFile::Open(path, {.line_mebibytes = kMaxMebibytes, .file_mebibytes = kMaxMebibytes});
  const Result<std::string> text = file.ok() ? file->ReadRest(kMaxMebibytes) : file.error();
  if (!text.ok()) return text.error();
  Result<Json> json = ParseJson(*text, 1'000'000);
  return json.ok() ? std::move(json) : file->Fault(json.error().message);
}

}  // namespace spillway
