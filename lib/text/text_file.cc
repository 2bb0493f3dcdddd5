#include "lib/text/text_file.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace spillway {
namespace {

constexpr size_t kMaxBytesAhead = size_t{8} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

Error Origin::Fault(int line, std::string_view problem) const {
  return line == 0 ? Fail("{}: {}", name, problem) : Fail("{}:{}: {}", name, line, problem);
}

Result<TextFile> TextFile::Open(const std::filesystem::path& path, TextLimits limits) {
  const Origin origin{path.string()};
  Result<DecodedFile> decoded = DecodedFile::Open(path);
  if (!decoded.ok()) return origin.Fault(decoded.error().message);
  TextFile file(origin, *std::move(decoded), limits);
  if (std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > limits.file_mebibytes
                                                                                       << 20)
    return file.TooLarge();
  const bool empty = file.Peek(1).empty();
  if (!file.status_.ok()) return file.status_.error();
  if (empty) return file.Fault("is empty");
  return file;
}

const std::deque<Line>& TextFile::Peek(size_t count) {
  while (ahead_.size() < count && bytes_ahead_ < kMaxBytesAhead && status_.ok() && ReadLine()) {
  }
  return ahead_;
}

std::optional<Line> TextFile::Next() {
  if (Peek(1).empty()) return std::nullopt;
  Line line = std::move(ahead_.front());
  ahead_.pop_front();
  bytes_ahead_ -= line.text.size();
  return line;
}

Result<std::string> TextFile::ReadRest(size_t max_mebibytes) {
  std::string text;
  int number = 1;
  while (const std::optional<Line> line = Next()) {
    const size_t breaks = line->number - std::exchange(number, line->number);
    if (text.size() + breaks + line->text.size() > max_mebibytes << 20)
      return Fault(std::format("is larger than {} MiB", max_mebibytes));
    text.append(breaks, '\n').append(line->text);
  }
  return status_.ok() ? Result(std::move(text)) : status_.error();
}

// Reads the next block if this one is used up. False at the end of the file or after an error.
bool TextFile::HasUnread() {
  if (block_read_ < block_.size()) return true;
  Result<std::string> block = file_.Read();
  if (!block.ok()) status_ = Fault(block.error().message);
  block_ = block.ok() ? *std::move(block) : "";
  block_read_ = 0;
  return !block_.empty();
}

bool TextFile::ReadLine() {
  if (!HasUnread()) return false;
  Line line{.number = ++lines_read_};
  std::optional<char> line_end;
  while (!line_end && status_.ok() && HasUnread()) {
    const std::string_view rest = std::string_view(block_).substr(block_read_);
    const auto* stop = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
    line.text.append(rest.begin(), stop);
    if (stop != rest.end()) line_end = *stop++;
    block_read_ += stop - rest.begin();
    if (line_end == '\0') status_ = Fault(line.number, "is not UTF-8 text; unpack it, or save it as UTF-8");
    if (line.text.size() > limits_.line_mebibytes << 20)
      status_ = Fault(line.number, std::format("is longer than {} MiB", limits_.line_mebibytes));
  }
  if (line_end == '\r' && HasUnread() && block_[block_read_] == '\n') ++block_read_;
  if (!status_.ok()) return false;
  bytes_read_ += line.text.size() + 1;
  if (bytes_read_ > (limits_.file_mebibytes << 20) + 1) {
    status_ = TooLarge();
    return false;
  }
  if (line.text.starts_with(kByteOrderMark)) line.text.erase(0, kByteOrderMark.size());
  if (Trim(line.text).empty()) return true;
  bytes_ahead_ += line.text.size();
  ahead_.push_back(std::move(line));
  return true;
}

Error TextFile::TooLarge() const {
  return Fault(std::format("is larger than {} MiB", limits_.file_mebibytes));
}

std::string_view Trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string_view> SplitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(Trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::optional<double> ToNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && std::isfinite(number) ? std::optional(number)
                                                                            : std::nullopt;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string Printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return shown;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShown = 160;
  return '"' + Printable(text.substr(0, kShown)) + (text.size() > kShown ? "...\"" : "\"");
}

bool IsVisible(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace spillway
