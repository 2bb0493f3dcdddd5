#include "lib/workload/trace/trace.h"

#include "lib/workload/trace/history.h"
#include "tests/workload/traces.h"

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(TraceTest, ItsHistoryHasTheBurstsOfALogAndOfShortBins) {
  std::string log = "timestamp\n";
  std::string bins = "seconds,requests\n";
  for (int second = 0; second <= 120; second += 5) {
    for (int request = 0; request < 40; ++request)
      log += std::format("{}\n", 1'800'000'000 + second + (request * 1e-4));
  }
  for (int bin = 0; bin < 12'000; ++bin) bins += std::format("{},{}\n", bin / 100.0, bin % 500 == 0 ? 40 : 0);
  for (const std::string& text : {log, bins}) {
    const Minute minute =
        HistoryOf(*OpenText(text), TimePoint(1h), {.slo = {.latency = 300ms}}).At(61).value();
    EXPECT_NEAR(minute.mean, 8, 0.01);
    EXPECT_NEAR(minute.peak, 140, 4);
  }
}

TEST(TraceTest, EveryFormOfTheSameBinsGivesTheSameArrivals) {
  const Case cases[] = {
      {"clean", "seconds,requests\n0,60\n60,1200\n120,0\n180,30\n"},
      {"Windows", "\xEF\xBB\xBFSeconds;Requests\r\n0;60,0\r\n60;1.200,0\r\n120;0\r\n180;30\r\n;\r\n"},
      {"titled",
       "Traffic,\nExported,2026-03-14\n\n# note\nseconds,requests\n0,60\n60,\"1,200\"\n120,0\n180,30"},
      {"unsorted with a gap", "note\trequests\tminute\nx\t30\t3\n\"a\nb\"\t60\t0\n\t1200\t1\n"},
      {"Grafana",
       "sep=,\n\"Time\",\"api\"\n2026-03-14 10:00:00,1 req/s\n2026-03-14 10:01:00,0.02K req/s\n"
       "2026-03-14 10:02:00,\n2026-03-14 10:03:00,0.5 req/s\n"},
      {"Grafana, unformatted",
       "Time,sum(rate(hits_total[1m]))\n1773482400000,1\n1773482460000,20\n1773482580000,0.5\n"},
      {"increase", "Time,sum(increase(hits_total[2m]))\n0,120\n60,2400\n180,60\n"},
      {"columns added up",
       "Time,a,b\n0,1,\n60,15,5\n180,,0.5\n",
       {.kind = TraceKind::kRates, .value_columns = {"a", "B"}}},
      {"rows added up", "time,pod,count\n0,a,60\n60,a,700\n60,b,500\n180,a,30\n", {.sum_rows = true}},
      {"date beside time",
       "date;time;hits\n01.02.2026;23:58;60\n01.02.2026;23:59;1200\n02.02.2026;00:01;30\n"},
      {"month first",
       "time,count\n1/2/2026 11:58 PM,60\n1/2/2026 11:59 PM,1200\n1/3/2026 12:01 AM,30\n",
       {.date_order = DateOrder::kMonthFirst}},
      {"no header", "0,60\n60,1200\n180,30\n", {.kind = TraceKind::kCounts}},
      {"Prometheus", R"({"status":"success","data":{"resultType":"matrix","result":[
          {"metric":{"pod":"a"},"values":[[1000,"1"],[1060,"15"],[1120,"NaN"],[1180,"0.5"]]},
          {"metric":{"pod":"b"},"values":[[1060,"5"]]}]}})"},
      {"a counter that restarts",
       R"({"data":{"resultType":"matrix","result":[{"metric":{"__name__":"hits_total"},
          "values":[[0,"500"],[60,"560"],[120,"1760"],[180,"1760"],[240,"30"]]}]}})"},
  };
  const Trace clean = Trace::FromCounts({60, 1200, 0, 30}, 60s);
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    const Result<Trace> trace = OpenText(c.text, c.options);
    ASSERT_TRUE(trace.ok()) << trace.error().message;
    EXPECT_EQ(trace->duration(), 240s);
    EXPECT_EQ(trace->requests(), 1290);
    EXPECT_TRUE(Times(*trace) == Times(clean));
  }
}

