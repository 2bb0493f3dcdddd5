// A language-model server with no model, which takes as long as a real one. It runs a Scheduler in real time,
// and answers chats and completions as vLLM does. A token is a word.
//
//   stand_in_engine ADDRESS SHAPE [TOKENS_PER_EVENT]
//
// SHAPE is a shape of a ModelProfile, as JSON. After an answer's first token, an event holds up to
// TOKENS_PER_EVENT.

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/engine/scheduler.h"
#include "lib/net/http_server.h"
#include "lib/protocols/json_text.h"
#include "lib/text/text_file.h"
#include "tools/program.h"

namespace spillway {
namespace {

using protocols::FieldOf;

constexpr int kBlockTokens = 64;
constexpr int kUsualOutput = 16;

constexpr size_t kVocabulary = 100'000;

std::string_view TextOf(std::string_view body) {
  const std::string_view messages = FieldOf(body, "messages");
  return messages.empty() ? FieldOf(body, "prompt") : messages;
}

// The answer to /tokenize or /render, by which a router may learn a prompt's tokens.
std::string TokensOf(std::string_view body, std::string_view key) {
  const std::vector<std::string_view> words = SplitAt(TextOf(body), ' ');
  std::string json = std::format(R"({{"count":{},"{}":[)", words.size(), key);
  for (const std::string_view word : words)
    json += std::to_string(std::hash<std::string_view>()(word) % kVocabulary) + ',';
  if (json.ends_with(',')) json.pop_back();
  return json + "]}";
}

Job JobOf(std::string_view body) {
  const std::string_view text = TextOf(body);
  Job job{.input = 0, .output = kUsualOutput};
  Prefix prefix{.block_tokens = kBlockTokens};
  uint64_t hash = 0;
  for (size_t start = 0, space = text.find(' '); space != std::string_view::npos;
       space = text.find(' ', space + 1)) {
    const int before = job.input++;
    if (before == 0 || before % kBlockTokens != 0) continue;
    hash = (31 * hash) + std::hash<std::string_view>()(text.substr(start, space - start));
    prefix.blocks.push_back(hash);
    start = space;
  }
  job.input = std::max(job.input, 1);
  job.prefix = std::make_shared<const Prefix>(std::move(prefix));
  for (const char* key : {"max_tokens", "max_completion_tokens"})
    job.output = std::max(1, protocols::ReadNumber<int>(FieldOf(body, key)).value_or(job.output));
  return job;
}

class StandIn {
 public:
  StandIn(net::EventLoop& loop, const Engine& engine, int slots, int tokens_per_event)
      : loop_(loop), engine_(engine), scheduler_(engine, slots), tokens_per_event_(tokens_per_event) {}

  void Serve(const net::Request& request, net::Responder responder) {
    if (request.method == "GET") return responder.Send(Describe(request.target));
    if (!request.target.ends_with("completions")) {
      const std::string_view key = request.target.ends_with("/render") ? "token_ids" : "tokens";
      return responder.Send({.headers = kJson, .body = TokensOf(request.body, key)});
    }
    const Job job = JobOf(request.body);
    if (job.input + job.output > engine_.cache_tokens) {
      return responder.Send(
          {.status = 400, .headers = kJson, .body = R"({"error":{"message":"too long","code":400}})"});
    }

    const uint64_t id = ++last_id_;
    Answer& answer = answers_[id] = {
        .responder = std::move(responder),
        .job = job,
        .is_chat = request.target.ends_with("chat/completions"),
        .streams = FieldOf(request.body, "stream") == "true",
        .tells_usage = FieldOf(FieldOf(request.body, "stream_options"), "include_usage") == "true"};
    answer.responder.OnAbandoned([this, id] {
      scheduler_.Cancel(id);
      answers_.erase(id);
    });
    if (answer.streams) answer.responder.StartStream(200, {{"Content-Type", "text/event-stream"}});
    scheduler_.Add(id, job);
    if (!is_running_) Begin(loop_.Now());
  }

 private:
  struct Answer {
    net::Responder responder;
    Job job;
    bool is_chat = false;
    bool streams = false;
    bool tells_usage = false;
    int sent = 0;
  };

  inline static const net::Headers kJson{{"Content-Type", "application/json"}};

