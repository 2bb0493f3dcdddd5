#include "lib/text/csv.h"

#include <algorithm>
#include <map>
#include <set>

namespace spillway {
namespace {

constexpr size_t kLinesAboveHeader = 30;
constexpr int kMaxLinesInRow = 1000;
constexpr size_t kMaxRowBytes = size_t{1} << 20;
constexpr size_t kMaxNumberLength = 400;
constexpr std::string_view kDigits = "0123456789";

// Splits `text` into `cells`, stopping at one more than kMaxColumns. False if it ends inside quotes.
bool Split(std::string_view text, char separator, std::vector<std::string>& cells) {
  cells.assign(1, "");
  bool quoted = false;
  bool blank = true;
  for (size_t i = 0; i < text.size() && cells.size() <= TableFile::kMaxColumns; ++i) {
    const char c = text[i];
    if (quoted && text.substr(i).starts_with("\"\"")) {
      cells.back().push_back(text[i++]);
      blank = false;
    } else if (c == '"' && (quoted || blank)) {
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      cells.emplace_back();
      blank = true;
    } else {
      cells.back().push_back(c);
      blank = blank && (c == ' ' || c == '\t');
    }
  }
  for (std::string& cell : cells) {
    if (const std::string_view trimmed = Trim(cell); trimmed.size() < cell.size())
      cell = std::string(trimmed);
  }
  return !quoted;
}

// The separator that gives the most lines the same number of cells. A comma may be a decimal mark, so it
// loses a tie.
char FindSeparator(const std::deque<Line>& lines) {
  char best = ',';
  size_t best_agreement = lines.size() / 3;
  std::vector<std::string> cells;
  for (const char separator : {'\t', ';', ','}) {
    std::map<size_t, size_t> lines_by_width;
    for (const Line& line : lines) {
      Split(line.text, separator, cells);
      // Some programs end each row with a separator that the header lacks.
      for (size_t width = cells.size() - (cells.back().empty() ? 1 : 0); width <= cells.size(); ++width) {
        if (width <= 1 || ++lines_by_width[width] <= best_agreement) continue;
        best = separator;
        best_agreement = lines_by_width[width];
      }
    }
  }
  return best;
}

size_t FilledCells(const TableRow& row) {
  return std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
}

// Removes the marks from "1,234,567". False if they do not stand between groups of three digits.
bool Ungroup(std::string& digits, char mark) {
  const size_t first = digits.find(mark);
  if (first == std::string::npos) return true;
  if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (size_t i = first; i < digits.size(); ++i) {
    if ((digits[i] == mark) != ((i - first) % 4 == 0)) return false;
  }
  std::erase(digits, mark);
  return true;
}

std::optional<double> ParseNumber(std::string_view text, char decimal_mark) {
  if (text.size() > kMaxNumberLength) return std::nullopt;
  const size_t point = std::min(text.find(decimal_mark), text.size());
  std::string plain(text.substr(0, point));
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    for (size_t at = plain.find(space); at != std::string::npos; at = plain.find(space)) {
      plain.replace(at, space.size(), " ");
    }
  }
  if (!Ungroup(plain, decimal_mark == '.' ? ',' : '.') || !Ungroup(plain, ' ')) return std::nullopt;
  if (point < text.size()) plain.append(".").append(text.substr(point + 1));
  return ToNumber(plain);
}

// The mark used by the numbers that can be read only one way, or 0 if there are none or they disagree.
char FindDecimalMark(const std::vector<TableRow>& rows) {
  std::set<char> marks;
  for (const TableRow& row : rows) {
    for (const std::string& cell : row.cells) {
      const bool point = ParseNumber(cell, '.').has_value();
      if (point != ParseNumber(cell, ',').has_value()) marks.insert(point ? '.' : ',');
    }
  }
  return marks.size() == 1 ? *marks.begin() : '\0';
}

}  // namespace

Result<CsvFile> CsvFile::Open(TextFile file, const std::function<bool(std::string_view)>& is_known,
                              char decimal_mark) {
  CsvFile csv(std::move(file));
  csv.separator_ = FindSeparator(csv.file_.Peek(kSampleRows));
  if (const Result<> taken = csv.TakeSample(); !taken.ok()) return taken.error();
  csv.TakeHeader(is_known);
  if (csv.sample_.empty())
    return csv.file_.Fault("has no rows of data under the header " + Quoted(Join(csv.header_.cells, ", ")));
  for (TableRow& row : csv.sample_) {
    if (const Result<> fits = csv.FitToHeader(row); !fits.ok()) return fits.error();
  }
  csv.decimal_mark_ = decimal_mark != 0 ? decimal_mark : FindDecimalMark(csv.sample_);
  if (csv.decimal_mark_ == 0 && csv.separator_ == ',') csv.decimal_mark_ = '.';
  return csv;
}

