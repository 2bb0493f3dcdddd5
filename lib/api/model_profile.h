#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/engine.h"
#include "lib/api/inference_service.h"
#include "lib/api/latency_curve.h"

namespace spillway {

// A batch size that failed in profiling, with a reason such as "OutOfMemory" or "AnswersDiffer".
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
  int neighbours = 0;  // The other servers that were busy on its GPU while it was measured.
  // Whether batches are known to give each row the same answer that it gets alone.
  bool answers_checked = false;
  LatencyCurve batches;  // Only sizes below the smallest that failed.
  std::vector<BatchFailure> failures;
  // A language model's shape has one of these in place of batches: `engine` on nodes, and `api_speed` at an
  // endpoint. Its `concurrency` counts requests.
  std::optional<Engine> engine;
  std::optional<ApiSpeed> api_speed;

  [[nodiscard]] bool CountsTokens() const { return engine || api_speed; }

  bool operator==(const Shape&) const = default;
};

// The measured speed of one variant of one service on one pool. crds/ describes each field.
struct ModelProfile {
  std::string ns;
  std::string name;

  std::string service;
  std::string variant;
  std::string pool;
  std::optional<std::string> revision;
  std::optional<std::string> template_hash;
  std::vector<Shape> shapes;

  // Whether the profile still applies to `current`, judging by the revision and template hash
  // that it records.
  [[nodiscard]] bool Describes(const Variant& current) const;
  bool operator==(const ModelProfile&) const = default;
};

// Parses and validates a ModelProfile as the API server would. An unknown field is an error too. An error
// names the field's path.
Result<ModelProfile> ParseModelProfile(const Json& object);
Json ToJson(const ModelProfile& profile);

}  // namespace spillway
