#pragma once

#include <string>

#include "profiler/sweep.h"

namespace spillway::profiler {

// A sweep's findings so far, in a file, so that it can be resumed.
struct Journal {
  std::string path;      // If empty, nothing is saved.
  std::string identity;  // Differs between sweeps whose findings must not be mixed.

  [[nodiscard]] bool Exists() const;
  // Returns the points of `grid` with their saved findings. Fails if the file has another `identity`.
  [[nodiscard]] Result<std::vector<GridPoint>> Resume(const std::vector<Setup>& grid,
                                                      const std::vector<int>& sizes) const;
  [[nodiscard]] Result<> Save(const Sweep& sweep) const;
  void Discard() const;
};

}  // namespace spillway::profiler
