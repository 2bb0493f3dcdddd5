#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "lib/api/units.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace spillway::net {

class EventLoop;

// The way to post to a loop for threads that may outlive it.
class Mailbox {
 public:
  explicit Mailbox(EventLoop& loop) : loop_(&loop) {}

  // Like EventLoop::Post, but drops `task` if the loop has gone.
  void Post(std::function<void()> task);

 private:
  friend class EventLoop;

  std::mutex mutex_;
  EventLoop* loop_;
};

// Runs callbacks one at a time on the thread that calls Run. Whatever is built on a loop belongs to that
// thread, and must be destroyed before the loop is.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Runs callbacks until Stop is called. Run may then be called again.
  void Run();
  // Makes Run return. Safe from any thread.
  void Stop();
  // Runs `task` after the callbacks that are already due. Safe from any thread.
  void Post(std::function<void()> task);
  // Runs `task` at the first SIGTERM or SIGINT, in place of ending the process.
  void OnTermination(std::function<void()> task);

  // The time of day when the loop was made, plus the time since on a clock that never jumps.
  [[nodiscard]] TimePoint Now() const { return epoch_ + std::chrono::steady_clock::now().time_since_epoch(); }

  [[nodiscard]] boost::asio::io_context& context() { return *context_; }
  [[nodiscard]] const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
  TimePoint epoch_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>(*this);
};

// Calls back once at a time that may keep changing. Putting it off costs no system call, so it suits a
// timeout that moves with every request. The callback may set or destroy the timer.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> callback);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // FireAt and FireAfter each replace any time that was set before.
  void FireAt(TimePoint due);
  void FireAfter(Seconds delay);
  void Cancel() { FireAt(kNever); }

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
