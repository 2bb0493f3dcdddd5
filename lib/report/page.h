#pragma once

#include <string>
#include <string_view>

#include "lib/report/chart.h"
#include "lib/report/table.h"

namespace spillway::report {

// One HTML file with no scripts and no links to anything else. Every string is shown as text.
class Page {
 public:
  explicit Page(std::string_view title) : title_(EscapeHtml(title)) {}

  void AddHeading(std::string_view text) { body_ += "<h2>" + EscapeHtml(text) + "</h2>\n"; }
  void AddParagraph(std::string_view text) { body_ += "<p>" + EscapeHtml(text) + "</p>\n"; }
  void Add(const Table& table) { body_ += "<div class=\"wide\">" + table.Html() + "</div>\n"; }
  void Add(const Chart& chart) { body_ += ToSvg(chart); }
  void Add(const BarChart& chart) { body_ += ToSvg(chart); }

  [[nodiscard]] std::string Html() const {
    return std::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 72em; margin: 2em auto; padding: 0 1em }}
svg {{ display: block; width: 100%; max-width: 60em; margin: 1.5em 0 }}
table {{ border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }}
th, td {{ padding: 0.25em 0.6em; text-align: left; border-bottom: 1px solid #e6e6e6 }}
.number {{ text-align: right }}
td.number {{ white-space: nowrap }}
.wide {{ overflow-x: auto; margin: 1em 0 }}
</style>
<h1>{0}</h1>
{1}</html>
)",
                       title_, body_);
  }

 private:
  std::string title_;
  std::string body_;
};

}  // namespace spillway::report
