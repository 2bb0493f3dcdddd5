#include "lib/text/json_table.h"

#include "lib/api/bulk.h"
#include "lib/text/json_file.h"

namespace spillway {

// Puts an object's values into a row as they are parsed, which is several times faster than building the
// object.
class JsonTable::Flattener final : public Json::json_sax_t {
 public:
  Flattener(JsonTable& table, TableRow& row) : table_(table), row_(row) {}

  bool null() override { return true; }
  bool boolean(bool value) override { return Add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return Add(text); }
  bool string(string_t& text) override { return Add(Trim(text)); }
  bool binary(binary_t& /*bytes*/) override { return true; }

  bool start_object(size_t /*size*/) override { return Enter(); }
  bool start_array(size_t /*size*/) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }
  bool key(string_t& name) override {
    path_.resize(path_lengths_.back());
    if (!path_.empty()) path_ += '.';
    path_ += std::string_view(name).substr(0, kMaxKeyLength);
    return true;
  }

  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  // Every column's name repeats the keys above it, so a key without a bound could fill the memory.
  static constexpr size_t kMaxKeyLength = 200;

  bool Enter() {
    path_lengths_.push_back(path_.size());
    return path_lengths_.size() <= kMaxDepth;
  }

  bool Leave() {
    path_.resize(path_lengths_.back());
    path_lengths_.pop_back();
    return true;
  }

  bool Add(std::string_view text) {
    const std::optional<size_t> column = table_.ColumnOf(path_);
    if (!column) return true;
    if (*column >= row_.cells.size()) row_.cells.resize(*column + 1);
    std::string& cell = row_.cells[*column];
    if (!cell.empty()) cell += ' ';
    cell += text;
    return true;
  }

  JsonTable& table_;
  TableRow& row_;
  std::string path_;
  std::vector<size_t> path_lengths_;  // Where each open object or list began.
};

Result<JsonTable> JsonTable::OfLines(TextFile file) { return OfObjects(std::move(file), {}); }

Result<JsonTable> JsonTable::OfObjects(TextFile file, std::deque<std::string> objects) {
  JsonTable table(std::move(file));
  table.objects_ = std::move(objects);
  if (const Result<> taken = table.TakeSample(); !taken.ok()) return taken.error();
  if (table.columns_.empty()) return table.file_.Fault("is JSON with no values in it");
  table.has_all_columns_ = true;
  for (TableRow& row : table.sample_) row.cells.resize(table.columns_.size());
  return table;
}

Result<bool> JsonTable::ReadRow(TableRow& row) {
  const std::optional<Line> object = NextObject();
  if (!object) return End();
  row.line = object->number;
  for (std::string& cell : row.cells) cell.clear();
  row.cells.resize(columns_.size());
  if (Flattener flattener(*this, row); !Json::sax_parse(object->text, &flattener)) {
    const Result<> checked = CheckJsonText(object->text, object->text.size());
    return file_.Fault(row.line, checked.ok() ? "is not one whole JSON object" : checked.error().message);
  }
  if (columns_.size() > kMaxColumns)
    return file_.Fault(row.line, std::format("has more than {} different keys", kMaxColumns));
  return true;
}

std::optional<Line> JsonTable::NextObject() {
  if (!objects_.empty()) {
    Line object{.text = std::move(objects_.front())};
    objects_.pop_front();
    return object;
  }
  std::optional<Line> line = file_.Next();
  for (; line && !Trim(line->text).starts_with('{'); line = file_.Next()) ++left_out_;
  return line;
}

std::optional<size_t> JsonTable::ColumnOf(const std::string& path) {
  if (const auto found = columns_.find(path); found != columns_.end()) return found->second;
  if (has_all_columns_ || columns_.size() > kMaxColumns) return std::nullopt;
  header_.cells.push_back(path);
  return columns_.emplace(path, columns_.size()).first->second;
}

}  // namespace spillway
