// Other tools' files, each in its own format.

#include "lib/workload/trace/lengths.h"
#include "tests/workload/traces.h"

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// `pattern` for each of three requests in five seconds, with the request's second in place of each "%".
std::string Thrice(std::string_view pattern) {
  std::string text;
  for (const char second : {'2', '3', '6'}) {
    std::string line(pattern);
    std::ranges::replace(line, '%', second);
    text += line + '\n';
  }
  return text;
}

TEST(FormatsTest, AccessLogsOfAnyLayout) {
  ExpectAllRead(
      {{"common", Thrice(R"(::1 - ann [02/Jun/2026:08:30:0% +0200] "GET /rank?q=a HTTP/1.0" 200 7)")},
       {"combined, with a host and two forwarders",
        Thrice(
            R"(rank:443 10.1.1.1, 10.2.2.2 - - [02/Jun/2026:08:30:0% -0700] "POST /rank HTTP/2.0" 499 0 "-" )"
            R"("An \"agent\"; 2001-01-01T00:00:00Z, (like, that) x" "2001-01-01T00:00:00Z")")},
       {"ALB", Thrice("h2 2026-06-02T08:31:00.000001Z app/rank/1 10.1.1.1:4 - -1 -1 -1 503 - 34 366 \"POST "
                      "https://rank.test:443/rank HTTP/2.0\" \"go\" - - - \"Root=1\" \"-\" \"-\" 0 "
                      "2026-06-02T08:30:0%.250000Z \"forward\"")},
       {"classic ELB", Thrice("2026-06-02T08:30:0%.5Z rank 10.1.1.1:4 10.2.2.2:80 0.1 0.2 0.1 200 200 0 29 "
                              "\"GET http://rank.test:80/ HTTP/1.1\" \"curl\" - -")},
       {"Envoy",
        Thrice(R"([2026-06-02T08:30:0%.007Z] "POST /a.B/Rank HTTP/2" 0 DC 5 0 9000 - "-" "grpc-go")")},
       {"HAProxy",
        Thrice("Jun  2 08:30:09 lb haproxy[7]: 10.1.1.1:4 [02/Jun/2026:08:30:0%.655] in rank/a "
               "10/0/30/69/109 200 2750 - - ---- 1/1/1/1/0 0/0 {rank.test} \"POST /rank HTTP/1.1\"")},
       {"Squid",
        Thrice("178038900%.125     41 10.1.1.1 TCP_MISS/200 950 POST http://rank.test/rank - DIRECT/a -")},
       {"Gin", Thrice(R"([GIN] 2026/06/02 - 08:30:0% | 200 |  1.2s |  10.1.1.1 | POST     "/api/chat")")},
       {"logfmt",
        Thrice(R"(time="2026-06-02T08:30:0%Z" at=info method=POST path="/rank" status=200 bytes=512)")},
       {"Uvicorn under kubectl logs",
        Thrice(
            R"([pod/a/server] 2026-06-02T08:30:0%.1Z INFO:     10.1.1.1:4 - "POST /rank HTTP/1.1" 200 OK)")},
       {"Python's logging", Thrice(R"(2026-06-02 08:30:0%,125 INFO access "POST /rank HTTP/1.1" 200)")},
       {"IIS",
        "#Software: Microsoft Internet Information Services 10.0\r\n#Fields: date time cs-method "
        "sc-status\r\n" +
            Thrice("2026-06-02 08:30:0% POST 200\r")},
       {"CloudFront",
        "#Version: 1.0\n#Fields: date time x-edge-location cs-method cs(User-Agent) time-taken\n" +
            Thrice("2026-06-02\t08:30:0%\tOSL50\tPOST\tan agent\t0.2")},
       {"W3C whose fields change",
        "#Fields: date time cs-method\n2026-06-02 08:30:02 POST\n#Date: 2026-06-02 08:30:03\n"
        "#Fields: c-ip time date cs-method\n::1 08:30:03 2026-06-02 POST\n::1 08:30:06 2026-06-02 POST\n"}},
      3, 5s);
}

TEST(FormatsTest, JsonOfAnyLayout) {
  const std::string google =
      R"({"httpRequest":{"requestMethod":"POST","status":200,"latency":"0.2s"},)"
      R"("receiveTimestamp":"2026-06-02T08:31:00Z","timestamp":"2026-06-02T08:30:0%.5Z"})";
  std::string list = "[\n" + Thrice(google + ",");
  list[list.rfind(',')] = ']';
  ExpectAllRead(
      {{"Cloudflare",
        Thrice(R"({"EdgeEndTimestamp":1780389060000000000,"EdgeStartTimestamp":178038900%000000000})")},
       {"Google's load balancer", Thrice(google)},
       {"gcloud's list of them", list},
       {"Envoy",
        Thrice(R"({"start_time":"2026-06-02T08:30:0%.1Z","method":"POST","duration":4%,"upstream":null})")},
       {"nginx",
        Thrice(R"({"time_local":"02/Jun/2026:08:30:0% +0000","request_time":"0.0%","status":"200"})")},
       {"Traefik",
        Thrice(R"({"RequestCount":%,"RequestMethod":"POST","StartLocal":"2026-06-02T10:30:0%.3+02:00",)"
               R"("StartUTC":"2026-06-02T08:30:0%.3Z","time":"2026-06-02T08:30:0%Z"})")},
       {"Vegeta",
        Thrice(R"({"seq":%,"code":200,"timestamp":"2026-06-02T08:30:0%.1Z","headers":{"Date":["x"]}})")},
       {"offsets",
        Thrice(R"({"timestamp": %000, "input_length": 9, "output_length": 9})"),
        {.time_unit = 1ms}}},
      3, 5s);
}

TEST(FormatsTest, RowsThatAreNotRequestsAreLeftOut) {
  const std::string request = R"(10.1.1.1 - - [02/Jun/2026:08:30:0% +0000] "POST /rank HTTP/1.1" 200 7)";
  ExpectAllRead(
      {{"nginx's errors",
        "I0602 08:00:00.1 7 main.go:1] started\n" +
            Thrice("2026/06/02 08:29:0% [warn] 31#31: *100 a client request body is buffered to a "
                   "temporary file, "
                   "client: 10.1.1.1, request: \"POST /rank HTTP/1.1\", host: \"rank.test\"\n" +
                   request)},
       {"health checks",
        Thrice(request + "\n" +
               R"(::1 - - [02/Jun/2026:08:30:1% +0000] "GET /v2/health/ready HTTP/1.1" 200 0)")},
       {"Istio's messages", Thrice("2026-06-02T08:00:00Z\tinfo\tcache\tgenerated a certificate\n"
                                   R"({"start_time":"2026-06-02T08:30:0%Z","method":"POST"})")},
       {"Caddy's messages",
        Thrice(R"({"level":"info","ts":178038800%.5,"msg":"cleaned storage"})"
               "\n"
               R"({"level":"info","ts":178038900%.5,"msg":"handled","request":{"method":"POST"}})")},
       {"Docker's wrapping",
        Thrice(R"({"log":"loading\n","time":"2026-06-02T08:00:0%Z"})"
               "\n"
               R"({"log":"::1 - \"POST /rank HTTP/1.1\" 200 OK\n","time":"2026-06-02T08:30:0%Z"})")},
       {"k6",
        "metric_name,timestamp,metric_value,method,extra_tags\n" +
            Thrice("vus,178038899%,1,,\nhttp_reqs,178038900%,1,GET,\nhttp_req_duration,178038900%,3.5,GET,")},
       {"k6 as JSON",
        R"({"type":"Metric","data":{"name":"http_reqs","thresholds":[]},"metric":"http_reqs"})"
        "\n" +
            Thrice(R"({"metric":"http_reqs","type":"Point","data":{"time":"2026-06-02T08:30:0%Z","value":1}})"
                   "\n"
                   R"({"metric":"vus","type":"Point","data":{"time":"2026-06-02T08:30:1%Z","value":9}})")},
       {"JMeter",
        "timeStamp,elapsed,label,responseCode,responseMessage,allThreads\n" +
            Thrice("178038900%000,9,rank,200,OK,1\n"
                   "178038900%000,9,visit,200,\"Number of samples in transaction : 1, failing : 0\",1")},
       {"by --where",
        "time,event,path\n" + Thrice("%,start,/a/%\n1%,end,/a/%\n2%,start,/b\n3%,start,/a/old"),
        {.where = {{"event", "start"}, {"path", "/a/*"}, {"path", "/a/old", true}}}}},
      3, 5s);
  EXPECT_THAT(OpenText(Thrice(request + "\nreloading"))->reading(), HasSubstr("leaving out 3 other rows"));
}

TEST(FormatsTest, ExportsOfMetrics) {
  std::string for_excel = "\xFF\xFE";
  for (const char c : std::string_view("\"Time\"\t\"sum(rate(rank_total[2m]))\"\r\n2026-06-02 08:30:00\t4\r\n"
                                       "2026-06-02 08:31:00\t1\r\n2026-06-02 08:32:00\t5\r\n")) {
    for_excel += {c, '\0'};
  }
  ExpectAllRead(
      {{"Grafana for Excel", for_excel},
       {"CloudWatch's console",
        "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,AWS/SageMaker Invocations Sum "
        "60,AWS/SageMaker "
        "ModelLatency\nLabel,Invocations,ModelLatency\n2026/06/02 08:30:00,240,9.5\n2026/06/02 "
        "08:31:00,60,9.25\n"
        "2026/06/02 08:32:00,300,9\n"},
       {"get-metric-statistics",
        R"({"Label":"Invocations","Datapoints":[{"Timestamp":"2026-06-02T08:32:00+00:00","Sum":300.0},
            {"Timestamp":"2026-06-02T08:30:00+00:00","Sum":240.0},{"Timestamp":"2026-06-02T08:31:00+00:00","Sum":60.0}]})",
        {.kind = TraceKind::kCounts}},
       {"get-metric-data",
        R"({"MetricDataResults":[{"Label":"Invocations","Values":[300.0,60.0,240.0],
            "Timestamps":["2026-06-02T08:32:00Z","2026-06-02T08:31:00Z","2026-06-02T08:30:00Z"]}],"Messages":[]})",
        {.kind = TraceKind::kCounts}},
       {"Locust",
        "Timestamp,User Count,Type,Name,Requests/s,50%,Total Request "
        "Count\n1780389000,0,,Aggregated,0.0,N/A,0\n"
        "1780389090,5,POST,/rank,3.1,9,280\n1780389090,5,,Aggregated,3.1,9,280\n"
        "1780389180,5,POST,/rank,3.5,9,600\n1780389180,5,,Aggregated,3.5,9,600\n"},
       {"files joined end to end", "seconds,requests\n0,240\n60,60\nseconds,requests\n120,300\n"}},
      600, 3min);
}

