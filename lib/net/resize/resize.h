#pragma once

#include <string>

namespace spillway::net {

// Resizes `text`, and leaves the added bytes for the caller to write. Zeroing them first would be a sixth of
// the cost of forwarding them.
void ResizeWithoutZeroing(std::string& text, size_t size);

}  // namespace spillway::net
