#include <gmock/gmock.h>

#include "lib/api/manifest.h"

namespace spillway {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<Json> Documents(const std::string& path) { return *ParseYaml(*ReadSmallFile(path)); }

const std::vector<Json>& Examples() {
  static const std::vector<Json> kExamples = Documents("tests/api/resources.yaml");
  return kExamples;
}

Json Edited(Json object, const std::string& pointer, const Json& value) {
  object[Json::json_pointer(pointer)] = value;
  return object;
}

Result<Manifests> Parse(const Json& object) {
  Manifests manifests;
  const Result<> added = AddManifests(Dump(object), "file", manifests);
  if (!added.ok()) return added.error();
  return manifests;
}

std::string ProblemWith(const Json& object) {
  const Result<Manifests> parsed = Parse(object);
  return parsed.ok() ? "" : parsed.error().message;
}

TEST(ResourcesTest, AgreesWithTheClusterOnEveryEdit) {
  const auto problem_after = [](const Json& edit) {
    const auto name = [](const Json& object) { return At(object, "/metadata/name"); };
    return ProblemWith(Edited(*std::ranges::find(Examples(), edit[0], name), edit[1], edit[2]));
  };
  const Json edits = Documents("tests/api/edits.yaml").front();
  for (const Json& edit : edits.at("refused"))
    EXPECT_THAT(problem_after(edit), HasSubstr(edit[3])) << Dump(edit);
  for (const Json& edit : edits.at("accepted")) EXPECT_EQ(problem_after(edit), "") << Dump(edit);
}

TEST(ResourcesTest, FindsTheModelServerAndFillsInDefaults) {
  const InferenceService service = *ParseInferenceService(Examples().front());
  EXPECT_EQ(service.ns, "default");
  EXPECT_EQ(service.service.name, "service");
  EXPECT_EQ(service.limits.min_replicas, 0);
  const Variant& variant = *service.FindVariant("int8");
  EXPECT_EQ(variant.model_name, "service");
  EXPECT_EQ(variant.port, 8000);
  EXPECT_EQ(variant.requests, (Resources{{"cpu", 0.5}, {"memory", kBytesPerGiB}}));
  // Users' profiles record this, so a release that changed it would void them all.
  EXPECT_EQ(variant.template_hash, "c696b9edeb");

  Json edited = Edited(Examples().front(), "/spec/variants/0/endpoints", nullptr);
  edited["spec"]["variants"][0].update({{"container", "sidecar"}, {"port", 81}});
  EXPECT_EQ(ParseInferenceService(edited)->limits.min_replicas, 1);
  EXPECT_EQ(ParseInferenceService(edited)->variants.front().container, 1);
}

TEST(ResourcesTest, ASelectorNeedsEveryRequirement) {
  const Selector selector{.requirements = {{.key = "team", .values = {"a", "b"}},
                                           {.key = "tier", .negated = true, .values = {"test"}},
                                           {.key = "paid"},
                                           {.key = "banned", .negated = true}}};
  EXPECT_EQ(selector.Query(), "team in (a,b),tier notin (test),paid,!banned");
  const Labels good = {{"team", "b"}, {"paid", ""}};
  EXPECT_TRUE(selector.Selects(good));
  EXPECT_FALSE(selector.Selects({{"team", "b"}}));
  for (const auto& [key, value] : Labels{{"team", "c"}, {"tier", "test"}, {"banned", ""}}) {
    Labels bad = good;
    bad[key] = value;
    EXPECT_FALSE(selector.Selects(bad)) << key;
  }
  EXPECT_TRUE(Selector().Selects({}));
}

TEST(ResourcesTest, AProfileKeepsOnlySizesBelowItsFirstFailure) {
  const ModelProfile profile = *ParseModelProfile(Examples().back());
  EXPECT_THAT(profile.shapes.front().batches,
              ElementsAre(BatchLatency{1, 10ms, 10ms}, BatchLatency{2, 12ms, 15ms}));
  EXPECT_EQ(*ParseModelProfile(ParseYaml(ToYaml(ToJson(profile)))->front()), profile);
}

TEST(ResourcesTest, AProfileAppliesOnlyToWhatItRecords) {
  const Variant variant{.name = "a", .revision = "2", .template_hash = "h"};
  EXPECT_TRUE((ModelProfile{.variant = "a"}).Describes(variant));
  EXPECT_TRUE((ModelProfile{.variant = "a", .revision = "2", .template_hash = "h"}).Describes(variant));
  EXPECT_FALSE((ModelProfile{.variant = "b"}).Describes(variant));
  EXPECT_FALSE((ModelProfile{.variant = "a", .revision = ""}).Describes(variant));
  EXPECT_FALSE((ModelProfile{.variant = "a", .template_hash = "g"}).Describes(variant));
}

// Holds the parser to what a CRD says of the field at `pointer`, and of every field below it.
class SchemaCheck {
 public:
  SchemaCheck(const Json& object, std::string pointer, const Json& schema)
      : object_(object),
        pointer_(std::move(pointer)),
        key_(pointer_.substr(pointer_.rfind('/') + 1)),
        schema_(schema) {}

