#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// What to convert, and how.
struct Request {
  std::string object;  // Such as "deployment/embed". If empty, every workload in the files.
  std::vector<std::string> files;
  kube::ClusterChoice cluster;
  Options options;
};

struct Conversion {
  std::string resources;  // The InferenceServices, as YAML.
  std::string notes;      // What was dropped, and what the user should check.
};

// Converts the requested objects, without changing the cluster or any file. Fails unless every object
// converts, so that the user cannot mistake a partial result for the whole.
Result<Conversion> Convert(const Request& request);

}  // namespace spillway::convert
