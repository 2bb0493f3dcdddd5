#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/protocols/protocol.h"

namespace spillway::protocols {

// Replaces the server's name for the model with the client's in a stream of JSON objects, however they are
// framed and wherever the stream is cut into pieces. Only an unfinished name is held back.
class StreamRenamer {
 public:
  // Replaces the string under the key `field`: always in an outermost object, and deeper if it is the
  // server's name for the model.
  StreamRenamer(std::string_view field, const Translation& translation);

  // The text to pass on for the stream's next `piece`.
  std::string Rewrite(std::string_view piece);

 private:
  enum class Place : uint8_t { kBetweenStrings, kAfterField, kBeforeName, kInString, kInName };

  void ReadBetweenStrings(char c, std::string& out);
  void ReadInString(char c, std::string& out);

  // `field_`, `server_name_` and `client_name_` are JSON strings, with their quotes.
  std::string field_;
  std::string server_name_;
  std::string client_name_;

  Place place_ = Place::kBetweenStrings;
  std::string string_;  // The start of the string that is being read.
  bool escaped_ = false;
  int depth_ = 0;
};

}  // namespace spillway::protocols