TEST(FormatsTest, ALogThatIsStampedToTheSecondDoesNotArriveInBursts) {
  std::string log;
  for (int i = 0; i < 1000; ++i)
    log += std::format("::1 - - [02/Jun/2026:08:30:0{} +0000] \"GET / HTTP/1.1\" 200 1\n", i % 2);
  const Result<Trace> trace = OpenText(log);
  EXPECT_THAT(Counts(*trace, 1s), ElementsAre(500, 500));
  EXPECT_THAT(Counts(*trace, 500ms), testing::Each(testing::AllOf(testing::Gt(200), testing::Lt(300))));
}

TEST(FormatsTest, TokensComeFromTheSameRowsAsTheTimes) {
  const std::filesystem::path path = std::format("{}{}-tokens.jsonl", testing::TempDir(), getpid());
  std::ofstream(path) << Thrice(R"({"ts":%,"model":"a","usage":{"prompt_tokens":%000,"completion_tokens":%},)"
                                R"("hash_ids":[0,%]})"
                                "\n"
                                R"({"ts":%,"model":"b","usage":{"prompt_tokens":1,"completion_tokens":1}})");
  const Result<Lengths> lengths = Lengths::OpenLog(path, {.where = {{"model", "a"}}});
  std::filesystem::remove(path);
  ASSERT_TRUE(lengths.ok()) << lengths.error().message;
  Lengths::Cursor jobs = lengths->Replay(1);
  for (const int second : {2, 3, 6}) {
    const Job job = jobs.Next();
    EXPECT_EQ(job.input, 1000 * second);
    EXPECT_EQ(job.output, second);
    EXPECT_EQ(job.prefix->blocks.size(), 2);
  }
}

