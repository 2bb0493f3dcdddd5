#include <gmock/gmock.h>

#include <deque>

#include "lib/api/json.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/protocol.h"

namespace spillway::protocols {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Translation kRenaming{.client_model = "m", .server_model = "int8"};
constexpr Translation kJsonOnly{.client_model = "m", .server_model = "m", .server_reads_binary = false};

Body WithBinary(const std::string& json, const std::string& binary) {
  return {.bytes = json + binary, .json_length = json.size()};
}

// Requests for the model "m", with the memory that their queries point into.
class Batch {
 public:
  explicit Batch(const Protocol& protocol) : protocol_(protocol) {}

  Result<const Query*> Read(Body body, const std::string& target = "", std::string_view method = "POST") {
    const Incoming request{
        .method = method,
        .target = targets_.emplace_back(target.empty() ? protocol_.InferencePath("m") : target),
        .body = bodies_.emplace_back(std::move(body)).View()};
    Result<std::unique_ptr<Query>> query = protocol_.Read(request, "m");
    if (!query.ok()) return query.error();
    return members_.emplace_back(owned_.emplace_back(*std::move(query)).get());
  }
  const Query& Add(std::string json, const std::string& target = "") {
    return **Read({.bytes = std::move(json)}, target);
  }

  [[nodiscard]] Result<Body> Merge(const Translation& translation = kRenaming) const {
    for (const Query* member : members_) {
      EXPECT_EQ(member->merging, Merging::kPossible);
      EXPECT_EQ(member->merge_key, members_[0]->merge_key);
    }
    return members_[0]->Merge(members_, translation);
  }

  // Empty if the reply cannot be split.
  [[nodiscard]] std::vector<std::string> Split(const Body& reply) const {
    std::vector<std::string> parts;
    if (const auto bodies = members_[0]->Split(members_, reply.View(), kRenaming); bodies.ok()) {
      for (const Body& body : bodies->bodies) parts.push_back(body.bytes);
    }
    return parts;
  }

