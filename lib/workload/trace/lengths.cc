#include "lib/workload/trace/lengths.h"

#include <cmath>

#include "lib/workload/trace/table/request_table.h"

namespace spillway {
namespace {

// The rows are kept in memory, at about 40 bytes each and 8 for each block.
constexpr size_t kMostRows = 20'000'000;
constexpr size_t kMostBlocks = 100'000'000;

bool IsInput(std::string_view column) {
  return Name(column).Is({"input tokens", "prompt tokens", "context tokens", "request tokens", "input length",
                          "input len", "prompt len", "prompt length", "num prefill tokens",
                          "usage prompt tokens", "usage input tokens"});
}

bool IsOutput(std::string_view column) {
  return Name(column).Is({"output tokens", "completion tokens", "generated tokens", "response tokens",
                          "output length", "output len", "num decode tokens", "usage completion tokens",
                          "usage output tokens"});
}

bool IsPrefix(std::string_view column) { return Name(column).Is({"prefix blocks", "hash ids"}); }

std::optional<size_t> FindColumn(const TableFile& table, bool (*is_it)(std::string_view)) {
  const std::vector<std::string>& names = table.header().cells;
  const auto found = std::ranges::find_if(names, is_it);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

// A failed request is logged with no tokens, and still came. So each count is at least one.
Result<int> ReadTokens(const TableFile& table, const std::string& cell) {
  const Result<double> number = cell.empty() ? 0.0 : table.Number(cell);
  if (!number.ok()) return number.error();
  if (*number < 0 || *number > kMostTokens || *number != std::floor(*number))
    return Fail("{} is not a whole number of tokens from 0 to {}", Quoted(cell), kMostTokens);
  return std::max(1, static_cast<int>(*number));
}

// Reads ids such as "0 14-16" or "[0, 14, 15, 16]". A last block that the prompt does not fill is left out.
Result<Prefix> ReadPrefix(std::string cell, int input, int block_tokens) {
  std::ranges::replace_if(cell, [](char c) { return c == '[' || c == ']' || c == ',' || c == ';'; }, ' ');
  const double most = std::ceil(1.0 * input / block_tokens);
  Prefix prefix{.block_tokens = static_cast<double>(block_tokens)};
  uint64_t hash = 0;
  for (const std::string_view part : SplitAt(cell, ' ')) {
    if (part.empty()) continue;
    const size_t dash = part.find('-');
    const double first = ToNumber(part.substr(0, dash)).value_or(-1);
    const double last = dash == std::string_view::npos ? first : ToNumber(part.substr(dash + 1)).value_or(-1);
    if (first < 0 || last < first || last > 0x1p63)
      return Fail("{} is not a block's number, or a range such as 14-16", Quoted(part));
    if (static_cast<double>(prefix.blocks.size()) + last - first >= most) {
      return Fail("{} tokens do not fill so many blocks of {}; give their size with --prefix-block", input,
                  block_tokens);
    }
    for (auto id = static_cast<uint64_t>(first); id <= static_cast<uint64_t>(last); ++id)
      prefix.blocks.push_back(hash = std::mt19937_64::initialization_multiplier * (hash + id + 1));
  }
  prefix.blocks.resize(std::min<size_t>(prefix.blocks.size(), input / block_tokens));
  return prefix;
}

Result<TraceFile> WithTokens(Result<TraceFile> file, const std::filesystem::path& path) {
  if (!file.ok() || (file->table && Lengths::AreIn(*file->table))) return file;
  return Fail(
      "{}: has no columns such as input_tokens and output_tokens, which a language model's requests need; "
      "give a "
      "file that has with --lengths",
      path.string());
}

// Calls `add` with each row and its job.
Result<> ReadJobs(TableFile& table, const TraceOptions& options,
                  const std::function<Result<>(const TableRow&, Job)>& add) {
  const size_t input_column = *FindColumn(table, IsInput);
  const size_t output_column = *FindColumn(table, IsOutput);
  const std::optional<size_t> prefix_column = FindColumn(table, IsPrefix);
  for (const size_t column : {input_column, output_column}) {
    const auto is_empty = [&](const TableRow& row) { return row.cells[column].empty(); };
    if (!table.sample().empty() && std::ranges::all_of(table.sample(), is_empty))
      return table.file().Fault(std::format("column {} is empty", trace_table::ListNames(table, {column})));
  }
  size_t rows = 0;
  size_t blocks = 0;
  return table.ForEachRow([&](const TableRow& row) -> Result<> {
    const auto fault = [&](size_t column, const Error& error) {
      return trace_table::CellFault(table, row, column, error.message);
    };
    const Result<int> input = ReadTokens(table, row.cells[input_column]);
    if (!input.ok()) return fault(input_column, input.error());
    const Result<int> output = ReadTokens(table, row.cells[output_column]);
    if (!output.ok()) return fault(output_column, output.error());
    Job job{.input = *input, .output = *output};
    if (prefix_column) {
      Result<Prefix> prefix = ReadPrefix(row.cells[*prefix_column], job.input, options.prefix_block);
      if (!prefix.ok()) return fault(*prefix_column, prefix.error());
      blocks += prefix->blocks.size();
      if (!prefix->blocks.empty()) job.prefix = std::make_shared<const Prefix>(*std::move(prefix));
    }
    if (++rows > kMostRows || blocks > kMostBlocks) {
      return table.file().Fault(
          "has over 20 million rows or 100 million blocks; give a sample of it with --lengths");
    }
    return add(row, std::move(job));
  });
}

}  // namespace

bool Lengths::AreIn(const TableFile& table) {
  return FindColumn(table, IsInput) && FindColumn(table, IsOutput);
}

Lengths Lengths::Of(std::vector<Job> jobs) {
  Lengths lengths;
  lengths.jobs_ = std::make_shared<const std::vector<Job>>(std::move(jobs));
  return lengths;
}

Result<Lengths> Lengths::OpenSample(const std::filesystem::path& path, const TraceOptions& options) {
  Result<TraceFile> file = WithTokens(TraceFile::Open(path, IsInput, options.decimal_mark), path);
  if (!file.ok()) return file.error();
  std::vector<Job> jobs;
  const Result<> read = ReadJobs(*file->table, options, [&](const TableRow& /*row*/, Job job) -> Result<> {
    jobs.push_back(std::move(job));
    return {};
  });
  return read.ok() ? Result(Of(std::move(jobs))) : read.error();
}

Result<Lengths> Lengths::OpenLog(const std::filesystem::path& path, const TraceOptions& options) {
  Result<TraceFile> file = WithTokens(trace_table::OpenTraceFile(path, options), path);
  if (!file.ok()) return file.error();
  const Result<trace_table::RequestTable> table = trace_table::RequestTable::Of(*std::move(file), options);
  if (!table.ok()) return table.error();
  std::vector<std::pair<Micros, Job>> rows;
  const Result<> read = ReadJobs(*table->rows, options, [&](const TableRow& row, Job job) -> Result<> {
    const Result<Micros> time = table->clock.Read(row);
    if (!time.ok()) return time.error();
    rows.emplace_back(*time, std::move(job));
    return {};
  });
  if (!read.ok()) return read.error();

  std::ranges::stable_sort(rows, {}, &std::pair<Micros, Job>::first);
  std::vector<Job> jobs;
  for (const auto& [time, job] : rows) {
    const Seconds offset = time - rows.front().first;
    if (offset >= options.from && offset < options.from + options.duration) jobs.push_back(job);
  }
  if (jobs.empty()) jobs.push_back(rows.back().second);
  Lengths lengths = Of(std::move(jobs));
  lengths.log_scale_ = options.scale;
  return lengths;
}

TokenMix Lengths::Mix() const {
  double input = 0;
  double squares = 0;
  double output = 0;
  const auto count = static_cast<double>(jobs_->size());
  for (const Job& job : *jobs_) {
    input += job.input / count;
    squares += 1.0 * job.input * job.input / count;
    output += job.output / count;
  }
  return {.input = input, .output = output, .spread = std::max(1.0, squares / (input * input))};
}

Lengths::Cursor Lengths::Replay(uint64_t seed) const { return {*this, seed}; }

Job Lengths::Cursor::Next() {
  const std::vector<Job>& jobs = *lengths_.jobs_;
  if (!lengths_.log_scale_) return jobs[random_() % jobs.size()];

  const auto row = static_cast<size_t>((static_cast<double>(taken_++) + 0.5) / *lengths_.log_scale_);
  if (std::exchange(row_, row) != row) copies_ = 0;
  Job job = jobs[std::min(row, jobs.size() - 1)];
  // The requests that scaling adds are other people's. They share prefixes among themselves, and none with
  // the row.
  if (const uint64_t copy = copies_++; copy > 0 && job.prefix) {
    Prefix own = *job.prefix;
    for (uint64_t& block : own.blocks) block += copy;
    job.prefix = std::make_shared<const Prefix>(std::move(own));
  }
  return job;
}

}  // namespace spillway
