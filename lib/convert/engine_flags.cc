#include "lib/convert/engine_flags.h"

#include <algorithm>
#include <array>

#include "lib/convert/pods.h"
#include "lib/text/json_file.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// How to know a server, and its defaults.
struct Server {
  std::string_view sign;  // A part of its image's name or of its command.
  int port;
};

constexpr std::array<Server, 4> kServers = {
    {{"vllm", 8000}, {"sglang", 30'000}, {"llama-server", 8080}, {"llama.cpp", 8080}}};

// Replaces a word that is a variable of the container, in a shell's spelling or in Kubernetes'.
std::string Expanded(const std::string& word, const Json& container) {
  if (!word.starts_with('$')) return word;
  std::string name = word;
  std::erase_if(name, [](char c) { return std::string_view("$(){}").find(c) != std::string_view::npos; });
  return TextAt(Named(At(container, "/env"), name), "/value");
}

// Adds the words of one argument. A shell's script is cut at its spaces, and "--a=b" is two words.
void AddWords(std::string text, bool is_script, const Json& container, std::vector<std::string>& words) {
  const auto is_separator = [](char c) {
    return std::string_view("\n\t\\\"'").find(c) != std::string_view::npos;
  };
  if (is_script) std::ranges::replace_if(text, is_separator, ' ');
  for (const std::string_view word : is_script ? SplitAt(text, ' ') : std::vector<std::string_view>{text}) {
    const size_t equals = word.starts_with("--") ? word.find('=') : std::string_view::npos;
    if (!word.empty()) words.push_back(Expanded(std::string(word.substr(0, equals)), container));
    if (equals != std::string_view::npos)
      words.push_back(Expanded(std::string(word.substr(equals + 1)), container));
  }
}

// The words of the command and its arguments.
std::vector<std::string> WordsOf(const Json& container) {
  std::vector<std::string> words;
  bool is_script = false;
  for (const char* list : {"/command", "/args"}) {
    for (const Json& each : At(container, list)) {
      const std::string text = TextAt(each, "");
      AddWords(text, is_script, container, words);
      is_script = text.starts_with('-') && !text.starts_with("--") && text.ends_with('c') &&
                  words.size() > 1 && words[words.size() - 2].ends_with("sh");
    }
  }
  return words;
}

// The words between `flag` and the next one. vLLM takes underscores for hyphens.
std::vector<std::string> ValuesOf(const std::vector<std::string>& words, std::string_view flag) {
  auto word = std::ranges::find_if(words, [&](std::string spelt) {
    std::ranges::replace(spelt, '_', '-');
    return spelt == flag;
  });
  if (word == words.end()) return {};
  ++word;
  return {word,
          std::find_if(word, words.end(), [](const std::string& next) { return next.starts_with('-'); })};
}

std::string ModelIn(const std::vector<std::string>& words, const Json& container) {
  for (const char* flag : {"--served-model-name", "--alias", "--model", "--model-path", "serve"}) {
    if (const std::vector<std::string> values = ValuesOf(words, flag); !values.empty()) return values.front();
  }
  // The entry point of vLLM's image is `vllm serve`.
  return container.contains("command") || words.empty() || words.front().starts_with('-') ? ""
                                                                                          : words.front();
}

}  // namespace

std::optional<EngineFlags> ReadEngineFlags(const Json& container) {
  const std::vector<std::string> words = WordsOf(container);
  const std::string clues = Lowercase(TextAt(container, "/image") + ' ' + Join(words, " "));
  const auto* const server = std::ranges::find_if(
      kServers, [&](const Server& each) { return clues.find(each.sign) != std::string::npos; });
  if (server == kServers.end()) return std::nullopt;

  const std::vector<std::string> port = ValuesOf(words, "--port");
  const double number = port.empty() ? server->port : ToNumber(port.front()).value_or(0);
  EngineFlags flags{.model = ModelIn(words, container),
                    .port = number >= 1 && number <= 65'535 ? static_cast<int>(number) : 0};
  // Each adapter is NAME=PATH, or an object of JSON.
  for (const char* flag : {"--lora-modules", "--lora-paths"}) {
    for (const std::string& adapter : ValuesOf(words, flag)) {
      const Result<Json> object = ParseJson(adapter, 100);
      const std::string name = object.ok() ? TextAt(*object, "/name") : adapter.substr(0, adapter.find('='));
      if (!name.empty() && name != adapter) flags.adapters.push_back(name);
    }
  }
  return flags;
}

}  // namespace spillway::convert
