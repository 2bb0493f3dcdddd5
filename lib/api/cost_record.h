#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/units.h"

namespace spillway {

// Dollars, by what they were for.
struct Charges {
  double nodes = 0;  // The room that replicas requested.
  double calls = 0;  // Calls to functions, and transfer.
  double tokens = 0;
  double gateways = 0;
  double profiling = 0;

  // Each member with its name, as records, metrics and `spillway cost` have it.
  using Kinds = std::array<std::pair<std::string_view, double Charges::*>, 5>;
  static const Kinds kKinds;

  [[nodiscard]] double Total() const;
  void Add(const Charges& other, double times = 1);
  bool operator==(const Charges&) const = default;
};

// What all services and pools cost from one Unix second until another: a CostRecord's spec. It outlasts the
// services that it names.
struct CostRecord {
  struct Name {
    std::string ns;
    std::string name;

    auto operator<=>(const Name&) const = default;
  };
  struct Line {
    Labels labels;  // The service's, as they last were.
    Charges charges;
    double seconds = 0;       // For how long the service existed.
    int64_t calls_until = 0;  // The first second whose calls have not been counted.

    bool operator==(const Line&) const = default;
  };

  int64_t from = 0;
  int64_t until = 0;
  std::map<Name, Line> services;
  std::map<std::string, double> idle;  // By pool: the room that no service requested.

  // Adds the amounts of `later`, multiplied by `times`, and takes its labels.
  void Add(const CostRecord& later, double times = 1);
  bool operator==(const CostRecord&) const = default;
};

// Fails for a spec that is damaged, or has a later format than this release knows.
Result<CostRecord> ParseCostRecord(const Json& spec);
Json ToJson(const CostRecord& record);

}  // namespace spillway
