// Files that could mean two things: each is read the right way, or refused with the flag that settles it.

#include "lib/api/json.h"
#include "lib/workload/trace/history.h"
#include "tests/workload/traces.h"

namespace spillway {
namespace {

using testing::HasSubstr;

constexpr int64_t kMorning = 1'780'387'200;  // On the hour.

// A saved answer of one series, with a sample every 15 seconds.
std::string Answer(std::string_view name, const std::vector<double>& values) {
  Json samples;
  for (const double value : values)
    samples.push_back({kMorning + (15 * samples.size()), std::format("{}", value)});
  const Json metric = name.empty() ? Json::object() : Json{{"__name__", name}};
  return Dump(
      {{"data", {{"resultType", "matrix"}, {"result", {{{"metric", metric}, {"values", samples}}}}}}});
}

// 21 readings of a counter that rises by 150 each time, and restarts once.
std::vector<double> Restarting() {
  std::vector<double> values;
  for (int i = 0; i <= 20; ++i) values.push_back(i < 8 ? 900'000 + (150 * i) : 150 * (i - 7));
  return values;
}

std::string Column(std::string_view title, const std::vector<double>& values) {
  std::string text = std::format("time,{}\n", title);
  for (size_t i = 0; i < values.size(); ++i) text += std::format("{},{}\n", kMorning + (15 * i), values[i]);
  return text;
}

TEST(CounterTest, IsNeverReadAsRatesOrCountsUnasked) {
  for (const std::string& text :
       {Answer("served", Restarting()), Answer("", Restarting()), Column("requests", Restarting()),
        Column("requests{pod=a}", Restarting())}) {
    EXPECT_THAT(Refusal(text), testing::AllOf(HasSubstr("--trace-kind"), HasSubstr("counter")));
    ExpectAllRead({{"when asked", text, {.kind = TraceKind::kCounter}}}, 3000, 5min);
  }
  EXPECT_THAT(Refusal(Answer("served", {70, 70, 70})), HasSubstr("--trace-kind"));
  EXPECT_THAT(Refusal(Column("requests", {90'000, 90'010, 90'030, 90'035, 90'050})),
              HasSubstr("--trace-kind counter"));
}

TEST(CounterTest, TrafficThatMerelyGrowsIsNone) {
  EXPECT_EQ(OpenText(Column("requests", {100, 200, 300, 400, 500, 600}))->requests(), 2100);
  EXPECT_EQ(OpenText(Answer("", {1.2, 1.4, 1.6, 1.8, 2, 2.2}))->requests(), 153);
  EXPECT_EQ(OpenText(Answer("job:served_total:rate5m", {2, 4}))->requests(), 90);
}

TEST(MeaningTest, WhatDoesNotCountEachRequestOnceIsRefused) {
  for (const char* title :
       {"increase(calls_total[$__interval])", "increase(call_seconds_count[${__interval}])"})
    EXPECT_EQ(OpenText(Column(title, {9, 4, 7}))->requests(), 20) << title;
  for (const char* title : {"increase(calls_total[$__rate_interval])", "rate(llm_output_tokens_total[1m])",
                            "rate(call_duration_us[1m])", "avg(rate(calls_total[1m]))"})
    EXPECT_THAT(Refusal(Column(title, {9, 4, 7})), HasSubstr("--trace-kind"));
  EXPECT_THAT(Refusal(Column("Average", {1, 1, 1}), {.kind = TraceKind::kCounts}),
              HasSubstr("export the Sum"));
  Json buckets = Json::parse(Answer("", {9, 4, 7}));
  buckets["data"]["result"][0]["metric"]["le"] = "0.5";
  EXPECT_THAT(Refusal(Dump(buckets)), HasSubstr("query its _count"));
}

TEST(MeaningTest, AProbeIsKnownByItsUserAgentWhateverItsPath) {
  std::string combined;
  std::string json;
  std::string wrapped;
  for (const auto& [second, agent] :
       {std::pair(1, "curl/8.5"), {2, "kube-probe/1.34"}, {4, "curl/8.5"}, {9, "GoogleHC/1.0"}}) {
    const std::string line =
        std::format(R"(::1 - - [02/Jun/2026:08:30:0{} +0000] "GET /m HTTP/1.1" 200 2 "http://a/b" "{}")"
                    "\n",
                    second, agent);
    combined += line;
    wrapped += Dump({{"time", kMorning + second}, {"log", line}}) + '\n';
    json += Dump({{"time", kMorning + second}, {"path", "/m"}, {"status", 200}, {"userAgent", agent}}) + '\n';
  }
  for (const std::string& text : {combined, json, wrapped}) EXPECT_EQ(OpenText(text)->requests(), 2) << text;
}

TEST(CounterTest, SpillwaysOwnHeaderMeansCounts) {
  EXPECT_EQ(OpenText("seconds,requests\n0,9000\n60,9010\n120,9030\n180,9035\n240,9050\n")->requests(),
            45'125);
}

TEST(CounterTest, TheEndOfANameOutweighsItsMiddle) {
  EXPECT_EQ(OpenText(Answer("calls_rate_limited_total", {5, 8, 9}))->requests(), 4);
}

TEST(CounterTest, ASumThatDipsIsNotARestart) {
  const std::string answer = Answer("", {8000, 8100, 8200, 4300, 4400, 4500, 4600});
  EXPECT_THAT(Refusal(answer), HasSubstr("--trace-kind counter"));
  EXPECT_THAT(Refusal(answer, {.kind = TraceKind::kCounter}), HasSubstr("sum(rate("));
}

TEST(CounterTest, EachPodsIsFollowedAlone) {
  ExpectAllRead({{"long form",
                  "time,pod,value\n0,a,500\n0,b,9000\n60,a,560\n60,b,9120\n120,a,60\n120,b,9240\n",
                  {.kind = TraceKind::kCounter}}},
                360, 2min);
}

TEST(QueryTest, ArithmeticLeavesTheUnitOpen) {
  EXPECT_THAT(Refusal(Column("sum(rate(requests_total[1m])) * 60", {60, 30, 60})), HasSubstr("--trace-kind"));
  EXPECT_EQ(OpenText(Column("rate(requests_total{path=\"/a/*\"}[1m])", {2, 1, 2}))->requests(), 75);
}

TEST(SeriesTest, EachHasItsOwnStep) {
  const std::string rows = "0,web,2\n60,web,2\n120,web,2\n20,app,1\n80,app,1\n140,app,1\n";
  const TraceOptions rates{.kind = TraceKind::kRates};
  ExpectAllRead(
      {{"named by a column", "Time,Series,Value\n" + rows, rates},
       {"named by the user",
        "Time,caller,Value\n" + rows,
        {.kind = TraceKind::kRates, .series_columns = {"caller"}}},
       {"a column each",
        "Time,a,b\n0,2,\n20,,1\n60,2,\n80,,1\n120,2,\n140,,1\n",
        {.kind = TraceKind::kRates, .value_columns = {"a", "b"}}},
       {"unlike steps",
        "Time,pod,rps\n0,a,2\n60,a,2\n120,a,2\n20,b,1\n50,b,1\n80,b,1\n110,b,1\n140,b,1\n170,b,1\n"},
       {"not named", "Time,rps\n0,2\n20,1\n60,2\n80,1\n120,2\n140,1\n", {.bin = 60s}}},
      540, 200s);
  const std::vector<int> counts = Counts(*OpenText("Time,Series,Value\n" + rows, rates), 20s);
  EXPECT_EQ(counts.front(), 40);
  EXPECT_EQ(counts.back(), 20);
  EXPECT_THAT(Refusal("Time,caller,Value\n" + rows, rates), HasSubstr("--series-column"));
  EXPECT_THAT(Refusal("Time,rps\n0,2\n20,1\n60,2\n80,1\n120,2\n140,1\n"),
              HasSubstr("several series out of step"));
}

TEST(SeriesTest, ARemarkOrAnEmptyCellDoesNotWidenTheBins) {
  ExpectAllRead({{"remark", "time,rps,status\n0,1,ok\n10,1,ok\n20,1,slow\n30,1,ok\n40,1,slow\n50,1,ok\n"},
                 {"empty cells", "time,rps\n0,2\n10,\n20,2\n30,\n40,2\n50,\n"}},
                60, 1min);
}

TEST(SeriesTest, ATotalIsNotAddedToItsParts) {
  const std::string text = "time,pod,requests\n0,a,1\n0,b,2\n0,Total,3\n60,a,1\n60,b,2\n60,Total,3\n";
  EXPECT_THAT(Refusal(text), HasSubstr("--where 'pod=Total'"));
  EXPECT_EQ(OpenText(text, {.where = {{"pod", "Total"}}})->requests(), 6);
}

TEST(RowsTest, SeveralKindsAreRefused) {
  EXPECT_THAT(Refusal("time,metric,value\n0,latency,9\n0,calls,2\n60,latency,9\n60,calls,2\n",
                      {.kind = TraceKind::kCounts}),
              HasSubstr("--where 'metric=VALUE'"));
  EXPECT_THAT(Refusal("time,type\n0.1,request\n0.3,response\n"), HasSubstr("--where 'type=VALUE'"));
  EXPECT_EQ(OpenText("time,type\n0.1,chat\n0.3,embedding\n")->requests(), 2);
  EXPECT_THAT(Refusal(Column("Failed requests", {1, 0, 2})), HasSubstr("--trace-kind"));
  const std::string events = "time,event\n0.1,started\n0.3,finished\n2.5,started\n2.9,finished\n";
  EXPECT_THAT(Refusal(events), HasSubstr(R"("finished", "started")"));
  EXPECT_EQ(OpenText(events, {.kind = TraceKind::kLog})->requests(), 4);
  EXPECT_THAT(Refusal("time,request_id\n0.1,r1\n0.3,r1\n2.5,r2\n2.9,r2\n"),
              HasSubstr("several rows for each \"request_id\""));
}

TEST(RowsTest, BinsWithoutTheirValuesAreNoLog) {
  for (const std::string_view text :
       {"Time\n0\n60\n120\n", "Time,pod\n0,a\n0,b\n15.002,a\n29.999,a\n45.001,a\n",
        "Series;Time\na;0\nb;10\na;60\nb;70\n"}) {
    EXPECT_THAT(Refusal(text), HasSubstr("evenly spaced times but no counts"));
  }
  EXPECT_EQ(OpenText("Time\n0\n60\n120\n", {.kind = TraceKind::kLog})->requests(), 3);
  EXPECT_EQ(OpenText("time,path\n0,/a\n1,/a\n2,/b\n")->requests(), 3);
  EXPECT_EQ(OpenText("time,method,status,ms\n0,GET,200,9\n10,GET,200,8\n20,GET,200,9\n")->requests(), 3);
}

TEST(ClockTest, ATimeMayBeSplitOverColumns) {
  const std::string rows = "2026-06-02,23:59:58.5,/a\n2026-06-02,23:59:59,/b\n2026-06-03,00:00:03,/a\n";
  ExpectAllRead(
      {{"any names", "day,clock,path\n" + rows},
       {"only the date is named so", "date,uhrzeit,path\n" + rows},
       {"no header", rows},
       {"one is given", "a,b,path\n" + rows, {.time_columns = {"a"}}},
       {"one day", "Date,Time of day\n2026-06-02,1:00:00 PM\n2026-06-02,1:00:01 PM\n2026-06-02,1:00:04 PM\n"},
       {"both are given",
        "date,begun,ended\n2026-06-02,10:00:00,10:00:09\n2026-06-02,10:00:01,10:00:09\n2026-06-02,10:00:04,"
        "10:00:09\n",
        {.time_columns = {"date", "begun"}}}},
      3, 5s);
  ExpectAllRead({{"hours", "date,hour,requests\n2026-06-02,23,5\n2026-06-03,0,2\n2026-06-03,1,3\n"}}, 10, 3h);
  ExpectAllRead(
      {{"minutes", "date,hour,minute,requests\n2026-06-02,23,59,5\n2026-06-03,0,0,2\n2026-06-03,0,1,3\n"}},
      10, 3min);
}

TEST(ClockTest, HalfATimeIsRefused) {
  EXPECT_THAT(Refusal("time,path\n23:59:58,/a\n00:00:03,/b\n"), HasSubstr("no column has their dates"));
  EXPECT_THAT(Refusal("date,hhmm\n2026-06-02,2359\n2026-06-02,2359\n2026-06-03,1\n"),
              HasSubstr("no time of day"));
  EXPECT_THAT(Refusal("date,begun,ended\n2026-06-02,10:00,10:01\n2026-06-02,10:02,10:03\n"),
              HasSubstr("--time-column"));
  const std::string numbered = "day,hour,requests\n1,22,5\n1,23,5\n2,0,5\n";
  EXPECT_THAT(Refusal(numbered), HasSubstr("--time-column"));
  ExpectAllRead({{"numbered days", numbered, {.time_columns = {"day", "hour"}}}}, 15, 3h);
  EXPECT_THAT(Refusal("date,time\n20260602,2359\n20260603,1\n", {.time_columns = {"date", "time"}}),
              HasSubstr("the numbers have no unit"));
  EXPECT_THAT(Refusal("timestamp,user\n0,a\n1200,b\n4100,a\n"), HasSubstr("--time-unit 1ms"));
}

// Ten minutes of a request a second, an hour with no data, and ten more minutes.
std::vector<std::string> WithAnHourLost() {
  std::string bins = "time,requests\n";
  std::string cells = bins;
  std::string log = "time,method\n";
  for (int64_t minute = 0; minute < 80; ++minute) {
    const int64_t time = kMorning + (60 * minute);
    const bool is_lost = minute >= 10 && minute < 70;
    cells += std::format("{},{}\n", time, is_lost ? "" : "60");
    if (is_lost) continue;
    bins += std::format("{},60\n", time);
    for (int second = 0; second < 60; ++second) log += std::format("{},POST\n", time + second);
  }
  return {bins, cells, log};
}

TEST(GapTest, ALongOneIsSilenceOrCutOutAsTheUserSays) {
  for (const std::string& text : WithAnHourLost()) {
    EXPECT_THAT(Refusal(text),
                testing::AllOf(HasSubstr("a gap of 1h 00m begins"), HasSubstr("--gaps silence")));
    ExpectAllRead({{"silence", text, {.gaps = Gaps::kSilence}}}, 1200, 80min);
    ExpectAllRead({{"before it", text, {.duration = 10min}}}, 600, 10min);
    const Result<Trace> cut = OpenText(text, {.gaps = Gaps::kSkip});
    EXPECT_NEAR(cut->duration().count(), 1200, 1);
    EXPECT_EQ(cut->requests(), 1200);
    EXPECT_LT(Times(*cut).back(), cut->duration().count());
    EXPECT_THAT(cut->reading(), HasSubstr("1h 00m cut out"));
  }
}

TEST(GapTest, AHistoryLeavesItUnknown) {
  for (const std::string& text : WithAnHourLost()) {
    const auto history = [&](Gaps gaps) {
      return HistoryOf(*OpenText(text, {.gaps = gaps}), TimePoint(1h), {.slo = {.latency = 1s}});
    };
    EXPECT_FALSE(history(Gaps::kUnknown).At(90).has_value());
    EXPECT_NEAR(history(Gaps::kUnknown).At(135).value().mean, 1, 0.01);
    EXPECT_EQ(history(Gaps::kSilence).At(90).value().mean, 0);
  }
}

TEST(GapTest, AQuietServicesPausesAreNone) {
  std::string log = "seconds,method\n";
  for (int i = 0; i < 100; ++i) log += std::format("{},POST\n", (1000 * i) + (i * i % 900));
  EXPECT_EQ(Refusal(log), "was read as one request a row");
}

}  // namespace
}  // namespace spillway
