#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/manifest.h"
#include "profiler/reading.h"

namespace spillway {

// The flags that say whose profile this is and where it goes.
struct SubjectOptions {
  std::vector<std::string> files;
  std::string service;
  std::string variant;
  std::string pool;
  std::string endpoint;
  std::vector<std::string> resources;   // Each "cpu=1,memory=512Mi".
  std::vector<std::string> parameters;  // Each "NAME=a,b".
  std::optional<Seconds> startup;
  std::string output;  // "-" for standard output.
};

// A variant on a pool, with what the manifests say of it. Without manifests there are only the names.
class Subject {
 public:
  // Takes from the manifests whatever they leave no doubt about.
  static Result<Subject> Find(const SubjectOptions& flags);

  // Every combination of the parameters, the resources and `concurrencies`, with the first of each first.
  [[nodiscard]] Result<std::vector<profiler::Setup>> Grid(std::vector<int> concurrencies) const;
  // The flag's start-up time, or else that of an earlier profile.
  [[nodiscard]] Result<Seconds> Startup() const;

  // Whether `Cost` is in dollars. If not it is in core-seconds, which still ranks setups.
  [[nodiscard]] bool HasPrices() const { return pool.has_value(); }
  // Of one row, when a batch of `size` takes `time` and the replica is always busy.
  [[nodiscard]] double Cost(const profiler::Setup& setup, int size, Seconds time) const;

  // Whether Save can work; for asking before the measuring.
  [[nodiscard]] Result<> CheckOutput() const;
  [[nodiscard]] Result<> Save(std::vector<Shape> shapes,
                              const std::vector<profiler::Setup>& superseded = {}) const;

  SubjectOptions flags;  // With the names filled in.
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
