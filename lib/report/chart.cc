#include "lib/report/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/report/table.h"

namespace spillway::report {
namespace {

constexpr double kWidth = 880;
constexpr double kRight = kWidth - 24;
constexpr double kTop = 60;
constexpr double kBottom = 260;
constexpr double kLetterWidth = 7.6;  // Of a digit, in the widest of the usual fonts.

// Okabe and Ito's palette, which colour-blind readers can tell apart.
const char* Colour(size_t index) {
  constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#e69f00",
                                   "#cc79a7", "#56b4e9", "#555555"};
  return kColours[index % kColours.size()];
}

std::string Text(double x, double y, std::string_view text, std::string_view attributes = "") {
  return std::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, EscapeHtml(text));
}

std::string Box(double x, double y, double width, double height, std::string_view colour) {
  return std::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\"/>\n", x,
                     y, width, height, colour);
}

double TextWidth(std::string_view text) { return kLetterWidth * static_cast<double>(text.size()); }

std::string Frame(std::string_view title, const std::vector<std::string>& legend, double height,
                  std::string_view body) {
  std::string svg = std::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\" "
      "font-family=\"system-ui, sans-serif\" font-size=\"12\" fill=\"#333\">\n",
      kWidth, height, EscapeHtml(title));
  svg += Box(0, 0, kWidth, height, "#fff") + Text(8, 20, title, R"(font-size="15" font-weight="600")");
  double x = 8;
  for (size_t i = 0; i < legend.size(); ++i) {
    if (legend[i].empty()) continue;
    svg += Box(x, 32, 10, 10, Colour(i)) + Text(x + 15, 41, legend[i]);
    x += 32 + TextWidth(legend[i]);
  }
  return svg.append(body).append("</svg>\n");
}

// Maps one axis' values to pixels, and chooses round values to mark.
class Ruler {
 public:
  Ruler(const Chart& chart, Scale scale, double Dot::* field, double from, double to)
      : scale_(scale), from_(from), to_(to) {
    double low = scale == Scale::kLinear ? 0 : kUnlimited;
    double high = scale == Scale::kLinear ? 0 : -kUnlimited;
    for (const Curve& curve : chart.curves) {
      for (const Dot& dot : curve.dots) {
        if (!Shows(dot.*field)) continue;
        low = std::min(low, Warp(dot.*field));
        high = std::max(high, Warp(dot.*field));
      }
    }
    if (low > high) low = high = 0;
    if (low == high) high += 1;
    step_ = RoundStep((high - low) / (scale == Scale::kTime ? 10 : 5));
    low_ = scale == Scale::kTime ? low : std::floor(low / step_) * step_;
    high_ = scale == Scale::kTime ? high : std::ceil(high / step_) * step_;
  }

  [[nodiscard]] bool Shows(double value) const { return std::isfinite(Warp(value)); }
  [[nodiscard]] double Pixel(double value) const {
    return from_ + ((Warp(value) - low_) / (high_ - low_) * (to_ - from_));
  }

  [[nodiscard]] std::vector<double> Marks() const {
    std::vector<double> marks;
    for (int i = 0; i <= static_cast<int>(((high_ - low_) / step_) + 1); ++i) {
      const double mark = (std::ceil((low_ / step_) - 1e-9) + i) * step_;
      if (mark > high_ + (step_ / 1000)) break;
      marks.push_back(scale_ == Scale::kLog ? std::pow(10, mark) : mark);
      if (scale_ != Scale::kLog || high_ - low_ > 2 || mark >= high_) continue;
      marks.insert(marks.end(), {2 * std::pow(10, mark), 5 * std::pow(10, mark)});
    }
    return marks;
  }

  [[nodiscard]] std::string Label(double mark) const {
    if (scale_ != Scale::kTime) return std::abs(mark) >= 1000 ? ShowCount(mark) : std::format("{:.4g}", mark);
    if (step_ >= 86'400) return std::format("{:g}d", mark / 86'400);
    if (step_ >= 3600) return std::format("{:g}h", mark / 3600);
    return step_ >= 60 ? std::format("{:g}m", mark / 60) : std::format("{:g}s", mark);
  }

 private:
  [[nodiscard]] double Warp(double value) const { return scale_ == Scale::kLog ? std::log10(value) : value; }

