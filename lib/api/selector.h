#pragma once

#include <string>
#include <vector>

#include "lib/api/resources.h"

namespace spillway {

class Fields;

// A Kubernetes label selector. An empty one selects everything.
struct Selector {
  struct Requirement {
    std::string key;
    bool negated = false;
    std::vector<std::string> values;  // If empty, any value of the key matches.

    bool operator==(const Requirement&) const = default;
  };
  std::vector<Requirement> requirements;

  [[nodiscard]] bool Selects(const Labels& labels) const;
  // The selector in the form of the API's `labelSelector` parameter, such as "app in (a,b),!canary".
  [[nodiscard]] std::string Query() const;
  bool operator==(const Selector&) const = default;
};

// Reads `matchLabels` and `matchExpressions`.
Selector ReadSelector(Fields& fields);

}  // namespace spillway
