#include "planner/market/spending_record.h"

#include "planner/tuning.h"

namespace spillway {

bool IsWorthRecording(Spending recorded, Spending current, double limit, TimePoint now) {
  recorded.CloseAllBut({}, now);
  current.CloseAllBut({}, now);
  return std::abs(recorded.LastHour(now) - current.LastHour(now)) > tuning::kSpendingTolerance * limit;
}

}  // namespace spillway
