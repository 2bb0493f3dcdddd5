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
  // One that does not exist is empty. One that holds anything but ModelProfiles is refused, as writing it
  // back would lose its comments.
  static Result<ProfileFile> Read(const std::filesystem::path& path);

  // Adds `measured`'s shapes to the profile of the same service, variant, pool and revision, in place of any
  // with their setups or with one of `superseded`. A profile of another revision is kept, for a rollback.
  Result<> Add(ModelProfile measured, std::vector<Setup> superseded = {});

  [[nodiscard]] std::string Yaml() const;

 private:
  std::vector<Json> documents_;
  std::vector<ModelProfile> profiles_;  // The same, as values.
};

Setup SetupOf(const Shape& shape);

}  // namespace spillway::profiler
