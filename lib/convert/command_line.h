#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/json.h"

namespace spillway::convert {

// One command that a container runs, with its variables filled in as far as the manifest gives them.
class CommandLine {
 public:
  // The container's command, or each command of its script if it runs a shell. Never empty.
  static std::vector<CommandLine> AllOf(const Json& container);

  // The name of the program or of the Python module, without its folder, and the word after it. Empty if the
  // image decides.
  [[nodiscard]] std::string Start() const;
  // The words after each use of `flag`, up to the next flag. Underscores in a flag count as hyphens.
  [[nodiscard]] std::vector<std::vector<std::string>> Uses(std::string_view flag) const;
  // The value of the first of `names` that is set. Each is a flag, of which the last use counts, a word such
  // as "serve" that a value follows, or a variable such as "$PORT". Empty if only the running pod can tell.
  [[nodiscard]] std::optional<std::string> Setting(const std::vector<std::string_view>& names) const;
  // Whether something that the manifest does not give may change that Setting.
  [[nodiscard]] bool MayChange(const std::vector<std::string_view>& names) const;
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }

 private:
  using Variables = std::map<std::string, std::string, std::less<>>;

  CommandLine(const std::vector<std::string>& words, Variables variables);

  std::vector<std::string> words_;  // "--a=b" is two.
  Variables variables_;
  bool has_guessed_words_ = false;     // Its script has filled in a variable that may be anything.
  bool has_unread_variables_ = false;  // The container has an `envFrom`.
};

// Whether `word` has no variable left in it.
bool IsKnown(std::string_view word);

}  // namespace spillway::convert
