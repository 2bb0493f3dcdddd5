#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/tokens.h"

namespace spillway::protocols {

// How an answer is written.
enum class AnswerForm : uint8_t {
  kChoices,   // Chat and completions.
  kResponse,  // The responses API.
  kStored,    // A response that was made earlier.
  kOther,     // Any other route. Its usage is read if it has one, and nothing else is known of it.
};

// What a request asks of a language model.
struct Prompt {
  AnswerForm form = AnswerForm::kOther;
  size_t bytes = 0;              // Of its text, with an allowance for each image.
  std::vector<uint64_t> blocks;  // A hash of the text up to the end of each whole block of kBlockBytes.
  int output_limit = kMostTokens;
  int choices = 1;
  bool streams = false;
  bool hides_usage =
      false;            // Whether the server is asked for a chunk of usage that the client did not ask for.
  bool stores = false;  // Whether the server may keep the answer for a follow-up.
  bool follows_up = false;  // Whether it names a stored response.
  // Whether it asks for something that a hosted API would ignore, or would bill for apart from tokens.
  bool needs_nodes = false;
  std::string adapter;
  std::string home;  // The mark on the id of the stored response that it names, if that has one.
};

// About 256 tokens. Servers cache smaller blocks, but less than this saves too little to route by.
inline constexpr size_t kBlockBytes = 1024;

// Measures the text of a prompt and hashes its blocks, without parsing it.
class PromptScanner {
 public:
  // Prompts with different `salts` share no block.
  PromptScanner(std::string_view salts, Prompt& prompt);

  // Adds the JSON text of the prompt's next part.
  void Add(std::string_view json);

 private:
  void AddText(std::string_view text);
  void Extend(std::string_view text, size_t bytes);

  Prompt& prompt_;
  uint64_t hash_;
};

// A stored response lives on the back end that made it. The gateway marks its id with that back end, so that
// any gateway, even a later one, can send a follow-up there.

// The mark for a replica's address or an endpoint's name.
std::string MarkOf(std::string_view home);
// Returns `id` with `mark`.
std::string Marked(std::string_view id, std::string_view mark);
// Splits an id into what its server calls it and its mark, which is empty if it has none.
std::pair<std::string_view, std::string_view> SplitMark(std::string_view id);

}  // namespace spillway::protocols
