#include "lib/api/bulk.h"

#include <vector>

namespace spillway {

Result<> CheckBulk(const Json& value, size_t max_values) {
  size_t values = 1;
  for (std::vector<std::pair<const Json*, int>> unseen = {{&value, 1}}; !unseen.empty();) {
    const auto [next, depth] = unseen.back();
    unseen.pop_back();
    if (depth > kMaxDepth) return Fail("is nested more than {} deep", kMaxDepth);
    if (!next->is_structured()) continue;
    values += next->size();
    if (values > max_values) return Fail("has more than {} values", max_values);
    for (const Json& item : *next) unseen.emplace_back(&item, depth + 1);
  }
  return {};
}

}  // namespace spillway
