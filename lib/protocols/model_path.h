#pragma once

#include <string>
#include <string_view>

#include "lib/api/result.h"

namespace spillway::protocols {

// A target without its query.
inline std::string_view PathOf(std::string_view target) { return target.substr(0, target.find('?')); }

// Percent-encodes what may not stand in a path. Slashes stay, as in "BAAI/bge-base".
std::string EscapePath(std::string_view text);

// Returns the prefix of `path` that spells `model`, percent-encoded or not, and is followed by nothing, a
// slash or a colon. Fails with code 404 if the path names another model.
Result<std::string_view> MatchModel(std::string_view path, std::string_view model);

Error NoSuchModel(std::string_view asked, std::string_view served);

// Whether a server might resolve part of `target`'s path as "..", and so leave the path that it was given.
bool ClimbsUp(std::string_view target);

}  // namespace spillway::protocols