Result<bool> CsvFile::ReadRow(TableRow& row) {
  while (std::optional<Line> line = file_.Next()) {
    // "#N/A" at the start of a row is a cell, not a comment.
    const bool is_row = line->text.find(separator_) != std::string::npos && !line->text.starts_with("# ");
    if (line->text.starts_with('#') && !is_row) continue;
    row.line = line->number;
    if (const Result<> split = SplitRow(std::move(line->text), row); !split.ok()) return split.error();
    // Files that were joined end to end repeat their header.
    if (FilledCells(row) == 0 || (header_.line > 0 && row.cells == header_.cells)) continue;
    const Result<> fits = header_.cells.empty() ? Result<>() : FitToHeader(row);
    return fits.ok() ? Result(true) : fits.error();
  }
  return End();
}

// A quoted cell may go on over further lines.
Result<> CsvFile::SplitRow(std::string text, TableRow& row) {
  if (text.size() > kMaxRowBytes) return file_.Fault(row.line, "is longer than 1 MiB");
  for (bool may_close = true; !may_close || !Split(text, separator_, row.cells);) {
    const std::optional<Line> rest = file_.Next();
    if (!rest || rest->number > row.line + kMaxLinesInRow || text.size() + rest->text.size() > kMaxRowBytes)
      return file_.Fault(row.line, "a quote is not closed");
    text += '\n' + rest->text;
    may_close = std::ranges::count(rest->text, '"') % 2 == 1;
  }
  if (row.cells.size() <= kMaxColumns) return {};
  return file_.Fault(row.line, std::format("has more than {} columns", kMaxColumns));
}

// The header is the fullest row of words near the top, and for choice one with a known name in it. Of equal
// rows with no known name, it is the last above the data.
void CsvFile::TakeHeader(const std::function<bool(std::string_view)>& is_known) {
  std::optional<size_t> best;
  std::pair<bool, size_t> best_score;
  bool above_data = true;
  for (size_t i = 0; i < std::min(sample_.size(), kLinesAboveHeader); ++i) {
    const TableRow& row = sample_[i];
    const std::pair score(std::ranges::any_of(row.cells, is_known), FilledCells(row));
    const bool words = std::ranges::none_of(row.cells, StartsWithNumber);
    above_data = above_data && (words || !best);
    if (!words && (!score.first || i > 0)) continue;
    if (score > best_score || (score == best_score && !score.first && above_data)) {
      best = i;
      best_score = score;
    }
  }
  if (best) {
    header_ = sample_[*best];
    sample_.erase(sample_.begin(), sample_.begin() + static_cast<ptrdiff_t>(*best) + 1);
    std::erase_if(sample_, [&](const TableRow& row) { return row.cells == header_.cells; });
    return;
  }
  for (size_t i = 1; i <= sample_.front().cells.size(); ++i) header_.cells.push_back(std::to_string(i));
}

Result<> CsvFile::FitToHeader(TableRow& row) const {
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() > header_.cells.size()) {
    return file_.Fault(row.line,
                       std::format("has {} cells where the table has {} columns; quote any cell that "
                                   "holds the separator",
                                   row.cells.size(), header_.cells.size()));
  }
  row.cells.resize(header_.cells.size());
  return {};
}

Result<double> CsvFile::Number(std::string_view text) const {
  const std::optional<double> with_point = ParseNumber(text, '.');
  if (with_point && decimal_mark_ == '.') return *with_point;
  const std::optional<double> with_comma = ParseNumber(text, ',');
  if (with_point && with_comma && *with_point != *with_comma && decimal_mark_ == 0) {
    return Fail("{} could be {} or {}; say which with --decimal-mark point or --decimal-mark comma",
                Quoted(text), *with_point, *with_comma);
  }
  if (with_comma) return *with_comma;
  if (with_point) return *with_point;
  return Fail("{} is not a number", Quoted(text));
}

bool StartsWithNumber(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('[')) cell.remove_prefix(1);
  return cell.find_first_of(kDigits) == 0;
}

}  // namespace spillway
