#include "lib/protocols/merged_answers.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace spillway::protocols {
namespace {

using enum MergedAnswers::Verdict;

// Each item of the two lists is one request's answer, and all shared one call.
MergedAnswers::Verdict VerdictOn(const Json& alone, const Json& merged,
                                 std::optional<double> tolerance = {}) {
  MergedAnswers answers(tolerance);
  for (size_t i = 0; i < alone.size(); ++i) answers.Add(alone[i], merged[i]);
  return answers.Judge().verdict;
}

TEST(MergedAnswersTest, TellsRoundingFromMixedUpRows) {
  const struct {
    std::string_view name;
    std::string_view alone;
    std::string_view merged;
    MergedAnswers::Verdict verdict;
  } cases[] = {
      {"equal", "[1.0, 2.0]", "[1.0, 2.0]", kSame},
      {"a step of bf16", "[-11.25, 7.5, 0.02]", "[-11.3125, 7.53125, 0.03]", kSame},
      {"rounded onto a close score", "[-11.25, -11.3125, 7.5]", "[-11.3125, -11.3125, 7.5]", kSame},
      {"swapped", "[-11.25, 7.5]", "[7.5, -11.25]", kDiffer},
      {"close scores swapped", "[100.0, 101.0, 500.0]", "[101.0, 100.0, 500.0]", kDiffer},
      {"all get the first's", "[1.0, 2.0, 3.0]", "[1.0, 1.0, 1.0]", kDiffer},
      {"an outlier hides nothing", "[1.0, 2.0, 1e6]", "[1.0, 1.5, 1e6]", kDiffer},
      {"nor does another output", R"([{"box":900.0,"p":0.9},{"box":10.0,"p":0.2}])",
       R"([{"box":900.0,"p":0.5},{"box":10.0,"p":0.2}])", kDiffer},
      {"nor another tensor",
       R"([[{"name":"a","datatype":"FP16","data":[900.0]},{"name":"b","datatype":"FP16","data":[0.9]}],
           [{"name":"a","datatype":"FP16","data":[10.0]},{"name":"b","datatype":"FP16","data":[0.2]}]])",
       R"([[{"name":"a","datatype":"FP16","data":[900.0]},{"name":"b","datatype":"FP16","data":[0.5]}],
           [{"name":"a","datatype":"FP16","data":[10.0]},{"name":"b","datatype":"FP16","data":[0.2]}]])",
       kDiffer},
      {"unequal lengths", "[[1.0, 5.0], [4.0]]", "[[1.01, 5.0], [4.0]]", kSame},
      {"another text", R"([["a", 1.0], ["b", 2.0]])", R"([["b", 1.0], ["b", 2.0]])", kDiffer},
      {"another whole number", "[5000, 1]", "[5001, 1]", kDiffer},
      {"another length", "[[1.0], [2.0]]", "[[1.0, 0.0], [2.0]]", kDiffer},
      {"one answer", "[3.0, 3.0]", "[3.0, 3.0]", kAllOne},
      {"too alike for their rounding", "[0.95, 0.96]", "[0.953, 0.96]", kUnclear},
  };
  for (const auto& c : cases)
    EXPECT_EQ(VerdictOn(Json::parse(c.alone), Json::parse(c.merged)), c.verdict) << c.name;
}

TEST(MergedAnswersTest, AFixedToleranceOverrulesTheData) {
  EXPECT_EQ(VerdictOn({1.0, 9.0}, {1.01, 9.0}, 0.001), kDiffer);
  EXPECT_EQ(VerdictOn({1.0, 9.0}, {1.3, 9.0}, 0.5), kSame);
}

TEST(MergedAnswersTest, InfinityIsNoRounding) { EXPECT_EQ(VerdictOn({1.0, 9.0}, {HUGE_VAL, 9.0}), kDiffer); }

TEST(MergedAnswersTest, OnlyAnswersThatSharedACallCanShowAMixUp) {
  MergedAnswers answers;
  for (const double score : {1.0, 9.0}) {
    answers.StartCall();
    answers.Add(score, score);
    answers.Add(score, score);
  }
  EXPECT_EQ(answers.Judge().verdict, kAllOne);
}

TEST(MergedAnswersTest, TwoCloseEmbeddingsThatAreSwappedShowThroughRounding) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must always see the same numbers.
  std::mt19937 random(1);
  const auto near = [&](std::vector<double> numbers, double by) {
    for (double& number : numbers) number += std::uniform_real_distribution(-by, by)(random);
    return numbers;
  };
  Json alone;
  Json merged;
  for (int row = 0; row < 200; ++row) {
    alone.push_back(row == 151 ? near(alone.back(), 0.03) : near(std::vector(64, 0.0), 1));
    merged.push_back(near(alone.back(), 0.004));
  }
  EXPECT_EQ(VerdictOn(alone, merged), kSame);
  std::swap(merged[150], merged[151]);
  EXPECT_EQ(VerdictOn(alone, merged), kDiffer);
}

}  // namespace
}  // namespace spillway::protocols
