#include "lib/workload/samples.h"

#include "lib/text/json_file.h"
#include "lib/text/text_file.h"

namespace spillway {

Result<std::vector<std::string>> ReadSamples(const std::filesystem::path& path) {
  constexpr size_t kMaxLines = 1'000'000;
  Result<TextFile> file = TextFile::Open(path, {.line_mebibytes = 64, .file_mebibytes = kMaxSampleMebibytes});
  if (!file.ok()) return file.error();

  std::vector<std::string> bodies;
  std::optional<Error> not_json;
  while (const std::optional<Line> line = file->Next()) {
    if (bodies.size() == kMaxLines)
      return file->Fault("has over a million lines; a few dozen samples will do");
    if (const Result<> checked = CheckJsonText(line->text, line->text.size()); !checked.ok())
      return file->Fault(line->number, checked.error().message);
    if (!not_json && !Json::accept(line->text)) {
      not_json = file->Fault(line->number, "is not JSON; samples are whole request bodies, one a line");
      if (!bodies.empty()) return *not_json;
    }
    bodies.emplace_back(Trim(line->text));
  }
  if (!file->status().ok()) return file->status().error();
  if (!not_json) return bodies;
  std::string whole = Join(bodies, "");
  if (!whole.starts_with('{') || !Json::accept(whole)) return *not_json;
  if (const Result<> checked = CheckJsonText(whole, whole.size()); !checked.ok())
    return file->Fault(checked.error().message);
  return std::vector{std::move(whole)};
}

std::string AsJsonLine(std::string reply) {
  if (!Json::accept(reply)) return Dump(reply);
  std::erase_if(reply, [](char c) { return c == '\n' || c == '\r'; });
  return reply;
}

}  // namespace spillway