 private:
  const Protocol& protocol_;
  std::deque<std::string> targets_;
  std::deque<Body> bodies_;
  std::vector<std::unique_ptr<Query>> owned_;
  std::vector<const Query*> members_;
};

std::string Tensors(std::string_view list, std::string_view shape, std::string_view data,
                    std::string_view more = "") {
  return std::format(R"({{"{}":[{{"name":"x","shape":{},"datatype":"FP32","data":{}}}]{}}})", list, shape,
                     data, more);
}

TEST(OpenInferenceTest, MergesAndSplitsWithoutTouchingNumbers) {
  Batch batch(OpenInference());
  batch.Add(Tensors("inputs", "[1,2]", "[1.10, 9007199254740993]", R"(,"id":"a")"));
  batch.Add("\xef\xbb\xbf\r\n" + Tensors("inputs", "[2, 2]", "[[1e-7,NaN],[-0,4]]"));
  EXPECT_EQ(batch.Merge()->bytes, Tensors("inputs", "[3,2]", "[1.10, 9007199254740993,1e-7,NaN,-0,4]"));
  EXPECT_THAT(batch.Split({.bytes = Tensors("outputs", "[3,1]", "[[0.10],[2],[3E0]]",
                                            R"(,"id":"its own","model_name":"int8")")}),
              ElementsAre(R"({"model_name":"m","id":"a",)" + Tensors("outputs", "[1,1]", "[0.10]").substr(1),
                          R"({"model_name":"m",)" + Tensors("outputs", "[2,1]", "[2,3E0]").substr(1)));
}

TEST(OpenInferenceTest, CountsTheElementsOfARowOfAnyLength) {
  Batch batch(OpenInference());
  std::string data = "7";
  for (int count = 1; count < 400; ++count, data += ",7") {
    const std::string shape = std::format("[2,{}]", count);
    ASSERT_EQ(batch.Add(Tensors("inputs", shape, std::format("[[{0}],[{0}]]", data))).merging,
              Merging::kPossible)
        << count;
    ASSERT_EQ(batch.Add(Tensors("inputs", shape, std::format("[{0},{0},7]", data))).merging,
              Merging::kNotWholeRows)
        << count;
  }
}

TEST(OpenInferenceTest, KeepsStringsWhole) {
  const auto texts = [](std::string_view list, int rows, std::string_view data) {
    return std::format(R"("{}":[{{"name":"t","shape":[{}],"datatype":"BYTES","data":[{}]}}]}})", list, rows,
                       data);
  };
  Batch batch(OpenInference());
  EXPECT_EQ(batch.Add("{" + texts("inputs", 1, R"("a,[b]\"\\")")).longest_row, 11);
  batch.Add("{" + texts("inputs", 1, R"("{é")"));
  EXPECT_EQ(batch.Merge()->bytes, "{" + texts("inputs", 2, R"("a,[b]\"\\","{é")"));
  EXPECT_THAT(
      batch.Split({.bytes = "{" + texts("outputs", 2, R"(",\",","]")")}),
      ElementsAre(HasSubstr(texts("outputs", 1, R"(",\",")")), HasSubstr(texts("outputs", 1, R"("]")"))));
}

TEST(OpenInferenceTest, NeverSplitsAReplyWithOtherRows) {
  Batch batch(OpenInference());
  batch.Add(Tensors("inputs", "[1]", "[1]"));
  batch.Add(Tensors("inputs", "[1]", "[2]"));
  for (const std::string& reply : {Tensors("outputs", "[3]", "[1,2,3]"), Tensors("outputs", "[1,2]", "[1,2]"),
                                   Tensors("outputs", "[2,2]", "[1,2,3]"), Tensors("outputs", "[]", "[1]"),
                                   Tensors("outputs", "[2]", "[1,]"), R"({"error":"no"})"s, "<html>"s}) {
    EXPECT_THAT(batch.Split({.bytes = reply}), ElementsAre()) << reply;
  }
}

TEST(OpenInferenceTest, MergesOnlyLikeWithLike) {
  Batch batch(OpenInference());
  const std::string usual = Tensors("inputs", "[1,2]", "[1,2]");
  const auto changed = [&](std::string_view from, std::string_view to) {
    return std::string(usual).replace(usual.find(from), from.size(), to);
  };
  const std::string key = batch.Add(usual).merge_key;
  EXPECT_NE(batch.Add(usual, "/v2/models/m/versions/2/infer").merge_key, key);
  for (const std::string& other :
       {changed("\"x\"", "\"y\""), changed("FP32", "FP64"), changed("[1,2]", "[1,1,2]"),
        changed("\"data\"", R"("parameters":{"a":1},"data")"), changed("]}]", R"(]}],"parameters":{"a":1})"),
        changed("]}]", R"(]}],"outputs":[{"name":"y"}])")}) {
    const Query& query = batch.Add(other);
    EXPECT_EQ(query.merging, Merging::kPossible) << other;
    EXPECT_NE(query.merge_key, key) << other;
  }
}

TEST(OpenInferenceTest, SendsAloneWhatIsNotWholeRows) {
  Batch batch(OpenInference());
  for (const auto& [shape, data] :
       std::vector<std::pair<std::string_view, std::string_view>>{{"[1,2]", "[1,2,3]"},
                                                                  {"[1,2]", "[1]"},
                                                                  {"[]", "[1]"},
                                                                  {"[0]", "[]"},
                                                                  {"[-1]", "[1]"},
                                                                  {"[1]", "1"},
                                                                  {"[2]", "[[],[1]]"},
                                                                  {"[1]", R"([{"a":1}])"},
                                                                  {"[4000000000,0]", "[]"},
                                                                  {"[1,65536,65536,65536,65536]", "[]"}}) {
    EXPECT_EQ(batch.Add(Tensors("inputs", shape, data)).merging, Merging::kNotWholeRows) << shape << data;
  }
  EXPECT_EQ(batch.Add("{}").merging, Merging::kNotWholeRows);
  EXPECT_EQ(batch.Add(Tensors("inputs", "[1]", "[1]", R"(,"parameters":{"sequence_id":1})")).merging,
            Merging::kStateful);
}

TEST(OpenInferenceTest, RefusesWhatIsMalformed) {
  Batch batch(OpenInference());
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const Body& body :
       std::vector<Body>{{.bytes = ""},
                         {.bytes = "[]"},
                         {.bytes = R"({"inputs":[)"},
                         {.bytes = "{} {}"},
                         {.bytes = R"({"a":[{]}})"},
                         {.bytes = R"({"a":"\"})"},
                         {.bytes = R"({"a":1,})"},
                         {.bytes = R"({"a" 1})"},
                         {.bytes = R"({"id":,"a":1})"},
                         {.bytes = Tensors("inputs", "[1]", deep)},
                         {.bytes = "{}", .json_length = 3},
                         WithBinary("{}", "extra"),
                         WithBinary(R"({"inputs":[{"parameters":{"binary_data_size":9}}]})", "short")}) {
    const auto query = batch.Read(body);
    EXPECT_EQ(query.ok() ? 200 : query.error().code, 400) << body.bytes.substr(0, 80);
  }
}

TEST(OpenInferenceTest, KnowsItsPaths) {
  Batch batch(OpenInference());
  const auto get = [&](const char* target) { return batch.Read({}, target, "GET"); };
  EXPECT_EQ((*get("/v2/health/live"))->purpose, Purpose::kLiveness);
  EXPECT_EQ((*get("/v2/models/m/ready"))->purpose, Purpose::kReadiness);
  EXPECT_EQ((*get("/v2/models/m/versions/7/ready"))->purpose, Purpose::kMetadata);
  EXPECT_EQ((*get("/v2/models/%6D/config?a=m"))->Target({.server_model = "a b/c"}),
            "/v2/models/a%20b/c/config?a=m");
  EXPECT_EQ((*get("/v2/models/m"))
                ->TranslateReply({.bytes = R"({"name": "int8" })"}, kRenaming)
                .value_or(Body{})
                .bytes,
            R"({"name": "m" })");
  for (const auto* other : {"/v2/models/m2", "/v2/models/n/ready", "/v2/models/", "/v2/models/m:2"}) {
    EXPECT_EQ(get(other).error().code, 404) << other;
  }
  for (const auto* climbing : {"/a/../b", "/a/%2e%2E", "/a%2F..%2Fb"})
    EXPECT_TRUE(ClimbsUp(climbing)) << climbing;
  EXPECT_FALSE(ClimbsUp("/a../..b/...?x=/../"));
}

Body Binary(std::string_view list, std::string_view datatype, int rows, const std::string& bytes,
            std::string_view before) {
  return WithBinary(
      std::format(
          R"({{{}"{}":[{{"name":"x","shape":[{}],"datatype":"{}","parameters":{{"binary_data_size":{}}}}}]}})",
          before, list, rows, datatype, bytes.size()),
      bytes);
}

constexpr std::string_view kWantsBinary = R"("parameters":{"binary_data_output":true},)";
constexpr std::string_view kFromM = R"("model_name":"m",)";

TEST(OpenInferenceTest, MergesAndSplitsBinaryTensors) {
  const std::string one = "\x02\0\0\0hi"s;
  const std::string two = "\0\0\0\0\x01\0\0\0\xff"s;
  Batch batch(OpenInference());
  ASSERT_TRUE(batch.Read(Binary("inputs", "BYTES", 1, one, kWantsBinary)).ok());
  ASSERT_TRUE(batch.Read(Binary("inputs", "BYTES", 2, two, kWantsBinary)).ok());
  const Body merged = Binary("inputs", "BYTES", 3, one + two, kWantsBinary);
  EXPECT_EQ(batch.Merge()->bytes, merged.bytes);
  EXPECT_EQ(batch.Merge()->json_length, merged.json_length);
  EXPECT_THAT(batch.Merge(kJsonOnly).error().message, HasSubstr("UTF-8"));
  EXPECT_THAT(batch.Split(Binary("outputs", "BYTES", 3, one + two, "")),
              ElementsAre(Binary("outputs", "BYTES", 1, one, kFromM).bytes,
                          Binary("outputs", "BYTES", 2, two, kFromM).bytes));
}

TEST(OpenInferenceTest, TranslatesEveryDatatypeExactlyBothWays) {
  const struct {
    std::string_view datatype;
    std::string bytes;
    std::string_view text;
  } cases[] = {
      {"BOOL", "\1\0"s, "true,false"},
      {"INT8", "\xff\x7f", "-1,127"},
      {"UINT16", "\xff\xff\1\0"s, "65535,1"},
      {"INT32", "\0\0\0\x80\0\0\0\0"s, "-2147483648,0"},
      {"UINT64", std::string(16, '\xff'), "18446744073709551615,18446744073709551615"},
      {"FP16", "\0\x3c\1\0"s, "1.0,5.960464477539063e-08"},
      {"BF16", "\x80\x3f\x40\xc0", "1.0,-3.0"},
      {"FP32", "\xcd\xcc\xcc\x3d\0\0\0\x80"s, "0.10000000149011612,-0.0"},
      {"BYTES", "\2\0\0\0\"\n\2\0\0\0é"s, R"("\"\n","é")"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.datatype);
    Batch batch(OpenInference());
    const Query& query = **batch.Read(Binary("inputs", c.datatype, 2, c.bytes, kWantsBinary));
    const std::string list =
        std::format(R"(:[{{"name":"x","shape":[2],"datatype":"{}","data":[{}]}}]}})", c.datatype, c.text);
    EXPECT_EQ(query.TranslateRequest(kJsonOnly)->value_or(Body{}).bytes,
              std::format(R"({{{}"inputs"{})", kWantsBinary, list));
    EXPECT_EQ(query.TranslateReply({.bytes = R"({"outputs")" + list}, kJsonOnly).value_or(Body{}).bytes,
              Binary("outputs", c.datatype, 2, c.bytes, kFromM).bytes);
  }
}

TEST(KServeV1Test, MergesInstancesAndSplitsPredictions) {
  Batch batch(KServeV1());
  batch.Add(R"({"signature_name":"s","instances":[{"a":[1.0,2],"b":"x"}]})");
  batch.Add(R"({"instances":[{"a":[NaN,4],"b":"y,"}, {"a":[5,6],"b":""}],"signature_name":"s"})");
  EXPECT_EQ(
      batch.Merge()->bytes,
      R"({"instances":[{"a":[1.0,2],"b":"x"},{"a":[NaN,4],"b":"y,"}, {"a":[5,6],"b":""}],"signature_name":"s"})");
  EXPECT_THAT(batch.Split({.bytes = R"({"predictions": [[1], [2], Infinity]})"}),
              ElementsAre(R"({"predictions":[[1]]})", R"({"predictions":[[2], Infinity]})"));
  EXPECT_THAT(batch.Split({.bytes = R"({"predictions":[1,2]})"}), ElementsAre());
  EXPECT_THAT(batch.Split({.bytes = R"({"predictions":[1,2,3],"scores":[4,5,6]})"}), ElementsAre());
}

TEST(KServeV1Test, MergesOnlyRowsOfOneForm) {
  Batch batch(KServeV1());
  std::set<std::string> keys;
  const std::vector<std::string_view> rows = {"[1,2]",        "[1,2.5]",      "[1,2,3]",    "[[1,2]]",
                                              R"(["a","b"])", "[true,false]", R"({"a":1})", R"({"b":1})"};
  for (const std::string_view row : rows)
    keys.insert(batch.Add(std::format(R"({{"instances":[{}]}})", row)).merge_key);
  EXPECT_EQ(keys.size(), rows.size());
  EXPECT_EQ(batch.Add(R"({"instances":[[1],[1,2]]})").merging, Merging::kNotWholeRows);
  EXPECT_EQ(batch.Add(R"({"inputs":{"a":[1]}})").merging, Merging::kNotInProtocol);
  EXPECT_EQ(batch.Add("\x89PNG").merging, Merging::kNotInProtocol);
  EXPECT_EQ(batch.Read({}, "/v1/models/other:predict").error().code, 404);
}

TEST(OpenAiTest, MergesEmbeddingsAndRenumbersThem) {
  Batch batch(OpenAi());
  batch.Add(R"({"model":"m","input":"ab","encoding_format":"base64"})");
  batch.Add(R"({"input":["c\"", "def"],"model":"m","encoding_format":"base64"})");
  EXPECT_EQ(batch.Merge()->bytes,
            R"({"model":"int8","encoding_format":"base64","input":["ab","c\"", "def"]})");
  EXPECT_THAT(
      batch.Split({.bytes = R"({"object":"list","model":"int8","usage":{"total_tokens":9},"data":[
          {"index":2,"embedding":"C"},{"index":0,"embedding":"A"},{"index":1,"embedding":"B"}]})"}),
      ElementsAre(
          R"({"model":"m","object":"list","data":[{"index":0,"embedding":"A"}],"usage":{"total_tokens":2}})",
          R"({"model":"m","object":"list","data":[{"index":0,"embedding":"B"},{"index":1,"embedding":"C"}],)"
          R"("usage":{"total_tokens":7}})"));
  EXPECT_THAT(batch.Split({.bytes = R"({"data":[{"index":0},{"index":1},{"index":1}]})"}), ElementsAre());
}

TEST(OpenAiTest, TakesAnArrayOfTokensAsOneInput) {
  Batch batch(OpenAi());
  EXPECT_EQ(batch.Add(R"({"input":[1,2,3]})").rows, 1);
  EXPECT_EQ(batch.Add(R"({"input":[[4],[5,6]]})").rows, 2);
  EXPECT_EQ(batch.Merge()->bytes, R"({"model":"int8","input":[[1,2,3],[4],[5,6]]})");
  EXPECT_NE(batch.Add(R"({"input":"a"})").merge_key, batch.Add(R"({"input":[1]})").merge_key);
  for (const auto* odd :
       {R"({"input":[]})", R"({"input":["a",[1]]})", R"({"input":[1,"a"]})", R"({"input":7})", "{}"}) {
    EXPECT_EQ(batch.Add(odd).merging, Merging::kNotWholeRows) << odd;
  }
}

TEST(OpenAiTest, RenamesTheModelOfACompletionAndRefusesOthers) {
  Batch batch(OpenAi());
  const Query& query = batch.Add(R"({"model": "m", "prompt": "m"})", "/v1/completions");
  EXPECT_EQ(query.merging, Merging::kNotInProtocol);
  EXPECT_EQ(query.TranslateRequest(kRenaming)->value_or(Body{}).bytes, R"({"model": "int8", "prompt": "m"})");
  const Query& list = **batch.Read({}, "/v1/models", "GET");
  EXPECT_EQ(list.TranslateReply({.bytes = R"({"data":[{"id":"int8"}]})"}, kRenaming).value_or(Body{}).bytes,
            R"({"data":[{"id":"m"}]})");
  const Error error = batch.Read({.bytes = R"({"model":"other","input":"a"})"}).error();
  EXPECT_EQ(TextAt(Json::parse(OpenAi().ErrorBody(error)), "/error/code"), "model_not_found");
}

}  // namespace
}  // namespace spillway::protocols