  [[nodiscard]] double RoundStep(double least) const {
    if (scale_ == Scale::kLog) return std::ceil(least);
    if (scale_ == Scale::kTime && least > 10) {
      for (const double step : {15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10'800, 21'600, 43'200}) {
        if (step >= least) return step;
      }
      return std::ceil(least / 86'400) * 86'400;
    }
    const double decade = std::pow(10, std::floor(std::log10(least)));
    for (const double multiple : {1, 2, 5}) {
      if (multiple * decade >= least) return multiple * decade;
    }
    return 10 * decade;
  }

  Scale scale_;
  double from_;
  double to_;
  double low_ = 0;
  double high_ = 1;
  double step_ = 1;
};

// Where the plot starts: past the y axis' title and its longest label.
double LeftEdge(const Ruler& y) {
  double left = 72;
  for (const double mark : y.Marks()) left = std::max(left, 32 + TextWidth(y.Label(mark)));
  return left;
}

std::string Grid(const Chart& chart, const Ruler& x, const Ruler& y) {
  const double left = LeftEdge(y);
  constexpr std::string_view kCentred = R"(text-anchor="middle")";
  std::string svg;
  for (const double mark : y.Marks()) {
    svg += Box(left, y.Pixel(mark) - 0.5, kRight - left, 1, "#e6e6e6");
    svg += Text(left - 6, y.Pixel(mark) + 4, y.Label(mark), R"(text-anchor="end")");
  }
  for (const double mark : x.Marks()) {
    svg += Box(x.Pixel(mark) - 0.5, kBottom, 1, 4, "#999") +
           Text(x.Pixel(mark), kBottom + 17, x.Label(mark), kCentred);
  }
  svg += Text((left + kRight) / 2, kBottom + 35, chart.x.title, kCentred);
  return svg + Text(-(kTop + kBottom) / 2, 14, chart.y.title,
                    R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

std::string Dots(const Curve& curve, const Ruler& x, const Ruler& y, std::string_view colour) {
  std::string svg;
  for (const Dot& dot : curve.dots) {
    if (!x.Shows(dot.x) || !y.Shows(dot.y)) continue;
    svg += std::format(
        "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"4.5\" fill=\"{}\" fill-opacity=\"0.8\">"
        "<title>{}</title></circle>\n",
        x.Pixel(dot.x), y.Pixel(dot.y), colour, EscapeHtml(dot.label));
  }
  return svg;
}

std::string Band(const Curve& curve, const Ruler& x, const Ruler& y, std::string_view colour) {
  std::string path;
  for (size_t i = 0; i + 1 < curve.dots.size(); ++i) {
    const Dot& dot = curve.dots[i];
    if (!y.Shows(dot.y) || !y.Shows(dot.y_from)) continue;
    path += std::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}Z", x.Pixel(dot.x), y.Pixel(dot.y),
                        x.Pixel(curve.dots[i + 1].x), y.Pixel(dot.y_from));
  }
  return std::format(R"(<path d="{}" fill="{}" fill-opacity="0.35"/>)", path, colour);
}

std::string Path(const Curve& curve, const Ruler& x, const Ruler& y, std::string_view colour) {
  if (curve.style == Style::kBand) return Band(curve, x, y, colour);
  const bool area = curve.style == Style::kArea;
  const bool steps = area || curve.style == Style::kSteps;
  std::string path;
  bool drawing = false;
  const auto lift_pen = [&] {
    if (drawing && area) path += std::format("V{}Z", kBottom);
    drawing = false;
  };
  for (const Dot& dot : curve.dots) {
    if (!x.Shows(dot.x) || !y.Shows(dot.y)) {
      lift_pen();
      continue;
    }
    const double across = x.Pixel(dot.x);
    const double down = y.Pixel(dot.y);
    if (!drawing) path += std::format("M{:.1f} {:.1f}", across, area ? kBottom : down);
    path += steps ? std::format("H{:.1f}V{:.1f}", across, down) : std::format("L{:.1f} {:.1f}", across, down);
    drawing = true;
  }
  lift_pen();
  if (area) return std::format("<path d=\"{}\" fill=\"{}\" fill-opacity=\"0.55\"/>\n", path, colour);
  return std::format(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\" stroke-linejoin=\"round\" "
      "stroke-linecap=\"round\"{}/>\n",
      path, colour, curve.style == Style::kDashed ? R"( stroke-dasharray="6 5")" : "");
}

}  // namespace

std::string ToSvg(const Chart& chart) {
  const Ruler y(chart, chart.y.scale, &Dot::y, kBottom, kTop);
  const Ruler x(chart, chart.x.scale, &Dot::x, LeftEdge(y), kRight);
  std::string body = Grid(chart, x, y);
  std::vector<std::string> legend;
  for (const Curve& curve : chart.curves) {
    body += (curve.style == Style::kDots ? Dots : Path)(curve, x, y, Colour(legend.size()));
    legend.push_back(curve.name);
  }
  return Frame(chart.title, legend, kBottom + (chart.x.title.empty() ? 28 : 44), body);
}

std::string ToSvg(const BarChart& chart) {
  constexpr double kRowHeight = 24;
  const auto length = [](double part) { return std::isfinite(part) ? std::max(part, 0.0) : 0; };
  double left = 0;
  double notes = 0;
  double longest = 0;
  for (const Bar& bar : chart.bars) {
    left = std::max(left, std::min(TextWidth(bar.name) + 16, kWidth / 2));
    notes = std::max(notes, std::min(TextWidth(bar.note), kWidth / 4));
    double total = 0;
    for (const double part : bar.parts) total += length(part);
    longest = std::max(longest, total);
  }
  std::string body;
  double top = chart.parts.empty() ? kTop - 24 : kTop;
  for (const Bar& bar : chart.bars) {
    double x = left;
    for (size_t i = 0; i < bar.parts.size() && longest > 0; ++i) {
      const double width = length(bar.parts[i]) / longest * (kRight - notes - left);
      body += Box(x, top, width, 16, Colour(i));
      x += width;
    }
    body += Text(left - 8, top + 12, bar.name, R"(text-anchor="end")") + Text(x + 6, top + 12, bar.note);
    top += kRowHeight;
  }
  return Frame(chart.title, chart.parts, top + 4, body);
}

}  // namespace spillway::report
