#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// What to convert, and how.
struct Request {
  std::string object;  // Such as "deployment/embed". If it is empty, all that the files have.
  std::vector<std::string> files;
  kube::ClusterChoice cluster;
  Options options;
};

struct Conversion {
  std::string resources;  // The InferenceServices, as YAML.
  std::string notes;      // What was dropped, and what the user should check.
};

// Fails unless every object converts, so that a part is never applied for the whole. It changes nothing.
Result<Conversion> Convert(const Request& request);

}  // namespace spillway::convert
