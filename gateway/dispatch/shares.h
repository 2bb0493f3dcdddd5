#pragma once

#include <span>

#include "gateway/dispatch/routes.h"

namespace spillway {

// Divides a service's back ends among its dispatchers. Each works this out alone, and all that know the same
// replicas and seats agree. A change of either moves few replicas.
class Shares {
 public:
  // `seats` are those that could dispatch, in the order of preference. There must be one.
  Shares(const Routes& whole, std::span<const std::string> seats);

  // The seats that dispatch: as many as the plan asks for, if there are the replicas for that. The first has
  // a replica of each group.
  [[nodiscard]] const std::vector<std::string>& seats() const { return seats_; }
  // Each one's part of the capacity, and so of the requests.
  [[nodiscard]] const std::vector<double>& parts() const { return parts_; }

  // The routes for `seat`. One that does not dispatch keeps them whole, for what it may still be sent.
  [[nodiscard]] Routes For(std::string_view seat, Routes whole) const;

 private:
  std::vector<std::string> seats_;
  std::vector<double> parts_;
  std::vector<decltype(Routes::replicas)> replicas_;  // For each of `seats_`.
};

}  // namespace spillway
