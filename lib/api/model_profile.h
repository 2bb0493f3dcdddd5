#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/latency_curve.h"

namespace spillway {

// A batch size that could not be served, such as for "OutOfMemory" or "AnswersDiffer".
struct BatchFailure {
  int size = 1;
  std::string failure;

  bool operator==(const BatchFailure&) const = default;
};

// One way to run a variant, and how fast it was with `concurrency` batches in flight.
struct Shape {
  Resources resources;   // For a node pool.
  std::string endpoint;  // For a serverless pool.
  int concurrency = 1;
  Seconds startup{};
  Labels parameters;
  bool answers_checked =
      false;             // Whether its batches are known to give each row the answer that it gets alone.
  LatencyCurve batches;  // Only sizes below the smallest that failed.
  std::vector<BatchFailure> failures;

  bool operator==(const Shape&) const = default;
};

struct ModelProfile {
  std::string ns;
  std::string name;

  std::string service;
  std::string variant;
  std::string pool;
  std::optional<std::string> revision;
  std::optional<std::string> template_hash;
  std::vector<Shape> shapes;

  // Whether this was measured on `current` as it now stands, as far as the profile records.
  [[nodiscard]] bool Describes(const Variant& current) const;
  bool operator==(const ModelProfile&) const = default;
};

// Refuses what the cluster would, unknown fields included, naming the field's path.
Result<ModelProfile> ParseModelProfile(const Json& object);
Json ToJson(const ModelProfile& profile);

}  // namespace spillway
