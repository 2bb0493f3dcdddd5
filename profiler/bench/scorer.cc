#include "profiler/bench/scorer.h"

#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "lib/text/save_file.h"
#include "lib/text/text_file.h"
#include "lib/workload/samples.h"
#include "profiler/bench/process.h"

namespace spillway::profiler {
namespace {

Result<double> RunScorer(const std::string& command, const std::string& answers,
                         const std::function<Result<>()>& wait) {
  const auto process = Process::Start(
      {.arguments = {"/bin/sh", "-c", command}, .environment = {{"SPILLWAY_ANSWERS", answers}}});
  if (!process.ok()) return process.error();
  while (!(*process)->ExitStatus()) {
    if (const Result<> waited = wait(); !waited.ok()) return waited.error();
  }
  if ((*process)->ExitStatus() != 0)
    return Fail("the scoring command failed: {}", Quoted(LastLine((*process)->Errors())));
  const std::string output = (*process)->Output();
  if (const std::optional<double> score = ToNumber(SplitAt(LastLine(output), ' ').back())) return *score;
  return Fail("the scoring command must end by printing a number, not {}", Quoted(LastLine(output)));
}

}  // namespace

Result<double> Scorer::Score(const Replies& replies, const Replies& baseline,
                             const std::function<Result<>()>& wait) const {
  if (!command.empty()) {
    std::string folder = (std::filesystem::temp_directory_path() / "spillway-XXXXXX").string();
    if (mkdtemp(folder.data()) == nullptr) return Fail("cannot make a folder like {}", folder);
    const std::string answers = folder + "/answers.jsonl";
    const Result<> saved = SaveFile(answers, ToLines(replies));
    Result<double> score = saved.ok() ? RunScorer(command, answers, wait) : saved.error();
    std::filesystem::remove_all(folder);
    return score;
  }
  const Replies& expected = references.empty() ? baseline : references;
  double total = 0;
  for (size_t i = 0; i < replies.size(); ++i)
    total += Answer(replies[i]).Agreement(Answer(expected.at(i)), likeness);
  return std::round(1e4 * total / static_cast<double>(replies.size())) / 100;
}

std::string ToLines(const Scorer::Replies& replies) {
  std::string lines;
  for (const std::string& reply : replies) lines += AsJsonLine(reply) + '\n';
  return lines;
}

}  // namespace spillway::profiler
