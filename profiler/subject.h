#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/manifest.h"
#include "profiler/reading.h"

namespace spillway {

// The options that say which variant and pool a profile is for, and where it is written.
struct SubjectOptions {
  std::vector<std::string> files;
  std::string service;
  std::string variant;
  std::string pool;
  std::string endpoint;
  std::vector<std::string> resources;   // Each "cpu=1,memory=512Mi".
  std::vector<std::string> parameters;  // Each "NAME=a,b".
  std::optional<Seconds> startup;
  int neighbours = 0;  // See Shape::neighbours.
  // For a language model.
  bool counts_tokens = false;  // Also true if the service's objective says so.
  std::optional<int> cache_tokens;
  std::optional<int> max_tokens;

  std::string output;  // "-" for standard output.
};

// What is being profiled: a variant on a pool, with what the manifests say of it. Without manifests, only the
// names are known.
class Subject {
 public:
  // Finds the subject that the options name, filling in any name that the manifests leave no doubt about.
  static Result<Subject> Find(const SubjectOptions& options);

  // Every combination of the parameters, the resources and `concurrencies`. The first setup has the first
  // value of each.
  [[nodiscard]] Result<std::vector<profiler::Setup>> Grid(std::vector<int> concurrencies) const;
  // The start-up time from the options, or else that of an earlier profile.
  [[nodiscard]] Result<Seconds> Startup() const;

  // Whether `Cost` is in dollars. If not it is in core-seconds, which still ranks setups.
  [[nodiscard]] bool HasPrices() const { return pool.has_value(); }
  // The cost of one row, when a batch of `size` takes `time` and the replica is always busy.
  [[nodiscard]] double Cost(const profiler::Setup& setup, int size, Seconds time) const;

  // Checks that Save can work. Call before measuring, so that a bad output fails early.
  [[nodiscard]] Result<> CheckOutput() const;
  [[nodiscard]] Result<> Save(std::vector<Shape> shapes,
                              const std::vector<profiler::Setup>& superseded = {}) const;

  SubjectOptions options;  // The options, with the names filled in.
  std::optional<InferenceService> service;
  std::optional<Variant> variant;
  std::optional<Endpoint> endpoint;
  std::optional<CapacityPool> pool;

 private:
  Result<> Choose(const Manifests& manifests);
  Result<> ChoosePlace(const Variant& chosen);
  [[nodiscard]] Result<std::vector<Resources>> ResourceChoices() const;
  [[nodiscard]] ModelProfile EmptyProfile() const;

  std::vector<ModelProfile> earlier_;
};

}  // namespace spillway
