// The shipped planner, packing and dispatcher in random worlds. SEEDS=1-10000 runs others than the usual, and
// SEEDS=17 runs one and tells its story.

#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "tests/simulator/seeded/run.h"

namespace spillway::simulator {
namespace {

TEST(SeededTest, NoPromiseIsBrokenAndTheFleetSettles) {
  const char* const chosen = std::getenv("SEEDS");
  std::istringstream seeds(chosen == nullptr ? "1-500" : chosen);
  uint64_t first = 0;
  ASSERT_TRUE(seeds >> first) << "SEEDS must be such as 17 or 1-10000";
  uint64_t last = first;
  if (seeds.get() == '-') seeds >> last;
  ASSERT_LE(first, last);
  for (uint64_t seed = first; seed <= last; ++seed) {
    if (const std::optional<std::string> breach = SeededRun(seed, first == last).Run())
      ADD_FAILURE() << "SEEDS=" << seed << ":" << *breach;
  }
}

// Seeds beyond the usual that have found a fault.
TEST(SeededTest, EarlierFindsStayMended) {
  for (const uint64_t seed : {1289, 3554, 3850, 4116, 4233, 5524, 8556, 9273})
    EXPECT_EQ(SeededRun(seed, false).Run(), std::nullopt) << seed;
}

}  // namespace
}  // namespace spillway::simulator