TEST(FormatsTest, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(Refusal(Thrice(R"(INFO: ::1:4 - "POST /rank HTTP/1.1" 200 OK)")),
              HasSubstr(":1: has a request, but no time"));
  EXPECT_THAT(Refusal(Thrice(R"({"ts":%})") + R"({"ts":)"), HasSubstr(":4: is not one whole JSON object"));
  EXPECT_THAT(Refusal("{\"a\":1,\"b\":2}\n{\"a\":2,\"b\":3}"), HasSubstr("--time-column"));
  EXPECT_THAT(Refusal("HTTP/1.1 200 OK\n"
                      R"({"data":{"resultType":"matrix"}})"),
              HasSubstr("give it alone"));
  EXPECT_THAT(Refusal("time,path\n1,/healthz\n2,/metrics\n"), HasSubstr("has only health checks"));
  EXPECT_EQ(OpenText("time,path\n1,/ping\n2,/ping\n", {.where = {{"path", "/ping"}}})->requests(), 2);
  EXPECT_THAT(Refusal("time,path\n1,/a\n", {.where = {{"path", "/b"}}}),
              HasSubstr("has no rows with \"path=/b\""));
  EXPECT_THAT(Refusal("time,path\n1,/a\n", {.where = {{"url", "/a"}}}), HasSubstr("has no column \"url\""));
}

}  // namespace
}  // namespace spillway
