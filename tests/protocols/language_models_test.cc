#include <gmock/gmock.h>

#include "lib/api/json.h"
#include "lib/protocols/answer_reader.h"
#include "lib/protocols/protocol.h"
#include "lib/protocols/server_limits.h"

namespace spillway::protocols {
namespace {

Prompt PromptOf(const std::string& body, std::string_view target = "/v1/chat/completions") {
  const std::vector<std::string> adapters = {"sql"};
  return *(*LanguageModels().Read({.target = target, .body = {.bytes = body}, .adapters = adapters}, "m"))
              ->prompt();
}

std::string Chat(const std::vector<std::string>& turns, Json fields = Json::object()) {
  for (const std::string& turn : turns) fields["messages"].push_back({{"role", "user"}, {"content", turn}});
  return Dump(fields);
}

TEST(PromptTest, ALaterTurnSharesTheBlocksOfTheEarlierOnesUnlessItsCacheIsAnother) {
  const std::string opening(3 * kBlockBytes, 'a');
  const std::vector<uint64_t> first = PromptOf(Chat({opening})).blocks;
  std::vector<uint64_t> second = PromptOf(Chat({opening, opening}, {{"temperature", 0}})).blocks;
  ASSERT_EQ(first.size(), 3);
  ASSERT_EQ(second.size(), 6);
  second.resize(3);
  EXPECT_EQ(second, first);
  EXPECT_NE(PromptOf(Chat({opening}, {{"model", "sql"}})).blocks[0], first[0]);
  EXPECT_NE(PromptOf(Chat({opening}, {{"cache_salt", "x"}})).blocks[0], first[0]);
}

TEST(PromptTest, AnImageIsNotCountedByItsBytes) {
  EXPECT_LT(PromptOf(Chat({"data:image/png;base64," + std::string(1'000'000, 'A')})).bytes, 20'000);
}

TEST(PromptTest, ItReadsHowMuchMayBeWritten) {
  const Prompt prompt =
      PromptOf(R"({"prompt": ["a", "b", "c"], "n": 2, "max_tokens": 7})", "/v1/completions");
  EXPECT_EQ(prompt.choices, 6);
  EXPECT_EQ(prompt.output_limit, 7);
  EXPECT_EQ(PromptOf(R"({"prompt": [1, 2, 3], "max_tokens": null})", "/v1/completions").choices, 1);
}

TEST(PromptTest, WhatAHostedApiWouldIgnoreOrBillForStaysOnNodes) {
  for (const char* body : {R"({"guided_regex": "a+"})", R"({"tools": [{"type": "web_search"}]})",
                           R"({"service_tier": "priority"})", R"({"n": 1, "n": 100})"})
    EXPECT_TRUE(PromptOf(body).needs_nodes) << body;
  EXPECT_FALSE(PromptOf(R"({"tools": [{"type": "function"}], "service_tier": "auto"})").needs_nodes);
}

TEST(AnswerReaderTest, AStreamReadsTheSameWhereverItIsCut) {
  const std::string shown =
      ": keep-alive\r\n\r\n"
      "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
      "data: {\"choices\":[{\"delta\":{\"reasoning_content\":\"hm\"}}]}\n\n"
      "data: "
      "{\"choices\":[{\"delta\":{\"tool_calls\":[{\"index\":0}]},\"finish_reason\":\"tool_calls\"}]}\n\n";
  const std::string usage =
      "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":5,"
      "\"prompt_tokens_details\":{\"cached_tokens\":4}}}\n\n";
  const std::string done = "data: [DONE]\n\n";
  const std::string stream = shown + usage + done;
  for (size_t cut = 0; cut <= stream.size(); ++cut) {
    AnswerReader reader({.hides_usage = true});
    std::string out;
    reader.Read(stream.substr(0, cut), out);
    reader.Read(stream.substr(cut), out);
    reader.Finish(out);
    ASSERT_EQ(out, shown + done) << cut;
    ASSERT_EQ(reader.answer().pieces, 2);
    ASSERT_TRUE(reader.answer().is_finished);
    ASSERT_EQ(reader.answer().usage, (TokenCounts{.input = 9, .cached = 4, .output = 5}));
  }
}

TEST(AnswerReaderTest, EachServersErrorEventIsAnErrorAndTextAboutOneIsNot) {
  const auto has_error = [](std::string_view event) {
    AnswerReader reader;
    std::string out;
    reader.Read(event, out);
    return reader.answer().error.has_value();
  };
  EXPECT_TRUE(has_error("data: {\"error\":{\"message\":\"no\",\"code\":500}}\n\n"));
  EXPECT_TRUE(has_error("event: response.failed\ndata: {\"type\":\"response.failed\",\"response\":{}}\n\n"));
  EXPECT_FALSE(has_error("data: {\"error\":null,\"choices\":[{\"text\":\"{\\\"error\\\":1}\"}]}\n\n"));
}

TEST(ServerLimitsTest, ItReadsWhatEachEngineSays) {
  EXPECT_EQ(ReadServerLimits(
                "# HELP x\nvllm:cache_config_info{block_size=\"16\",num_gpu_blocks=\"2588\"} 1.0\n", false),
            ServerLimits{.cache_tokens = 41'408});
  EXPECT_EQ(ReadServerLimits("<html>", true), ServerLimits());
}

TEST(ServerLimitsTest, TheCacheOfLlamaCppIsAGuessThatItsDefaultsCannotOverfill) {
  const auto read = [](int slots, bool takes_a_guess) {
    return ReadServerLimits(
        Dump({{"total_slots", slots}, {"default_generation_settings", {{"n_ctx", 2048}}}}), takes_a_guess);
  };
  EXPECT_EQ(read(4, true), (ServerLimits{.cache_tokens = 2048, .slots = 4}));
  EXPECT_EQ(read(8, true), (ServerLimits{.cache_tokens = 16'384, .slots = 8}));
  EXPECT_EQ(read(8, false), ServerLimits{.slots = 8});
}

}  // namespace
}  // namespace spillway::protocols
