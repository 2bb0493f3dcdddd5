#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lib/api/model_profile.h"
#include "profiler/reading.h"

namespace spillway::profiler {

// A YAML file of ModelProfiles, to which shapes are added.
class ProfileFile {
 public:
  // Reads the file at `path`. A missing file counts as empty. A file that holds anything but ModelProfiles is
  // refused, because writing it back would lose its comments.
  static Result<ProfileFile> Read(const std::filesystem::path& path);

  // Adds the shapes of `measured` to the profile of the same service, variant, pool and revision. They
  // replace the shapes that have the same setup, or a setup in `superseded`. A profile of another revision is
  // kept, for a rollback.
  Result<> Add(ModelProfile measured, std::vector<Setup> superseded = {});

  [[nodiscard]] std::string Yaml() const;

 private:
  std::vector<Json> documents_;
  std::vector<ModelProfile> profiles_;  // The parsed form of `documents_`, in the same order.
};

Setup SetupOf(const Shape& shape);

}  // namespace spillway::profiler
