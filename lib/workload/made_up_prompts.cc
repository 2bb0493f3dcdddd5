#include "lib/workload/made_up_prompts.h"

#include <array>

namespace spillway {
namespace {

constexpr std::array<std::string_view, 32> kWords = {
    " the", " and", " for", " was", " not", " one", " all", " can", " out", " new", " day",
    " way", " two", " old", " see", " man", " sun", " sea", " red", " run", " big", " car",
    " dog", " air", " map", " cup", " box", " top", " job", " law", " war", " art"};
// The words that follow the made-up ones, so that a model which may stop early goes on for long.
constexpr std::string_view kTask = " Now tell a very long story.";
constexpr int kTaskTokens = 7;

void AddWords(int count, auto& random, std::string& text) {
  for (int word = 0; word < count; ++word) text += kWords[(random() >> 8U) % kWords.size()];
}

}  // namespace

std::string MadeUpPrompts::BodyOf(const Job& job) {
  std::string text;
  int left = job.input;
  for (size_t block = 0; job.prefix && block < job.prefix->blocks.size(); ++block) {
    std::mt19937_64 same_for_all(job.prefix->blocks[block]);
    const auto tokens = static_cast<int>(job.prefix->block_tokens);
    AddWords(tokens, same_for_all, text);
    left -= tokens;
  }
  const bool has_task = !forces_length_ && left > kTaskTokens;
  AddWords(left - (has_task ? kTaskTokens : 0), random_, text);
  if (has_task) text += kTask;

  Json body = {{"model", model_},
               {"messages", {{{"role", "user"}, {"content", std::move(text)}}}},
               {"max_tokens", job.output},
               {"stream", true},
               {"stream_options", {{"include_usage", true}}}};
  if (forces_length_) body["ignore_eos"] = true;
  return Dump(body);
}

}  // namespace spillway
