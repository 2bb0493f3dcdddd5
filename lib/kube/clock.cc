#include "lib/kube/clock.h"

#include <condition_variable>
#include <mutex>

namespace spillway::kube {

using std::chrono::microseconds;

TimePoint SteadyNow() { return TimePoint(std::chrono::steady_clock::now().time_since_epoch()); }

bool Sleep(Seconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

std::string FormatTime(TimePoint time) {
  return std::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::string FormatMicroTime(TimePoint time) {
  return std::format("{:%FT%T}Z", std::chrono::round<microseconds>(time));
}

}  // namespace spillway::kube
