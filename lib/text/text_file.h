#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/result.h"
#include "lib/text/decoded_file.h"

namespace spillway {

struct Line {
  int number = 0;
  std::string text;
};

struct TextLimits {
  size_t line_mebibytes = 1;
  size_t file_mebibytes = size_t{1} << 30;  // For a file that is kept in memory.
};

// The file or the server that some input came from, for errors about that input.
struct Origin {
  std::string name;

  // An error that begins "NAME: " or "NAME:LINE: ". Line 0 stands for none.
  [[nodiscard]] Error Fault(std::string_view problem) const { return Fault(0, problem); }
  [[nodiscard]] Error Fault(int line, std::string_view problem) const;
};

// Reads a DecodedFile a line at a time, whatever its line ends. Blank lines are left out.
class TextFile {
 public:
  static Result<TextFile> Open(const std::filesystem::path& path, TextLimits limits = {});

  // The lines that Next will return, at least `count` of them unless they end the file or are very long.
  const std::deque<Line>& Peek(size_t count);
  // Returns the next line, or nullopt at the end of the file or after an error, which status() then reports.
  std::optional<Line> Next();
  [[nodiscard]] const Result<>& status() const { return status_; }
  // All the lines that are left, as one text in which each has the number that it has in the file.
  Result<std::string> ReadRest(size_t max_mebibytes);

  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] Error Fault(std::string_view problem) const { return origin_.Fault(problem); }
  [[nodiscard]] Error Fault(int line, std::string_view problem) const { return origin_.Fault(line, problem); }

 private:
  TextFile(Origin origin, DecodedFile file, TextLimits limits)
      : origin_(std::move(origin)), file_(std::move(file)), limits_(limits) {}

  bool HasUnread();
  bool ReadLine();
  [[nodiscard]] Error TooLarge() const;

  Origin origin_;
  DecodedFile file_;
  TextLimits limits_;
  std::string block_;
  size_t block_read_ = 0;
  std::deque<Line> ahead_;
  size_t bytes_ahead_ = 0;
  size_t bytes_read_ = 0;
  int lines_read_ = 0;
  Result<> status_;
};

std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);
// The parts between separators, trimmed. They point into `text`.
std::vector<std::string_view> SplitAt(std::string_view text, char separator);
// The finite number that is the whole of `text`, as programs write it.
std::optional<double> ToNumber(std::string_view text);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// `text` with a space for each control character, which would break a line or drive the terminal.
std::string Printable(std::string_view text);
// The start of a user's text in quotes, without control characters, for a message.
std::string Quoted(std::string_view text);

// Whether `text` is not empty, and is all ASCII that can be seen: no spaces and no controls.
bool IsVisible(std::string_view text);

}  // namespace spillway
