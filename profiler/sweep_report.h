#pragma once

#include <string>

#include "lib/api/json.h"
#include "lib/report/table.h"
#include "profiler/sweep.h"

namespace spillway {

// Presents a sweep's findings as text, Markdown, HTML or JSON, with a row for each setup and batch size.
class SweepReport {
 public:
  struct Context {
    std::string title;
    bool has_prices = false;
    std::string quality;  // What the qualities measure.
  };

  // `sweep` must outlive this.
  SweepReport(const profiler::Sweep& sweep, Context context);

  // The winner, in a sentence.
  [[nodiscard]] std::string Summary() const;
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::string Markdown() const;
  [[nodiscard]] std::string Html() const;
  [[nodiscard]] Json ToJson() const;

 private:
  struct Row {
    profiler::Place place;
    const profiler::GridPoint* point = nullptr;
    const profiler::Trial* trial = nullptr;
    // Null if the size does not work. The figures below are then unset.
    const profiler::Reading* reading = nullptr;
    std::string verdict;
    double requests_per_second = 0;
    double cost = 0;  // The cost of a million requests.
    std::optional<double> vs_baseline;
    std::optional<double> vs_best;
    std::optional<double> joules;
    bool on_frontier = false;
  };

  [[nodiscard]] std::string Verdict(profiler::Place place) const;
  void MarkFrontier();
  [[nodiscard]] std::string Name(const Row& row) const;
  [[nodiscard]] Table ToTable() const;
  [[nodiscard]] std::vector<std::string> Notes() const;

  const profiler::Sweep& sweep_;
  Context context_;
  std::optional<profiler::Place> winner_;
  std::vector<std::string> varied_;  // The names of the settings that differ between setups.
  std::vector<Row> rows_;
};

}  // namespace spillway
