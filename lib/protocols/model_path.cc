#include "lib/protocols/model_path.h"

#include <cctype>
#include <charconv>

namespace spillway::protocols {
namespace {

// Takes one character, which may be percent-encoded, off the front of `path`.
char TakeCharacter(std::string_view& path) {
  unsigned char code = 0;
  if (path.size() >= 3 && path[0] == '%' &&
      std::from_chars(&path[1], &path[2] + 1, code, 16).ptr == &path[2] + 1) {
    path.remove_prefix(3);
    return static_cast<char>(code);
  }
  const char first = path[0];
  path.remove_prefix(1);
  return first;
}

}  // namespace

std::string EscapePath(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("-._~/:@").find(c) != std::string_view::npos) {
      escaped += c;
    } else {
      escaped += std::format("%{:02X}", byte);
    }
  }
  return escaped;
}

Result<std::string_view> MatchModel(std::string_view path, std::string_view model) {
  std::string_view rest = path;
  size_t matched = 0;
  while (matched < model.size() && !rest.empty() && TakeCharacter(rest) == model[matched]) ++matched;
  if (matched == model.size() && (rest.empty() || rest[0] == '/' || rest[0] == ':')) {
    return path.substr(0, path.size() - rest.size());
  }
  return NoSuchModel(path.substr(0, path.find_first_of("/:")), model);
}

Error NoSuchModel(std::string_view asked, std::string_view served) {
  return {.message = std::format("there is no model '{}' here; this service's is '{}'", asked.substr(0, 200),
                                 served),
          .code = 404};
}

bool ClimbsUp(std::string_view target) {
  int dots = 0;  // In the segment so far; negative once it has anything else.
  for (std::string_view rest = PathOf(target); !rest.empty();) {
    const char c = TakeCharacter(rest);
    const bool ends_segment = c == '/' || c == '\\' || c == ';';
    if (ends_segment && dots == 2) return true;
    if (ends_segment) {
      dots = 0;
    } else {
      dots = c == '.' && dots >= 0 ? dots + 1 : -1;
    }
  }
  return dots == 2;
}

}  // namespace spillway::protocols
