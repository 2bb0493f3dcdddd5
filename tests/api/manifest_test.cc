#include "lib/api/manifest.h"

#include <gmock/gmock.h>

#include "tests/shared.h"

namespace spillway {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kPool = R"(apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: lambda}
spec:
  serverless: {provider: AwsLambda, maxConcurrency: 7}
)";

std::string Repeat(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string Replace(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

TEST(YamlTest, TypesScalarsAsKubectlDoes) {
  const struct {
    std::string_view yaml;
    std::string_view json;
  } cases[] = {
      {"[yes, No, on, 'yes', tRUE, ~, null, 'null']", R"([true,false,true,"yes","tRUE",null,null,"null"])"},
      {"[010, 0x1F, 0b11, 1_000, -5, +5, 09]", "[8,31,3,1000,-5,5,9]"},
      {"[2.0, 1e3, .5, -0.25, 1e308]", "[2,1000,0.5,-0.25,1e+308]"},
      {"[300ms, 1.2.3, 2026-12-01, inf, nan, '1', !!str 1, -]",
       R"(["300ms","1.2.3","2026-12-01","inf","nan","1","1","-"])"},
      {"{1: a, y: b}", R"({"1":"a","true":"b"})"},
      {"a: |\r\n  1\r\n  2\r\n", R"({"a":"1\n2\n"})"},
      {"\xEF\xBB\xBF"
       "a: 1\r\nb: two\r\n",
       R"({"a":1,"b":"two"})"},
      {"[&a {p: 1, q: 1}, *a, {q: 2, <<: *a}]", R"([{"p":1,"q":1},{"p":1,"q":1},{"p":1,"q":2}])"},
      {R"(["\ud83d\ude00", "\\ud83d", "\u00e9"])", R"(["😀","\\ud83d","é"])"},
      {"a: |\n  1", R"({"a":"1\n"})"},
      {std::string_view("\xFF\xFE"
                        "a\0:\0 \0b\0",
                        10),
       R"({"a":"b"})"},
      {"---\n# Nothing.\n---\na: 1\n---\n", R"({"a":1})"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.yaml);
    const auto documents = ParseYaml(c.yaml);
    ASSERT_TRUE(documents.ok()) << documents.error().message;
    ASSERT_EQ(documents->size(), 1);
    EXPECT_EQ(Dump(documents->front()), c.json);
  }
}

TEST(YamlTest, RefusesWhatIsAmbiguousOrTooLarge) {
  std::string laughs = "a0: &a0 [x, x]\n";
  std::string tower = "a0: &a0 []\n";
  for (int i = 1; i < 100; ++i) {
    laughs += std::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    tower += std::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  const struct {
    std::string yaml;
    std::string_view problem;
  } cases[] = {
      {"a: 1\nb: 2\na: 3\n", "line 3: \"a\" is given twice"},
      {"a: '1\nb: 2\n", "a quote above is never closed"},
      {"a: .nan", "not a finite number"},
      {"a: [1\n", "line 2"},
      {"a: &a [*a]", "its own anchor"},
      {"a: {{ .Values.name }}", "a key must be text"},
      {"<<: 1", "needs a mapping"},
      {",", "is not YAML"},
      {laughs, "too many values"},
      {tower, "nested more than 64"},
      {Repeat("- ", 100'000), "nested more than 64"},
      {Repeat("[", 1'000'000), "brackets, commas"},
      {"[" + Repeat("'' ", 1'000'000), "brackets, commas"},
      {Repeat("#", kMaxYamlBytes + 1), "larger than 8 MiB"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.yaml.substr(0, 40));
    const auto documents = ParseYaml(c.yaml);
    ASSERT_FALSE(documents.ok());
    EXPECT_THAT(documents.error().message, HasSubstr(c.problem));
  }
}

TEST(YamlTest, ReadsBackWhatItWrites) {
  const Json value = Json::parse(R"({
    "text": ["", "no", "1", "1e3", "0x1f", "null", "a: b", "# c", "two\nlines", " x ", "*a", "\u00e9", "5ms"],
    "other": [1, -2.5, 1e-7, true, null, {}, []], "y": {"on": [{"size": 1}]}})");
  const auto documents = ParseYaml(ToYaml(value));
  ASSERT_TRUE(documents.ok()) << documents.error().message;
  EXPECT_EQ(Dump(documents->front()), Dump(value));
  EXPECT_EQ(ToYaml(Json::parse(R"({"batches": [{"size": 1, "p50": "5ms"}], "revision": "2026-12-01"})")),
            "batches:\n  - {p50: 5ms, size: 1}\nrevision: \"2026-12-01\"\n");
}

TEST(ManifestTest, ReadsListsAndSkipsOtherProjectsKinds) {
  Manifests manifests;
  ASSERT_TRUE(AddManifests(kPool, "first.yaml", manifests).ok());
  const Result<> added = AddManifests(R"(apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- {apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, metadata: {name: theirs}}
- apiVersion: spillway.dev/v1alpha1
  kind: CapacityPool
  metadata: {name: lambda, uid: abc, generation: 2, creationTimestamp: "2026-01-01T00:00:00Z"}
  spec: {serverless: {provider: Http, maxConcurrency: 9}}
  status: {conditions: []}
)",
                                      "second.yaml", manifests);
  ASSERT_TRUE(added.ok()) << added.error().message;
  EXPECT_TRUE(manifests.services.empty());
  EXPECT_EQ(manifests.pools.at("lambda").serverless->max_concurrency, 9);
}

TEST(ManifestTest, NamesTheFileResourceAndField) {
  const struct {
    std::string yaml;
    std::string_view message;
  } cases[] = {
      {Replace(kPool, "provider", "provder"),
       "f.yaml: CapacityPool lambda: spec.serverless.provder: unknown field"},
      {Replace(kPool, "CapacityPool", "CapacityPol"), "f.yaml: CapacityPol lambda: kind: must be"},
      {Replace(kPool, "v1alpha1", "v1"), "apiVersion: must be spillway.dev/v1alpha1"},
      {std::string(kPool) + "---\nkind: CapacityPool", "f.yaml: document 2: needs apiVersion and kind"},
      {"seconds,requests", "f.yaml: document 1: needs apiVersion and kind"},
  };
  for (const auto& c : cases) {
    Manifests manifests;
    const Result<> added = AddManifests(c.yaml, "f.yaml", manifests);
    ASSERT_FALSE(added.ok()) << c.yaml;
    EXPECT_THAT(added.error().message, HasSubstr(c.message));
  }
}

TEST(ManifestTest, SaysWhyAFileCannotBeRead) {
  EXPECT_EQ(ReadManifests({"absent.yaml"}).error().message, "absent.yaml: No such file or directory");
  EXPECT_EQ(ReadManifests({"/dev/zero"}).error().message, "/dev/zero: is larger than 8 MiB");
}

TEST(ManifestTest, ReadsTheScenarios) {
  SHARED_OR_SKIP(scenarios, "scenarios");
  const Result<Manifests> manifests = ReadManifests({scenarios});
  ASSERT_TRUE(manifests.ok()) << manifests.error().message;
  EXPECT_EQ(manifests->pools.at("c6i-large").nodes->price_per_hour, 0.085);
  EXPECT_EQ(manifests->services.front().slo.latency, 300ms);
  EXPECT_FALSE(manifests->profiles.empty());
}

}  // namespace
}  // namespace spillway
