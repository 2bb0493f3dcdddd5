#include "lib/net/outbox.h"

#include <utility>

#include "lib/net/http_message.h"

namespace spillway::net {
namespace {

// A long stream is kept in pieces of about this size, so that each is freed once it is written.
constexpr size_t kPieceBytes = size_t{128} << 10;

}  // namespace

std::string& Outbox::text() {
  if (text_.size() >= kPieceBytes) {
    backlog_bytes_ += text_.size();
    backlog_.push_back(text_);  // The copy has no spare capacity.
    text_.clear();
  }
  return text_;
}

void Outbox::End(std::string body) {
  if (body.size() <= kSmallBody) {
    text_ += body;
  } else {
    body_ = std::move(body);
  }
}

bool Outbox::Advance() {
  if (next.size() > 0) return true;
  sending_.clear();
  if (std::exchange(sending_body_, false)) std::string().swap(body_);
  if (!backlog_.empty()) {
    sending_ = std::move(backlog_.front());
    backlog_.pop_front();
    backlog_bytes_ -= sending_.size();
  } else {
    // When nothing is left to send, the swap returns the buffer to `text_`, so one buffer serves
    // every small answer.
    sending_.swap(text_);
    sending_body_ = !body_.empty();
  }
  next = {.head = sending_, .body = sending_body_ ? std::string_view(body_) : ""};
  if (next.size() > 0) return true;
  for (std::string* buffer : {&sending_, &text_}) {
    if (buffer->capacity() > 2 * kSmallBody) std::string().swap(*buffer);
  }
  return false;
}

}  // namespace spillway::net
