#include "lib/protocols/model_path.h"

#include <algorithm>

#include "lib/text/url.h"

namespace spillway::protocols {

std::string EscapePath(std::string_view text) { return PercentEncode(text, "/:@"); }

Result<std::string_view> MatchModel(std::string_view path, std::string_view model) {
  // Each byte of the name takes one or three in the path.
  for (size_t size = model.size(); size <= std::min(path.size(), 3 * model.size()); size += 2) {
    const bool ends_name = size == path.size() || path[size] == '/' || path[size] == ':';
    const std::string_view name = path.substr(0, size);
    if (ends_name &&
        (name.find('%') == std::string_view::npos ? name == model : PercentDecode(name) == model))
      return name;
  }
  return NoSuchModel(path.substr(0, path.find_first_of("/:")), model);
}

Error NoSuchModel(std::string_view asked, std::string_view served) {
  return {.message = std::format("there is no model '{}' here; this service's is '{}'", asked.substr(0, 200),
                                 served),
          .code = 404};
}

bool ClimbsUp(std::string_view target) {
  const std::string_view written = PathOf(target);
  if (written.find_first_of(".%") == std::string_view::npos) return false;
  std::string path = PercentDecode(written);
  std::ranges::replace_if(path, [](char c) { return c == '\\' || c == ';'; }, '/');
  return ("/" + path + "/").find("/../") != std::string::npos;
}

}  // namespace spillway::protocols
