#include "lib/protocols/stream_renamer.h"

#include <algorithm>
#include <utility>

namespace spillway::protocols {
namespace {

// No key or name of a model is longer, even as a file's path.
constexpr size_t kLongestName = 4096;

}  // namespace

StreamRenamer::StreamRenamer(std::string_view field, const Translation& translation)
    : field_(Dump(field)),
      server_name_(Dump(translation.server_model)),
      client_name_(Dump(translation.client_model)) {}

std::string StreamRenamer::Rewrite(std::string_view piece) {
  std::string out;
  out.reserve(piece.size() + client_name_.size());
  for (const char c : piece) {
    if (place_ == Place::kInString || place_ == Place::kInName) {
      ReadInString(c, out);
    } else {
      ReadBetweenStrings(c, out);
    }
  }
  return out;
}

void StreamRenamer::ReadBetweenStrings(char c, std::string& out) {
  if (c == '"') {
    place_ = place_ == Place::kBeforeName ? Place::kInName : Place::kInString;
    string_ = c;
  } else if (c == ':' && place_ == Place::kAfterField) {
    place_ = Place::kBeforeName;
  } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
    place_ = Place::kBetweenStrings;
    if (c == '{') ++depth_;
    if (c == '}') depth_ = std::max(0, depth_ - 1);
  }
  if (place_ != Place::kInName) out += c;
}

void StreamRenamer::ReadInString(char c, std::string& out) {
  if (string_.size() < kLongestName) string_ += c;
  const bool is_escaped = std::exchange(escaped_, c == '\\' && !escaped_);
  const bool closes = c == '"' && !is_escaped;
  // No JSON string holds a line break, so the quote was in other text, such as an event's comment.
  const bool ends = closes || c == '\n';
  if (place_ == Place::kInString) {
    out += c;
    if (ends) place_ = string_ == field_ ? Place::kAfterField : Place::kBetweenStrings;
  } else if (ends || string_.size() == kLongestName) {
    out += closes && (depth_ == 1 || string_ == server_name_) ? client_name_ : string_;
    place_ = ends ? Place::kBetweenStrings : Place::kInString;
  }
}

}  // namespace spillway::protocols
