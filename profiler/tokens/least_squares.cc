#include "profiler/tokens/least_squares.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace spillway::profiler {
namespace {

using Vector = std::vector<double>;

constexpr int kMostSteps = 40;
constexpr int kTriesForStep = 6;
// Slopes are taken over each of these distances in turn. A long one steps over the jumps, and a short one
// finds the bottom.
constexpr std::array kSlopeDistances = {0.3, 0.1, 0.03, 0.01};
// No coordinate moves further in one step, since the slopes say little of what is far away.
constexpr double kLongestStep = 1.5;
// The search with one distance ends at a step that gains less than this part.
constexpr double kLeastGain = 1e-3;

double Dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Solves equations whose matrix is positive definite. Each row ends with its right side.
Vector Solve(std::vector<Vector> rows) {
  const size_t size = rows.size();
  for (size_t pivot = 0; pivot < size; ++pivot) {
    for (size_t row = 0; row < size; ++row) {
      const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (size_t column = pivot; column <= size; ++column) rows[row][column] -= factor * rows[pivot][column];
    }
  }
  Vector solution(size);
  for (size_t row = 0; row < size; ++row) solution[row] = rows[row][size] / rows[row][row];
  return solution;
}

// The point that is best if the errors are straight in each coordinate. More `damping` keeps it nearer.
Vector StepFrom(Vector point, const Vector& errors, const std::vector<Vector>& slopes, double damping) {
  std::vector<Vector> rows(point.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const Vector& other : slopes) rows[row].push_back(Dot(slopes[row], other));
    rows[row][row] += damping;
    rows[row].push_back(-Dot(slopes[row], errors));
  }
  const Vector step = Solve(std::move(rows));
  for (size_t i = 0; i < point.size(); ++i) point[i] += std::clamp(step[i], -kLongestStep, kLongestStep);
  return point;
}

Minimum Descend(Vector start, const std::function<Vector(const Vector&)>& errors, double distance) {
  Vector here = errors(start);
  Minimum best{.point = std::move(start), .squares = Dot(here, here)};
  double damping = 0.01;
  for (int step = 0; step < kMostSteps; ++step) {
    std::vector<Vector> slopes;
    for (size_t i = 0; i < best.point.size(); ++i) {
      Vector moved = best.point;
      moved[i] += distance;
      Vector& slope = slopes.emplace_back(errors(moved));
      for (size_t error = 0; error < here.size(); ++error)
        slope[error] = (slope[error] - here[error]) / distance;
    }
    const double before = best.squares;
    for (int tries = 0; tries < kTriesForStep && best.squares == before; ++tries) {
      Vector point = StepFrom(best.point, here, slopes, damping);
      Vector there = errors(point);
      const double squares = Dot(there, there);
      damping *= squares < before ? 0.2 : 5;
      if (squares >= before) continue;
      best = {.point = std::move(point), .squares = squares};
      here = std::move(there);
    }
    if (best.squares > (1 - kLeastGain) * before) break;
  }
  return best;
}

}  // namespace

Minimum LeastSquares(Vector start, const std::function<Vector(const Vector&)>& errors) {
  Minimum best{.point = std::move(start)};
  for (const double distance : kSlopeDistances) best = Descend(std::move(best.point), errors, distance);
  return best;
}

}  // namespace spillway::profiler
