#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Charts as SVG that stands alone as a file or goes inside a page. Every string is shown as text.

namespace spillway::report {

enum class Style : uint8_t {
  kLine,
  kDashed,  // For a limit, such as the objective.
  kSteps,   // Each value holds until the next.
  kArea,    // Steps, filled down to zero.
  kDots,
  kBand,  // Steps, filled between `y` and `y_from`.
};

struct Dot {
  double x = 0;
  double y = 0;       // NaN breaks a line.
  std::string label;  // Shown on hover, for kDots.
  double y_from = 0;
};

struct Curve {
  std::string name;  // For the legend.
  Style style = Style::kLine;
  std::vector<Dot> dots;  // All are drawn, so keep them to a few thousand.
};

enum class Scale : uint8_t {
  kLinear,  // Includes zero.
  kLog,     // Leaves out what is not above zero.
  kTime,    // Seconds, marked in s, m, h or d.
};

struct Axis {
  std::string title;
  Scale scale = Scale::kLinear;
};

struct Chart {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Curve> curves;
};

struct Bar {
  std::string name;
  std::vector<double> parts;  // Stacked, in the order of BarChart::parts.
  std::string note;           // Written after the bar, such as its total.
};

struct BarChart {
  std::string title;
  std::vector<std::string> parts;  // For the legend.
  std::vector<Bar> bars;           // From the top.
};

std::string ToSvg(const Chart& chart);
std::string ToSvg(const BarChart& chart);

}  // namespace spillway::report
