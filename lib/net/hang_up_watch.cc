#include "lib/net/hang_up_watch.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <span>

namespace spillway::net {

HangUpWatch::HangUpWatch(boost::asio::io_context& context)
    : service(context), epoll_(context, epoll_create1(EPOLL_CLOEXEC)) {
  Await();
}

void HangUpWatch::Await() {
  epoll_.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](boost::system::error_code error) {
    if (error) return;
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(epoll_.native_handle(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      Entry& entry = *static_cast<Entry*>(event.data.ptr);
      entry.has_hung_up_ = true;
      if (!entry.is_reading_) continue;
      // The peer sends no more, so this changes nothing, but the kernel wakes whoever waits for the socket.
      ::shutdown(entry.socket_, SHUT_RD);
      entry.Control(EPOLL_CTL_MOD);
    }
    Await();
  });
}

HangUpWatch::Entry::Entry(boost::asio::io_context& context, int socket)
    : epoll_(boost::asio::use_service<HangUpWatch>(context).epoll_.native_handle()), socket_(socket) {
  Control(EPOLL_CTL_ADD);
}

HangUpWatch::Entry::~Entry() { Control(EPOLL_CTL_DEL); }

void HangUpWatch::Entry::SetReading(bool is_reading) {
  is_reading_ = is_reading;
  if (is_reading && has_hung_up_) Control(EPOLL_CTL_MOD);
}

// Adding the socket, or modifying it, has its hang-up reported once more.
void HangUpWatch::Entry::Control(int operation) {
  epoll_event event{.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.ptr = this}};
  epoll_ctl(epoll_, operation, socket_, &event);
}

}  // namespace spillway::net
