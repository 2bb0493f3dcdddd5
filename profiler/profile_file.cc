#include "profiler/profile_file.h"

#include <algorithm>

#include "lib/api/yaml.h"
#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

bool SameSubject(const ModelProfile& a, const ModelProfile& b) {
  const auto compatible = [](const auto& x, const auto& y) { return !x || !y || x == y; };
  return a.ns == b.ns && a.service == b.service && a.variant == b.variant && a.pool == b.pool &&
         compatible(a.revision, b.revision) && compatible(a.template_hash, b.template_hash);
}

}  // namespace

Setup SetupOf(const Shape& shape) {
  return {.resources = shape.resources,
          .endpoint = shape.endpoint,
          .concurrency = shape.concurrency,
          .parameters = shape.parameters};
}

Result<ProfileFile> ProfileFile::Read(const std::filesystem::path& path) {
  ProfileFile file;
  if (!std::filesystem::is_regular_file(path)) return file;
  const Result<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return text.error();
  Result<std::vector<Json>> documents = ParseYaml(*text);
  if (!documents.ok()) return Fail("{}: {}", path.string(), documents.error().message);
  file.documents_ = *std::move(documents);
  for (const Json& document : file.documents_) {
    if (TextAt(document, "/kind") != "ModelProfile") {
      return Fail("{} holds more than ModelProfiles; give --output a file of its own", path.string());
    }
    Result<ModelProfile> profile = ParseModelProfile(document);
    if (!profile.ok()) return Fail("{}: {}", path.string(), profile.error().message);
    file.profiles_.push_back(*std::move(profile));
  }
  return file;
}

Result<> ProfileFile::Add(ModelProfile measured, std::vector<Setup> superseded) {
  const auto same =
      std::ranges::find_if(profiles_, [&](const ModelProfile& old) { return SameSubject(old, measured); });
  if (same != profiles_.end()) {
    std::ranges::transform(measured.shapes, std::back_inserter(superseded), SetupOf);
    std::vector<Shape> kept = same->shapes;
    std::erase_if(kept,
                  [&](const Shape& shape) { return std::ranges::count(superseded, SetupOf(shape)) > 0; });
    measured.shapes.insert(measured.shapes.begin(), kept.begin(), kept.end());
    if (!measured.revision) measured.revision = same->revision;
    if (!measured.template_hash) measured.template_hash = same->template_hash;
  } else if (std::ranges::count(profiles_, measured.name, &ModelProfile::name) > 0) {
    measured.name += '-' + Fingerprint({measured.revision.value_or(""), measured.template_hash.value_or("")});
  }

  // Validate the profile, so that nothing is written that the cluster would refuse.
  const Json document = ToJson(measured);
  Result<ModelProfile> checked = ParseModelProfile(document);
  if (!checked.ok()) return checked.error();
  if (same != profiles_.end()) {
    documents_[same - profiles_.begin()]["spec"] = document["spec"];
    same->shapes = checked->shapes;
  } else {
    documents_.push_back(document);
    profiles_.push_back(*std::move(checked));
  }
  return {};
}

std::string ProfileFile::Yaml() const {
  std::vector<std::string> texts(documents_.size());
  std::ranges::transform(documents_, texts.begin(), ToYaml);
  return Join(texts, "---\n");
}

}  // namespace spillway::profiler
