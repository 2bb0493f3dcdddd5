#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "lib/text/text_file.h"

namespace spillway::profiler {

// Keeps the runs whose `property` equals `wanted` or is empty. If `wanted` is empty, all runs that have the
// property must have the same value, unless `several` is true. An error names the `flag` that gives `wanted`.
template <typename Run, typename Property>
Result<> Pick(std::vector<Run>& runs, std::string_view flag, const std::string& wanted,
              const Property& property, bool several = false) {
  constexpr size_t kMostListed = 30;  // A few lines of a message.
  std::set<std::string> values;
  for (const Run& run : runs) values.insert(std::invoke(property, run));
  values.erase("");
  std::vector<std::string> listed(values.begin(), values.end());
  if (listed.size() > kMostListed) {
    listed.resize(kMostListed);
    listed.push_back(std::format("and {} more", values.size() - kMostListed));
  }
  const std::string choices = Printable(Join(listed, ", "));
  if (wanted.empty())
    return values.size() <= 1 || several ? Result<>() : Fail("choose one of {} with {}", choices, flag);
  std::erase_if(runs, [&](const Run& run) {
    const std::string& value = std::invoke(property, run);
    return !value.empty() && value != wanted;
  });
  return runs.empty() ? Fail("has no run for {} {}, only for {}", flag, wanted, choices) : Result<>();
}

}  // namespace spillway::profiler
