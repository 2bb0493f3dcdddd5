#pragma once

// Tells apart nodes that have one instance type but are not alike, as where a type is sold in many sizes.

#include "controllers/pool/suggestions.h"

namespace spillway {

// Whether a resource's name is that of a device, such as nvidia.com/gpu.
bool IsDevice(std::string_view resource);

// Sorts `nodes` into lists of those that are alike. If they are `of_one_group`, a node that does not yet list
// a device is taken to have it.
std::vector<std::vector<PoolSuggestion::Node>> SortBySize(std::vector<PoolSuggestion::Node> nodes,
                                                          bool of_one_group);

// The key of a label that has one value in each of `sizes`, and another in each. Empty if there is none.
std::string LabelOfSize(const std::vector<std::vector<PoolSuggestion::Node>>& sizes);

}  // namespace spillway
