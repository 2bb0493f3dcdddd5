#pragma once

#include <string>

#include "lib/api/json.h"

// A seat is one thread of one gateway. Any can dispatch, and the plan says how many do.

namespace spillway {

// The most seats that one service has dispatch, or one pod has. The status has room for each one's account.
inline constexpr int kMaxDispatchers = 64;
inline constexpr int kMaxSeatsInPod = 8;
inline constexpr int kMaxGateways = 32;

// Gives the gateway of this pod spec a seat for each whole core that it requests.
void AddSeats(Json& pod_spec);
// The seats that the gateway of this pod spec was given.
int SeatsIn(const Json& pod_spec);

// The first seat of a pod has the pod's own name.
inline std::string SeatName(const std::string& pod, int seat) {
  return seat == 0 ? pod : pod + "/" + std::to_string(seat);
}
inline std::string PodOfSeat(const std::string& seat) { return seat.substr(0, seat.find('/')); }

}  // namespace spillway
