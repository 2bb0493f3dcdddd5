#include "planner/market/spending_record.h"

namespace spillway {
namespace {

// Half of the part of the limit that gateways leave unspent.
constexpr double kTolerance = 0.005;

}  // namespace

bool IsWorthRecording(Spending recorded, Spending current, double limit, TimePoint now) {
  recorded.CloseAllBut({}, now);
  current.CloseAllBut({}, now);
  return std::abs(recorded.LastHour(now) - current.LastHour(now)) > kTolerance * limit;
}

}  // namespace spillway
