#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace spillway::net {

// Lets a loop's sockets skip the read that would find nothing after a short one, which is half of all reads.
//
// Asio's `reset_edge_on_partial_read` does the skipping, but then misses the end of a stream that came with
// its last bytes, since it does not ask for EPOLLRDHUP. This watch does, and wakes the read that is waiting.
class HangUpWatch final : public boost::asio::io_context::service {
 public:
  // One socket's place in the watch. It must be destroyed before the socket is closed.
  class Entry {
   public:
    Entry(boost::asio::io_context& context, int socket);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void SetReading(bool is_reading);

   private:
    friend class HangUpWatch;

    void Control(int operation);

    int epoll_;
    int socket_;
    bool is_reading_ = false;
    bool has_hung_up_ = false;
  };

  static inline boost::asio::io_context::id id;
  explicit HangUpWatch(boost::asio::io_context& context);

 private:
  void Await();

  boost::asio::posix::stream_descriptor epoll_;
};

}  // namespace spillway::net
