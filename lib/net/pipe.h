#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "lib/net/event_loop.h"

namespace spillway::net {

// Carries the rest of a gRPC request from the client's connection, which writes, to the call that passes it
// on, which reads. The two may be on different threads. The writer bounds it, by HTTP/2's flow control.
class Pipe {
 public:
  struct Piece {
    std::string bytes;
    bool is_last = false;
  };
  using Filter = std::function<std::string(std::string_view)>;

  // `on_taken` gets the size of each piece that is read, on `loop`.
  Pipe(EventLoop& loop, std::function<void(size_t)> on_taken)
      : writer_(loop.mailbox()), on_taken_(std::move(on_taken)) {}

  // `messages` is how many end within `bytes`.
  void Write(std::string_view bytes, int messages, bool is_last);

  // Has `on_written` called on `loop` after each write from now on, in place of any earlier reader.
  void SetReader(EventLoop& loop, std::function<void()> on_written);
  // Has Take pass all bytes through `filter`, or through nothing if that is empty.
  void SetFilter(Filter filter);
  Piece Take();
  // Whether any bytes have been taken, after which no other call can carry the request.
  bool HasBeenRead();
  // The messages that have been written since this was last asked.
  int TakeCount();

 private:
  std::mutex mutex_;
  std::shared_ptr<Mailbox> writer_;
  std::function<void(size_t)> on_taken_;
  std::shared_ptr<Mailbox> reader_;
  std::function<void()> on_written_;
  Filter filter_;
  Piece unread_;
  int messages_ = 0;
  bool has_been_read_ = false;
};

}  // namespace spillway::net