  [[nodiscard]] net::Response Describe(std::string_view target) const {
    if (target == "/v1/models")
      return {.headers = kJson, .body = R"({"object":"list","data":[{"id":"stand-in","object":"model"}]})"};
    if (target == "/metrics") {
      return {.body = std::format("vllm:cache_config_info{{block_size=\"1\",num_gpu_blocks=\"{}\"}} 1\n"
                                  "vllm:num_requests_running {}\nvllm:num_requests_waiting {}\n",
                                  engine_.cache_tokens, scheduler_.running(), scheduler_.waiting())};
    }
    // Routers ask for these.
    if (target.ends_with("_load"))
      return {.headers = kJson, .body = std::format(R"({{"load":{}}})", answers_.size())};
    if (target.ends_with("_info")) return {.headers = kJson, .body = R"({"served_model_name":"stand-in"})"};
    return {.status = target.starts_with("/health") ? 200 : 404};
  }

  // Iterations follow each other by the clock, however late a timer fires.
  void Begin(TimePoint start) {
    is_running_ = !scheduler_.idle();
    if (is_running_) timer_.FireAt(ends_ = start + scheduler_.Step(events_));
  }

  void End() {
    for (const Scheduler::Event& event : events_) {
      const auto found = answers_.find(event.id);
      if (found == answers_.end()) continue;
      if (event.is_first) Write(found->second, 1);
      if (event.is_last) Finish(std::move(answers_.extract(found).mapped()), event.cached);
    }
    if (++iterations_ % tokens_per_event_ == 0) {
      for (auto& [id, answer] : answers_) {
        if (answer.sent > 0) Write(answer, scheduler_.Written(id));
      }
    }
    Begin(ends_);
  }

  static std::string Choice(const Answer& answer, int tokens, std::string_view reason) {
    std::string words;
    for (int token = 0; token < tokens; ++token) words += " la";
    const std::string text = answer.is_chat ? std::format(R"("{}":{{"role":"assistant","content":"{}"}})",
                                                          answer.streams ? "delta" : "message", words)
                                            : std::format(R"("text":"{}")", words);
    return std::format(R"([{{"index":0,{},"finish_reason":{}}}])", text, reason);
  }

  static std::string Object(std::string_view choices, std::string_view usage = "null") {
    return std::format(
        R"({{"id":"c","object":"chat.completion","created":0,"model":"stand-in","choices":{},"usage":{}}})",
        choices, usage);
  }

  static void Write(Answer& answer, int written, std::string_view reason = "null") {
    if (!answer.streams || (written == answer.sent && reason == "null")) return;
    answer.responder.SendPiece(
        std::format("data: {}\n\n", Object(Choice(answer, written - answer.sent, reason))), [] {});
    answer.sent = written;
  }

  static void Finish(Answer answer, int cached) {
    constexpr std::string_view kReason = R"("length")";
    const Job& job = answer.job;
    const std::string usage = std::format(
        R"({{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{},"prompt_tokens_details":{{"cached_tokens":{}}}}})",
        job.input, job.output, job.input + job.output, cached);
    if (!answer.streams) {
      return answer.responder.Send(
          {.headers = kJson, .body = Object(Choice(answer, job.output, kReason), usage)});
    }
    Write(answer, job.output, kReason);
    if (answer.tells_usage)
      answer.responder.SendPiece(std::format("data: {}\n\n", Object("[]", usage)), [] {});
    answer.responder.SendPiece("data: [DONE]\n\n", [] {});
    answer.responder.EndStream();
  }

  net::EventLoop& loop_;
  Engine engine_;
  Scheduler scheduler_;
  int tokens_per_event_;
  std::map<uint64_t, Answer> answers_;
  std::vector<Scheduler::Event> events_;
  uint64_t last_id_ = 0;
  int64_t iterations_ = 0;
  bool is_running_ = false;
  TimePoint ends_;
  net::Timer timer_{loop_, [this] { End(); }};
};

}  // namespace

Result<> RunProgram(const std::vector<std::string>& args) {
  if (args.size() < 2) return Fail("usage: stand_in_engine ADDRESS SHAPE [TOKENS_PER_EVENT]");
  std::optional<Engine> engine;
  int slots = kUnprofiledSlots;
  Result<> read = Fields::Parse(Json::parse(args[1], nullptr, false), "shape", Fields::Unknown::kIgnore,
                                [&](Fields& fields) {
                                  fields.Expect("iteration");
                                  engine = ReadEngine(fields);
                                  fields.Read("concurrency", slots, kCount);
                                });
  if (!read.ok()) return read;

  net::EventLoop loop;
  StandIn stand_in(loop, *engine, slots,
                   args.size() > 2 ? std::max(1, protocols::ReadNumber<int>(args[2]).value_or(1)) : 1);
  const auto server = net::HttpServer::Listen(loop, {.addresses = {args[0]}, .port = kGatewayPort},
                                              std::bind_front(&StandIn::Serve, &stand_in));
  if (!server.ok()) return server.error();
  loop.Run();
  return {};
}

}  // namespace spillway
