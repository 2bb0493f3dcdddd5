#pragma once

#include "gateway/destination.h"

namespace spillway::gateway {

// Asks one replica of each group of a language model how large its cache is and how many requests it runs at
// once. That makes up for a profile that is missing or out of date.
class LimitProbe {
 public:
  // `on_change` is called when the limits of a destination have changed.
  explicit LimitProbe(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  // Asks the groups that are due. Call about once a second, and when the routes have changed.
  void AskDue(const Routes& routes, const Destinations& destinations, TimePoint now);

 private:
  void Ask(const std::shared_ptr<Destination>& destination, const std::string& address, size_t path);

  std::function<void()> on_change_;
  std::map<std::string, TimePoint> asked_;  // By group.
  size_t turn_ = 0;
};

}  // namespace spillway::gateway
