#include "lib/net/resize/resize.h"

namespace spillway::net {

void ResizeWithoutZeroing(std::string& text, size_t size) {
  text.resize_and_overwrite(size, [](char* /*bytes*/, size_t wanted) { return wanted; });
}

}  // namespace spillway::net
