#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "lib/net/http_server.h"
#include "profiler/answers.h"
#include "profiler/bench/meters.h"

namespace spillway::profiler {
namespace {

namespace fs = std::filesystem;

Reading OneToN(int count) {
  std::vector<Seconds> latencies;
  for (int i = count; i > 0; --i) latencies.emplace_back(i);
  return Summarise(latencies);
}

TEST(SummariseTest, GivesOnlyWhatTheCallsCanShow) {
  EXPECT_EQ(OneToN(99).p50, 50s);
  EXPECT_FALSE(OneToN(99).tail);
  EXPECT_EQ(OneToN(100).tail.value_or(Tail{}).p99, 99s);
  // 0.99^n falls below 2.5% between these two.
  EXPECT_FALSE(OneToN(367).tail.value_or(Tail{}).high);
  EXPECT_EQ(OneToN(368).tail.value_or(Tail{}).high, 368s);
}

TEST(SummariseTest, TheIntervalIsTheBinomialOne) {
  // Of 1,000 calls, at most 3 are above the true p99 with chance 1.0%, and at most 17 with chance 98.6%.
  const Tail tail = OneToN(1000).tail.value_or(Tail{});
  EXPECT_EQ(tail.low, 983s);
  EXPECT_EQ(tail.p99, 990s);
  EXPECT_EQ(tail.high, 997s);
}

TEST(AnswerTest, ComparesWhatTheModelSaid) {
  const struct {
    std::string_view a;
    std::string_view b;
    bool same;
  } cases[] = {
      {R"({"id":"1","outputs":[{"shape":[1,2],"data":[[1.0,2.0]]}]})",
       R"({"id":"2","outputs":[{"data":[1,2.001]}]})", true},
      {R"({"data":[{"index":0,"embedding":[0.5]}],"usage":{"total_tokens":3}})", "[0.5]", true},
      {"[0.5]", "[0.502]", false},
      {"[5000.0]", "[5001.0]", true},
      {"[5000]", "[5001]", false},
      {R"({"predictions":["Hallo"]})", "Hallo", true},
      {R"({"predictions":[{"id":1}]})", R"({"predictions":[{"id":2}]})", false},
      {"[1,2]", "[1,2,3]", false},
  };
  for (const auto& c : cases)
    EXPECT_EQ(!Answer(c.a).DifferenceFrom(Answer(c.b), 1e-3), c.same) << c.a << ' ' << c.b;
}

TEST(AnswerTest, ScoresAgreeByTheirTopOrTheirAngle) {
  using enum Answer::Likeness;
  const Answer scores("[3.0, 4.0]");
  EXPECT_EQ(scores.Agreement(Answer("1"), kTop1), 1);
  EXPECT_EQ(scores.Agreement(Answer("0"), kTop1), 0);
  EXPECT_EQ(scores.Agreement(Answer("[0.0, 0.1]"), kTop1), 1);
  EXPECT_DOUBLE_EQ(scores.Agreement(Answer("[0.0, 0.1]"), kCosine), 0.8);
  EXPECT_EQ(Answer("[3, 4]").Agreement(Answer("[1, 4]"), kTop1), 0) << "token ids are not scores";
}

TEST(UsageTest, ASlowMeterCountsOnlyWhatItRefreshedDuringTheRun) {
  std::vector<MeterSample> samples = {{.time = 0s, .joules = 100, .watts = 20, .gpu = 0},
                                      {.time = 5s, .joules = 100, .watts = 20, .gpu = 0}};
  EXPECT_EQ(UsageFrom(samples).watts, std::nullopt);
  samples.push_back({.time = 10s, .joules = 1000, .watts = 65, .gpu = 0.5});
  samples.push_back({.time = 40s, .joules = 3100, .watts = 60, .gpu = 1});
  samples.push_back({.time = 50s, .joules = 3100, .watts = 60, .gpu = 1});
  EXPECT_EQ(UsageFrom(samples).watts, 70);
  EXPECT_EQ(UsageFrom(samples).gpu, 0.75);
}

class MeterTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string Path(const std::string& name = "") const { return (folder_ / name).string(); }
  void Write(const std::string& name, std::string_view text, std::ios::openmode mode = std::ios::out) const {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, mode) << text;
  }

 private:
  fs::path folder_ = std::format("{}meters-{}", testing::TempDir(), getpid());
};

TEST_F(MeterTest, RaplAddsPackagesAndMemoryAndSurvivesAWrap) {
  for (const auto& [zone, name] : Labels{{"intel-rapl:0", "package-0"},
                                         {"intel-rapl:0:0", "core"},
                                         {"intel-rapl:0:1", "dram"},
                                         {"intel-rapl-mmio:0", "package-0"}}) {
    Write(zone + "/name", name + '\n');
    Write(zone + "/max_energy_range_uj", "10000000\n");
    Write(zone + "/energy_uj", "9000000\n");
  }
  const auto meter = OpenMeter("rapl:" + Path(), "");
  ASSERT_TRUE(meter.ok());
  for (const std::string zone : {"intel-rapl:0", "intel-rapl:0:0", "intel-rapl-mmio:0"})
    Write(zone + "/energy_uj", "2000000\n");
  Write("intel-rapl:0:1/energy_uj", "9500000\n");
  EXPECT_EQ((*meter)->Read()->joules, 3.5);
}

TEST_F(MeterTest, AnSplLogGivesOnlyNewWholeLines) {
  Write("spl.txt", "Time,03-14-2026 10:00:01.250,Watts,20.5,Volts,230\nTime,03-14-2026 10:00:02.250,Watts,8");
  const auto meter = OpenMeter("spl:" + Path("spl.txt"), "");
  ASSERT_TRUE(meter.ok());
  EXPECT_EQ((*meter)->Read()->watts, std::nullopt);
  Write("spl.txt", "1.5,Volts,230\r\n", std::ios::app);
  EXPECT_EQ((*meter)->Read()->watts, 81.5);
}

TEST_F(MeterTest, ADcgmExporterNeedsItsGpuNamed) {
  net::EventLoop loop;
  const auto server =
      net::HttpServer::Listen(loop, {}, [](const net::Request& request, net::Responder responder) {
        responder.Send({.status = request.target == "/metrics" ? 200 : 404,
                        .body = R"(# TYPE DCGM_FI_DEV_POWER_USAGE gauge
DCGM_FI_DEV_POWER_USAGE{gpu="0",UUID="GPU-a",modelName="Tesla T4"} 9.5
DCGM_FI_DEV_POWER_USAGE{gpu="1",UUID="GPU-b",modelName="Tesla T4"} 68.25
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu="1",UUID="GPU-b"} 4000
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-b"} 50 1773482400000
)"});
      });
  ASSERT_TRUE(server.ok());
  const std::string spec = std::format("dcgm:http://127.0.0.1:{}/metrics", (*server)->port());
  const std::jthread serving([&](const std::stop_token& stop) {
    const std::stop_callback stopper(stop, [&] { loop.Stop(); });
    loop.Run();
  });
  EXPECT_TRUE(OpenMeter(spec, "").error().message.ends_with("2 GPUs; name the server's with --gpu"));
  for (const std::string gpu : {"1", "GPU-b"}) {
    const MeterSample sample = *(*OpenMeter(spec, gpu))->Read();
    EXPECT_EQ(std::tie(sample.watts, sample.joules, sample.gpu), std::tuple(68.25, 4.0, 0.5));
  }
}

}  // namespace
}  // namespace spillway::profiler
