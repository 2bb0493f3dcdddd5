#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/api/units.h"

namespace spillway::net {

inline bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return a.size() == b.size() && std::ranges::equal(a, b, {}, lower, lower);
}

// A message's end-to-end header fields, kept as the text that goes on the wire, so that forwarding them is
// one copy. Names match in any case. Host, Content-Length and hop-by-hop fields are the server's and the
// client's business: they take them out of what they receive and add them to what they send.
class Headers {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
    std::string_view line;  // The whole field, with its line break.
  };

  Headers() = default;
  Headers(std::initializer_list<std::pair<std::string_view, std::string_view>> fields);
  // Rebuilds headers from the text() of another Headers.
  static Headers FromText(std::string_view text);

  // Line breaks in `value` become spaces.
  void Add(std::string_view name, std::string_view value);
  void Add(const Headers& others) { text_ += others.text_; }
  // Replaces any fields of that name.
  void Set(std::string_view name, std::string_view value);
  void Remove(std::string_view name);

  // The first field of that name, valid until the next change.
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view name) const;
  // Like Find, but returns an empty value if there is no such field.
  [[nodiscard]] std::string_view Get(std::string_view name) const { return Find(name).value_or(""); }
  // Values by lower-case name, with those of a repeated field joined by commas.
  [[nodiscard]] std::map<std::string, std::string> Combined() const;
  [[nodiscard]] std::string_view text() const { return text_; }

  template <typename Visitor>
  void ForEach(Visitor visit) const {
    ForEachIn(text_, visit);
  }
  // Visits the fields in the text() of some Headers.
  template <typename Visitor>
  static void ForEachIn(std::string_view text, Visitor visit) {
    while (!text.empty()) {
      const Field field = FirstIn(text);
      text.remove_prefix(field.line.size());
      visit(field);
    }
  }

  template <typename Predicate>
  void RemoveIf(Predicate unwanted) {
    for (size_t at = 0; at < text_.size();) {
      const Field field = FieldAt(at);
      if (unwanted(field)) {
        text_.erase(at, field.line.size());
      } else {
        at += field.line.size();
      }
    }
  }

 private:
  static Field FirstIn(std::string_view text);
  [[nodiscard]] Field FieldAt(size_t offset) const { return FirstIn(text().substr(offset)); }

  std::string text_;
};

class Pipe;

// How a request is to travel, beyond what its head says.
struct Carriage {
  bool is_grpc = false;         // It goes over HTTP/2, and its body is a series of messages.
  TimePoint deadline = kNever;  // When its client gives up, if that has said.
  std::shared_ptr<Pipe> rest;   // Set if the client had not ended the body. Has what it sends later.
};

struct Request {
  std::string method = "POST";
  std::string target;  // The path and the query.
  Headers headers;
  std::string body;
  Carriage carriage;
};

struct Response {
  int status = 200;  // For gRPC, the HTTP status that means what its own does.
  Headers headers;
  std::string body;
  Headers trailers;  // Only gRPC has these, and always.

  [[nodiscard]] bool is_grpc() const { return !trailers.text().empty(); }
};

// Bodies up to this size are copied behind their head, which is cheaper than a gathered write.
inline constexpr size_t kSmallBody = 4096;

// Adds the Content-Length field to a head that is being written.
void AppendContentLength(std::string& head, size_t length);

}  // namespace spillway::net
