#include "lib/net/event_loop.h"

#include <boost/asio/config.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace spillway::net {

namespace asio = boost::asio;

// Sockets are touched by one thread, so they need no locks. The scheduler keeps its own, for Post.
// HangUpWatch explains the last setting.
EventLoop::EventLoop()
    : context_(std::make_unique<asio::io_context>(asio::config_from_string(
          "scheduler.concurrency_hint=1\nreactor.io_locking=0\nreactor.reset_edge_on_partial_read=1"))),
      epoch_(TimePoint(std::chrono::system_clock::now()) -
             std::chrono::steady_clock::now().time_since_epoch()) {}

EventLoop::~EventLoop() {
  const std::scoped_lock lock(mailbox_->mutex_);
  mailbox_->loop_ = nullptr;
}

void Mailbox::Post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (loop_ != nullptr) loop_->Post(std::move(task));
}

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  context_->run();
  context_->restart();
}

void EventLoop::Stop() { context_->stop(); }

void EventLoop::Post(std::function<void()> task) { asio::post(*context_, std::move(task)); }

void EventLoop::OnTermination(std::function<void()> task) {
  const auto signals = std::make_shared<asio::signal_set>(*context_, SIGTERM, SIGINT);
  signals->async_wait([signals, task = std::move(task)](boost::system::error_code error, int) {
    if (!error) task();
  });
}

// The Asio timer is set for `armed_`, never later than `due_`. When it rings early it is set again.
class Timer::State : public std::enable_shared_from_this<State> {
 public:
  State(EventLoop& loop, std::function<void()> callback)
      : loop_(loop), timer_(loop.context()), callback_(std::move(callback)) {}

  void FireAt(TimePoint due) {
    due_ = due;
    if (due_ < armed_) Arm();
  }
  void FireAfter(Seconds delay) { FireAt(loop_.Now() + delay); }
  void Release() noexcept {
    due_ = kNever;
    const asio::steady_timer cancelled = std::move(timer_);
  }

 private:
  void Arm() {
    armed_ = due_;
    const Seconds wait = std::clamp<Seconds>(due_ - loop_.Now(), 0s, 24h);
    timer_.expires_after(std::chrono::ceil<std::chrono::microseconds>(wait));
    timer_.async_wait([self = shared_from_this()](boost::system::error_code error) {
      if (!error) self->Ring();
    });
  }

  void Ring() {
    armed_ = kNever;
    if (due_ > loop_.Now()) {
      FireAt(due_);
      return;
    }
    due_ = kNever;
    callback_();
  }

  EventLoop& loop_;
  asio::steady_timer timer_;
  std::function<void()> callback_;
  TimePoint due_ = kNever;
  TimePoint armed_ = kNever;
};

Timer::Timer(EventLoop& loop, std::function<void()> callback)
    : state_(std::make_shared<State>(loop, std::move(callback))) {}

Timer::~Timer() { state_->Release(); }

void Timer::FireAt(TimePoint due) { state_->FireAt(due); }

void Timer::FireAfter(Seconds delay) { state_->FireAfter(delay); }

}  // namespace spillway::net
