#include "lib/net/pipe.h"

#include <utility>

namespace spillway::net {

void Pipe::Write(std::string_view bytes, int messages, bool is_last) {
  const std::scoped_lock lock(mutex_);
  unread_.bytes += bytes;
  unread_.is_last = is_last;
  messages_ += messages;
  if (reader_) reader_->Post(on_written_);
}

void Pipe::SetReader(EventLoop& loop, std::function<void()> on_written) {
  const std::scoped_lock lock(mutex_);
  reader_ = loop.mailbox();
  on_written_ = std::move(on_written);
}

void Pipe::SetFilter(Filter filter) {
  const std::scoped_lock lock(mutex_);
  filter_ = std::move(filter);
}

Pipe::Piece Pipe::Take() {
  const std::scoped_lock lock(mutex_);
  Piece piece{.bytes = std::exchange(unread_.bytes, {}), .is_last = unread_.is_last};
  if (piece.bytes.empty()) return piece;
  has_been_read_ = true;
  writer_->Post(std::bind_front(on_taken_, piece.bytes.size()));
  if (filter_) piece.bytes = filter_(piece.bytes);
  return piece;
}

bool Pipe::HasBeenRead() {
  const std::scoped_lock lock(mutex_);
  return has_been_read_;
}

int Pipe::TakeCount() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, 0);
}

}  // namespace spillway::net
