#pragma once

#include <optional>
#include <string>
#include <string_view>

// A gRPC body is a series of messages. Each has a prefix: a byte that says whether it is compressed, and its
// length in four.

namespace spillway {

inline constexpr size_t kGrpcPrefixBytes = 5;

// The size, with its prefix, of the message that `body` starts with. Nullopt if the prefix is incomplete.
std::optional<size_t> FramedSize(std::string_view body);

// The message that is the whole of `body`, without its prefix.
std::optional<std::string_view> OnlyMessage(std::string_view body);

inline bool StartsCompressed(std::string_view body) { return !body.empty() && body.front() != 0; }

// Makes a body of one uncompressed message. FillPrefix does so in place, over the first kGrpcPrefixBytes.
std::string Framed(std::string_view message);
void FillPrefix(std::string& body);

// Finds where messages end in a body that comes in pieces.
class MessageCounter {
 public:
  // Returns how many messages end within `piece`.
  int Feed(std::string_view piece);

  [[nodiscard]] bool IsBetweenMessages() const { return prefix_.empty(); }
  // The bytes that the current message claims to have yet, and the size of the largest so far.
  [[nodiscard]] size_t missing() const { return missing_; }
  [[nodiscard]] size_t largest() const { return largest_; }

 private:
  std::string prefix_;
  size_t missing_ = 0;
  size_t largest_ = 0;
};

}  // namespace spillway
