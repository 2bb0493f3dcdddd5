#include "lib/api/schedule.h"

#include <gmock/gmock.h>

#include "lib/api/fields.h"

namespace spillway {
namespace {

using std::chrono::year;

Schedule Read(std::string_view entries) {
  Schedule schedule;
  for (const Json& entry : Json::parse(entries)) {
    const Result<> read = Fields::Parse(entry, "entry", Fields::Unknown::kRefuse, [&](Fields& fields) {
      schedule.push_back(ReadScheduleEntry(fields));
    });
    EXPECT_TRUE(read.ok()) << read.error().message;
  }
  return schedule;
}

TimePoint Utc(std::chrono::year_month_day day, Seconds time) { return std::chrono::sys_days(day) + time; }
int ReplicasAt(const Schedule& schedule, TimePoint time) {
  return AnnouncedFor(schedule, time, time).min_replicas;
}

TEST(ScheduleTest, ARepeatingEntryKeepsItsLocalTimeWhenTheClocksChange) {
  const Schedule office = Read(R"([{"start": "09:00", "days": ["Mon", "Fri"], "duration": "8h",
                                    "timeZone": "Europe/Berlin", "minReplicas": 4}])");
  EXPECT_EQ(ReplicasAt(office, Utc(year(2027) / 3 / 26, 8h - 1s)), 0);
  EXPECT_EQ(ReplicasAt(office, Utc(year(2027) / 3 / 26, 8h)), 4);
  EXPECT_EQ(ReplicasAt(office, Utc(year(2027) / 3 / 27, 12h)), 0);
  EXPECT_EQ(ReplicasAt(office, Utc(year(2027) / 3 / 29, 7h)), 4);
  EXPECT_EQ(ReplicasAt(office, Utc(year(2027) / 3 / 29, 15h)), 0);
}

TEST(ScheduleTest, AnEntryMayPassMidnightOrStartAtATimeThatIsSkipped) {
  const Schedule night = Read(
      R"([{"start": "23:00", "days": ["Sat"], "duration": "2h", "timeZone": "Asia/Tokyo", "minReplicas": 2},
                                  {"start": "2027-03-14T02:30", "duration": "10m", "timeZone": "America/New_York", "minReplicas": 3}])");
  EXPECT_EQ(ReplicasAt(night, Utc(year(2027) / 1 / 2, 15h + 30min)), 2);
  EXPECT_EQ(ReplicasAt(night, Utc(year(2027) / 1 / 3, 15h + 30min)), 0);
  EXPECT_EQ(ReplicasAt(night, Utc(year(2027) / 3 / 14, 7h + 5min)), 3);
}

TEST(ScheduleTest, ASpanHasTheMostOfAllThatItTouches) {
  const Schedule launch =
      Read(R"([{"start": "2027-03-01T09:00", "duration": "1h", "timeZone": "UTC", "requestsPerSecond": 90},
                                   {"start": "09:30", "duration": "1h", "timeZone": "UTC", "requestsPerSecond": 20, "minReplicas": 5}])");
  const TimePoint nine = Utc(year(2027) / 3 / 1, 9h);
  EXPECT_EQ(AnnouncedFor(launch, nine - 10min, nine - 1s), Announced());
  EXPECT_EQ(AnnouncedFor(launch, nine - 10min, nine), Announced(90, 0));
  EXPECT_EQ(AnnouncedFor(launch, nine + 25min, nine + 35min), Announced(90, 5));
  EXPECT_EQ(AnnouncedFor(launch, nine + 24h, nine + 25h), Announced(20, 5));
}

}  // namespace
}  // namespace spillway
