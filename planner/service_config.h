#pragma once

#include <vector>

#include "planner/catalog.h"
#include "planner/search/ratings.h"

namespace spillway {

// A service as it is declared, with its pools and all that it could run there.
struct ServiceConfig {
  InferenceService service;
  CapacityPools pools;
  Catalog catalog;

  // The service's name in the market: "NAMESPACE/NAME".
  [[nodiscard]] std::string key() const { return service.ns + "/" + service.name; }
  // The fleet made of those `groups` whose shape is still in the catalog, perhaps with a new template.
  [[nodiscard]] Fleet FleetOf(const std::vector<Group>& groups) const;
  // The groups that would run `fleet`, in order of name.
  [[nodiscard]] std::vector<Group> GroupsOf(const Fleet& fleet, const Ratings& ratings) const;
};

}  // namespace spillway
