#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/objective.h"
#include "lib/api/selector.h"
#include "lib/api/units.h"
#include "lib/convert/neighbours.h"
#include "lib/convert/original.h"
#include "lib/convert/sources.h"

namespace spillway::convert {

// The user's flags, which supply what the original object does not say.
struct Options {
  Objective objective;
  std::optional<double> percentile;
  std::vector<std::string> pools;
  bool manage = false;

  std::string name;
  std::string protocol;
  std::string model;
  std::string container;
  int port = 0;
  std::string storage_uri;
  std::string downloader_image;
};

// What the original's kind implies for a setting, where neither a flag nor the server's command line tells.
struct Clue {
  std::string value;
  bool is_certain = false;  // If not, the user is told of the guess.
};

// A model server as it runs today, whichever kind of object describes it.
struct Workload {
  std::string target;  // The Deployment that has its pods.
  Selector selector;   // The selector of `target`.
  Json pod;            // The pod template of `target`.
  std::string container;
  std::string transformer;  // The container of a KServe transformer that takes the requests first, if any.
  int port = 0;
  int grpc_port = 0;         // See Variant::grpc_port.
  std::string runtime_type;  // See ServerType.
  Clue protocol;
  Clue model;
  Json spec = Json::object();  // The fields of an InferenceService's spec that its settings become.
};

// Read a Workload from a Deployment, or from KServe's InferenceService or LLMInferenceService. All remove
// from `original` the fields that they convert, and list the rest in its notes.
Result<Workload> ReadDeployment(Original& original, const Neighbours& neighbours, const Options& options);
Result<Workload> ReadKServe(Original& original, const Neighbours& neighbours, Sources& sources,
                            const Options& options);
Result<Workload> ReadLlmService(Original& original, Sources& sources, const Options& options);

// A valid InferenceService named `name`, which can run beside the original.
Result<Json> ToInferenceService(Workload workload, const std::string& name, const Neighbours& neighbours,
                                const Options& options, Original& original);

}  // namespace spillway::convert
