// What a reply has beside its rows, and the model's name in lists and streams.

#include "lib/protocols/replies.h"

#include <gtest/gtest.h>

#include "lib/protocols/stream_renamer.h"

namespace spillway::protocols {
namespace {

constexpr Translation kRenaming{.client_model = "chat", .server_model = "llama-8b"};

std::string ExtrasOf(const Protocol& protocol, std::string_view request, std::string_view reply) {
  const std::string path = protocol.InferencePath("chat");
  const std::unique_ptr<Query> query = *protocol.Read({.target = path, .body = {.bytes = request}}, "chat");
  const Query* const member = query.get();
  return query->Split({&member, 1}, {.bytes = reply}, kRenaming)->extras;
}

TEST(ExtrasTest, AreAllThatCouldDependOnTheInputsWhereverItStands) {
  const auto of_tensors = [](std::string_view beside_data, std::string_view beside_outputs) {
    return ExtrasOf(
        OpenInference(), R"({"inputs":[{"name":"x","shape":[1],"datatype":"INT8","data":[1]}]})",
        std::format(R"({{"outputs":[{{"name":"y","shape":[1],"datatype":"INT8","data":[2]{}}}]{}}})",
                    beside_data, beside_outputs));
  };
  EXPECT_EQ(of_tensors(R"(,"parameters":{"content_type":"np"})",
                       R"(,"id":"7","model_version":"1","parameters":{"headers":null})"),
            "");
  EXPECT_EQ(of_tensors(R"(,"parameters":{"from":["a"]})", ""), R"(,"from":["a"])");
  EXPECT_EQ(of_tensors(R"(,"top":3)", R"(,"parameters":{"seen":"a"})"), R"(,"seen":"a","top":3)");
  EXPECT_EQ(ExtrasOf(KServeV1(), R"({"instances":[1]})", R"({"predictions":[2],"echo":"a"})"),
            R"(,"echo":"a")");
  EXPECT_EQ(ExtrasOf(OpenAi(), R"({"input":"a"})",
                     R"({"object":"list","created":5,"data":[{"index":0}],"warnings":["a"]})"),
            R"(,"warnings":["a"])");
}

TEST(FirstDifferenceTest, AllowsOnlyForRounding) {
  const auto differ = [](std::string_view a, std::string_view b) {
    return FirstDifference(Json::parse(a), Json::parse(b), 1e-3).value_or("");
  };
  EXPECT_EQ(differ(R"({"a":[1000.0,0.5]})", R"({"a":[1000.5,0.5005]})"), "");
  EXPECT_EQ(differ(R"({"a":[1000]})", R"({"a":[1001]})"), "1000 against 1001");
  EXPECT_EQ(differ("[1,2]", "[1]"), "2 values against 1 values");
  EXPECT_NE(differ(R"({"a":1})", R"({"b":1})"), "");
}

TEST(StreamRenamerTest, RenamesTheModelAndNothingElseWhereverTheStreamIsCut) {
  const auto stream = [](std::string_view name, std::string_view path) {
    return std::format(
        ": a \" in a comment\n"
        R"(data: {{"text":"\"model\":\"llama-8b\" \\","model" : "{1}","car":{{"model":"T"}}}})"
        "\n\n"
        R"({{"response":{{"model":"{0}"}},"list":["model","x"]}}{{"model":null}})"
        "\ndata: [DONE]\n\n",
        name, path);
  };
  const std::string given = stream("llama-8b", "/models/llama.gguf");
  for (size_t size = 1; size <= given.size(); ++size) {
    StreamRenamer renamer("model", kRenaming);
    std::string passed;
    for (size_t at = 0; at < given.size(); at += size) passed += renamer.Rewrite(given.substr(at, size));
    ASSERT_EQ(passed, stream("chat", "chat")) << size;
  }
}

TEST(ModelListTest, HasOnlyTheNameThatTheGatewayAnswersFor) {
  const std::unique_ptr<Query> query = *OpenAi().Read({.method = "GET", .target = "/v1/models"}, "chat");
  for (const std::string_view listed :
       {R"({"id":"adapter"},{"id":"llama-8b","n":1})", R"({"id":"/models/llama.gguf","n":1})"}) {
    const std::string reply = std::format(R"({{"object":"list","data":[{}]}})", listed);
    EXPECT_EQ(query->TranslateReply({.bytes = reply}, kRenaming).value_or(Body()).bytes,
              R"({"object":"list","data":[{"id":"chat","n":1}]})");
  }
}

TEST(OptionsTest, LargeOnesAreNeitherCopiedNorMerged) {
  const std::string large = R"("large":")" + std::string(1 << 20, 'x') + '"';
  const std::string tensor = R"("name":"x","shape":[1],"datatype":"INT8","data":[1])";
  const std::pair<const Protocol*, std::string> cases[] = {
      {&OpenInference(), std::format(R"({{"parameters":{{{}}},"inputs":[{{{}}}]}})", large, tensor)},
      {&OpenInference(), std::format(R"({{"inputs":[{{"parameters":{{{}}},{}}}]}})", large, tensor)},
      {&KServeV1(), std::format(R"({{"instances":[1],{}}})", large)},
      {&OpenAi(), std::format(R"({{"input":"a",{}}})", large)}};
  for (const auto& [protocol, body] : cases) {
    const std::string path = protocol->InferencePath("chat");
    const std::unique_ptr<Query> query = *protocol->Read({.target = path, .body = {.bytes = body}}, "chat");
    EXPECT_EQ(query->merging, Merging::kNotWholeRows);
    EXPECT_LT(query->merge_key.size(), 1000);
  }
}

}  // namespace
}  // namespace spillway::protocols
