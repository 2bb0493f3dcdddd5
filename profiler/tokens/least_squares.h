#pragma once

#include <functional>
#include <vector>

namespace spillway::profiler {

struct Minimum {
  std::vector<double> point;
  double squares = 0;  // The sum of the squares of the errors there.
};

// Finds a point near `start` at which the sum of the squares of `errors` is least, by Levenberg and
// Marquardt's method. The coordinates should be logarithms, or of a like scale. `errors` may have small
// jumps, and always gives as many.
Minimum LeastSquares(std::vector<double> start,
                     const std::function<std::vector<double>(const std::vector<double>&)>& errors);

}  // namespace spillway::profiler