  void Run() const {
    SCOPED_TRACE(pointer_);
    EXPECT_THAT(With(Json::array({Json::array()})), AllOf(HasSubstr(key_), Not(HasSubstr("unknown field"))));
    CheckBounds();
    CheckDefault();
    for (const Json& choice : At(schema_, "/enum"))
      EXPECT_THAT(With(choice), Not(HasSubstr("must be one of")));
    if (schema_.contains("enum"))
      EXPECT_THAT(With("Other"), HasSubstr("must be one of " + Dump(schema_["enum"])));

    const bool is_list = TextAt(schema_, "/type") == "array";
    const std::string parent = is_list ? pointer_ + "/0" : pointer_;
    const Json& mapping = is_list ? schema_["items"] : schema_;
    for (const auto& [key, child] : At(mapping, "/properties").items()) {
      SchemaCheck(object_, std::format("{}/{}", parent, key), child).RunIfReachable();
    }
    if (At(object_, parent).is_null()) return;
    for (const std::string key : At(mapping, "/required")) {
      EXPECT_THAT(ProblemWith(Edited(object_, std::format("{}/{}", parent, key), nullptr)), HasSubstr(key));
    }
  }

 private:
  void RunIfReachable() const {
    if (At(object_, pointer_.substr(0, pointer_.rfind('/'))).is_object()) Run();
  }

  [[nodiscard]] std::string With(const Json& value) const {
    return ProblemWith(Edited(object_, pointer_, value));
  }

  void CheckBounds() const {
    const std::string type = TextAt(schema_, "/type");
    for (const auto& [bound, beyond] : {std::pair("minimum", -1), std::pair("maximum", 1)}) {
      if (!schema_.contains(bound)) continue;
      EXPECT_THAT(With(schema_[bound]), Not(HasSubstr(key_ + ": must be from")));
      EXPECT_THAT(With(schema_[bound].get<double>() + (beyond * (type == "number" ? 1e-6 : 1))),
                  HasSubstr(key_));
    }
    for (const auto& [bound, beyond] : {std::pair("minLength", -1), std::pair("maxLength", 1)}) {
      if (!schema_.contains(bound)) continue;
      const int length = schema_[bound];
      EXPECT_THAT(With(std::string(length, 'a')), Not(HasSubstr(key_ + ": must have from")));
      EXPECT_THAT(With(std::string(length + beyond, 'a')), HasSubstr(key_));
    }
    if (schema_.contains("maxItems") && At(object_, pointer_).is_array()) {
      const size_t most = schema_["maxItems"];
      EXPECT_THAT(With(Json(most + 1, At(object_, pointer_).front())),
                  HasSubstr(std::format("at most {} ", most)));
    }
  }

  void CheckDefault() const {
    if (!schema_.contains("default")) return;
    const Result<Manifests> stated = Parse(Edited(object_, pointer_, schema_["default"]));
    const Result<Manifests> left_out = Parse(Edited(object_, pointer_, nullptr));
    ASSERT_EQ(stated.ok(), left_out.ok());
    if (!stated.ok()) return;
    EXPECT_TRUE(stated->services == left_out->services && stated->pools == left_out->pools &&
                stated->profiles == left_out->profiles);
  }

  const Json& object_;
  const std::string pointer_;
  const std::string key_;
  const Json& schema_;
};

TEST(ResourcesTest, HonoursEveryFieldBoundAndDefaultOfTheCrds) {
  const std::map<std::string, std::string> files = {{"InferenceService", "crds/inferenceservices.yaml"},
                                                    {"CapacityPool", "crds/capacitypools.yaml"},
                                                    {"ModelProfile", "crds/modelprofiles.yaml"}};
  for (const Json& object : Examples()) {
    const Json crd = Documents(files.at(TextAt(object, "/kind"))).front();
    SchemaCheck(object, "/spec", At(crd, "/spec/versions/0/schema/openAPIV3Schema/properties/spec")).Run();
  }
}

}  // namespace
}  // namespace spillway