TEST(TraceTest, ALogIsReplayedAsItIs) {
  const Case cases[] = {
      {"ISO", "TIMESTAMP,tokens\n2026-03-14 10:00:00.5,7\n2026-03-14 10:00:00.75,9\n2026-03-14 10:00:03,8\n"},
      {"zones",
       "id,created\na,2026-03-14T11:00:03+01:00\nb,2026-03-14T10:00:00.500Z\nc,2026-03-14T04:30:00.75-"
       "0530\n"},
      {"epoch", "1773482400.5\n1773482400.75\n1773482403\n"},
      {"epoch with commas", "ts;status\n1773482400,5;200\n1773482400,75;200\n1773482403;500\n"},
      {"nanoseconds",
       "received_at,seconds_taken\n1773482400500000000,1\n1773482400750000000,2\n1773482403000000000,1\n"},
      {"relative", "time_ms,token_count\n500,3\n750,4\n3000,5\n"},
      {"month names",
       "time\n[14/Mar/2026:10:00:00.5 +0000]\n\"Mar 14, 2026 @ 10:00:00.750\"\n14 March 2026 10:00:03 UTC\n"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    const Result<Trace> trace = OpenText(c.text, c.options);
    ASSERT_TRUE(trace.ok()) << trace.error().message;
    EXPECT_THAT(Times(*trace), ElementsAre(0, 0.25, 2.5));
    EXPECT_EQ(trace->duration(), 3s);
  }
}

TEST(TraceTest, ALogsOffsetsAreReadInTheirUnitAndNeverAsDates) {
  const auto near = [](double time) { return testing::DoubleNear(time, 1e-6); };
  EXPECT_THAT(Times(*OpenText("time,path\n25.1234,a\n26.6234,b\n")), ElementsAre(0, near(1.5)));
  EXPECT_THAT(Times(*OpenText("arrival_ms,input_tokens,output_tokens\n0,9,9\n1500,9,9\n")),
              ElementsAre(0, near(1.5)));
}

TEST(TraceTest, AScaledLogIsCountedByTheSecond) {
  const Result<Trace> trace = OpenText("time\n10.5\n10.75\n13\n", {.scale = 10});
  EXPECT_THAT(Counts(*trace, 1s), ElementsAre(20, 0, 10));
}

TEST(TraceTest, ScalingDownKeepsTheTotal) {
  const Result<Trace> trace =
      OpenText("seconds,requests\n0,1\n1,1\n2,1\n3,1\n4,1\n5,1\n6,1\n7,1\n", {.scale = 0.25});
  EXPECT_THAT(Counts(*trace, 4s), ElementsAre(1, 1));
}

TEST(TraceTest, AnExcerptStartsAtZeroAndCutsBins) {
  const Result<Trace> trace =
      OpenText("seconds,requests\n0,100\n60,600\n120,40\n", {.from = 90s, .duration = 1h});
  EXPECT_EQ(trace->duration(), 90s);
  const std::vector<int> counts = Counts(*trace, 30s);
  EXPECT_EQ(counts[0], 300);
  EXPECT_EQ(counts[1] + counts[2], 40);
}

TEST(TraceTest, ErrorsNameTheLineTheCauseAndTheRemedy) {
  const struct {
    std::string_view text;
    std::string_view message;
    TraceOptions options{};
  } cases[] = {
      {"", "trace.csv: is empty"},
      {"seconds,requests\n", "has no rows of data"},
      {std::string_view("t\0i\0", 4), ":1: is not UTF-8"},
      {"seconds,requests\n0,5\n\n1,many\n", R"(:4: in column "requests", "many" is not a number)"},
      {"seconds,requests\n0,5\n1,-2\n", R"(:3: in column "requests", "-2" is negative)"},
      {"seconds,requests\n0,5\n1,1,200\n", ":3: has 3 cells"},
      {"seconds,requests\n0,5\n1,\"6\n", ":3: a quote is not closed"},
      {"seconds,requests\n0,\n1,\n", "there is nothing under"},
      {"seconds;requests\n0;5\n1;1.200\n", "could be 1.2 or 1200; say which with --decimal-mark"},
      {"time,count\n01/02/2026 10:00,5\n01/02/2026 10:01,5\n",
       ":2: \"01/02/2026 10:00\" may have the day or"},
      {"time\n2026-02-28 10:00\n2026-02-28 10:01\n2026-02-30 10:00\n",
       R"(:4: in column "time", "2026-02-30 10:00" is not)"},
      {"seconds,requests\n0,5\n1,5\n1,6\n", ":4: has the same time as line 3; pass --sum-rows"},
      {"seconds,requests\n0,5\n60,5\n150,6\n", ":4: comes 90s after line 3"},
      {"seconds,requests\n0,5\n", "--bin"},
      {"seconds,requests\n#N/A,5\n1,5\n2,5\n", "\"#N/A\" is not a number"},
      {"Time,requests\n46095.5,5\n46095.75,5\n", "pass --time-unit 24h"},
      {"Time,rate(hits_total[1m])\n0,\n15,\n30,\n", "evenly spaced times but no counts"},
      {"time\n0\n1773482400\n", ":3: is over 400 days after line 2"},
      {"Time,api\n0,5\n15,6\n30,7\n", ":1: what does \"api\" hold? Pass --trace-kind"},
      {"Time,Requests\n0,5.5\n15,6.25\n30,7\n", "what does \"Requests\" hold?"},
      {"Time,a,b\n0,5,1\n15,6,1\n30,7,1\n",
       R"(which of "a", "b" holds the requests? Say with --value-column)"},
      {"sent,done\n2026-03-14,2026-03-15\n2026-03-15,2026-03-16\n", "--time-column"},
      {"seconds,requests\n0,5\n1,5\n", "has no column \"n\"", {.value_columns = {"n"}}},
      {"seconds,requests\n0,5\n1,5\n", "lasts 2s, so nothing is left from 60s", {.from = 60s}},
      {"seconds,requests\n0,5\n1,1e300\n", "over 100 billion requests"},
      {"seconds,requests\n0,5\n1,5\n", "--scale must be above 0", {.scale = 0}},
      {"{\n\n\"data\": oops}", "line 3"},
      {R"({"status":"error","error":"parse error"})", "Prometheus refused the query: \"parse error\""},
      {R"({"data":{"resultType":"vector","result":[]}})", "query_range"},
      {R"({"data":{"resultType":"matrix","result":[]}})", "matched no samples"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const Result<Trace> trace = OpenText(c.text, c.options);
    ASSERT_FALSE(trace.ok());
    EXPECT_THAT(trace.error().message, HasSubstr(c.message));
  }
}

TEST(TraceTest, ASummedCounterIsNotTakenForARate) {
  std::string values = R"([0,"0"])";
  for (int i = 1; i <= 30; ++i) values += std::format(R"(,[{},"{}"])", 15 * i, 100 * i);
  const std::string answer = R"({"data":{"resultType":"matrix","result":[{"values":[)" + values + "]}]}}";
  EXPECT_THAT(OpenText(answer).error().message, HasSubstr("--trace-kind counter"));
  EXPECT_EQ(OpenText(answer, {.kind = TraceKind::kCounter})->requests(), 3000);
}

TEST(ArrivalsTest, AreInOrderAndAsUnevenAsChanceMakesThem) {
  const Trace trace = Trace::FromCounts({100'000}, 1000s);
  EXPECT_TRUE(std::ranges::is_sorted(Times(trace)));
  double variance = 0;
  for (const int count : Counts(trace, 1s)) variance += (count - 100.0) * (count - 100.0) / 1000;
  EXPECT_NEAR(variance, 100, 15);
}

TEST(ArrivalsTest, DependOnTheSeedAlone) {
  // The C++ standard fixes the 10,000th number from this seed: 9981545732273789042.
  const Trace trace = Trace::FromCounts(std::vector<double>(10'000, 1));
  EXPECT_DOUBLE_EQ(Times(trace, std::mt19937_64::default_seed).back(), 9999.789042);
  EXPECT_FALSE(Times(trace, 1) == Times(trace, 2));
}

TEST(SpoolTest, SortsMoreThanItHoldsInMemory) {
  for (const int stride : {1, 7, 999}) {
    Spool<int, 300> spool;
    for (int i = 0; i < 1000; ++i) spool.Add(i * stride % 1000);
    spool.Seal();
    Spool<int, 300>::Cursor cursor(spool);
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(cursor.Next(), i);
    EXPECT_EQ(cursor.Next(), std::nullopt);
  }
}

}  // namespace
}  // namespace spillway
