#pragma once

#include <list>
#include <string>
#include <string_view>

namespace spillway::net {

// The bytes that are still to be written to one connection, in order.
class Outbox {
 public:
  // What to write next: `head` and then `body`. They stay valid until the next Advance, and the writer takes
  // what it has written off their fronts.
  struct Next {
    std::string_view head;
    std::string_view body;

    [[nodiscard]] std::string_view& first() { return head.empty() ? body : head; }
    [[nodiscard]] size_t size() const { return head.size() + body.size(); }
  };

  // The buffer to which the caller appends further bytes.
  std::string& text();
  // Ends the message with `body`, which is not copied unless it is small.
  void End(std::string body);

  // Loads `next` with more bytes if it is empty. Returns false if everything has been written.
  bool Advance();
  // Whether nothing follows `piece`, which is the part of `next` that goes first.
  [[nodiscard]] bool IsLast(std::string_view piece) const {
    return piece.size() == next.size() && backlog_.empty() && text_.empty() &&
           (sending_body_ || body_.empty());
  }
  // The bytes held in memory, including the written part of the pieces that are being sent.
  [[nodiscard]] size_t bytes() const {
    return backlog_bytes_ + text_.size() + sending_.size() + body_.size();
  }

  Next next;

 private:
  std::string sending_;
  std::list<std::string> backlog_;  // Goes before `text_`.
  size_t backlog_bytes_ = 0;
  std::string text_;
  std::string body_;  // Follows `text_`.
  bool sending_body_ = false;
};

}  // namespace spillway::net
