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

  // What the market knows the service by.
  [[nodiscard]] std::string key() const { return service.ns + "/" + service.name; }
  // The groups that are still options, perhaps with a new template.
  [[nodiscard]] Fleet FleetOf(const std::vector<Group>& groups) const;
  [[nodiscard]] std::vector<Group> GroupsOf(const Fleet& fleet, const Ratings& ratings) const;
};

}  // namespace spillway
