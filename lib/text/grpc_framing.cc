#include "lib/text/grpc_framing.h"

#include <algorithm>

namespace spillway {

std::optional<size_t> FramedSize(std::string_view body) {
  if (body.size() < kGrpcPrefixBytes) return std::nullopt;
  size_t length = 0;
  for (const unsigned char byte : body.substr(1, kGrpcPrefixBytes - 1)) length = (length << 8U) | byte;
  return kGrpcPrefixBytes + length;
}

std::optional<std::string_view> OnlyMessage(std::string_view body) {
  if (FramedSize(body) != body.size()) return std::nullopt;
  return body.substr(kGrpcPrefixBytes);
}

std::string Framed(std::string_view message) {
  std::string body(kGrpcPrefixBytes, '\0');
  FillPrefix(body.append(message));
  return body;
}

void FillPrefix(std::string& body) {
  size_t length = body.size() - kGrpcPrefixBytes;
  for (size_t at = kGrpcPrefixBytes - 1; at > 0; --at, length >>= 8U) body[at] = static_cast<char>(length);
  body[0] = 0;
}

int MessageCounter::Feed(std::string_view piece) {
  int ended = 0;
  while (!piece.empty()) {
    if (const size_t wanted = kGrpcPrefixBytes - prefix_.size(); wanted > 0) {
      prefix_ += piece.substr(0, wanted);
      if (piece.size() < wanted) break;
      piece.remove_prefix(wanted);
      missing_ = *FramedSize(prefix_) - kGrpcPrefixBytes;
      largest_ = std::max(largest_, missing_);
    }
    const size_t taken = std::min(missing_, piece.size());
    piece.remove_prefix(taken);
    missing_ -= taken;
    if (missing_ > 0) break;
    prefix_.clear();
    ++ended;
  }
  return ended;
}

}  // namespace spillway
