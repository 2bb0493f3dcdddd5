#include "cli/completion.h"

#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

// Each script asks the program for the completions, so the scripts need no change when a flag does.
constexpr std::string_view kBash = R"sh(_spillway() {
  local line=${COMP_LINE:0:COMP_POINT} words answer
  read -ra words <<< "$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  mapfile -t answer < <("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
  [[ ${answer[*]: -1} == :0 ]] && compopt -o default 2>/dev/null
  COMPREPLY=()
  for line in "${answer[@]}"; do
    [[ $line == :* ]] || COMPREPLY+=("${line%%$'\t'*}")
  done
}
complete -F _spillway spillway
)sh";

constexpr std::string_view kZsh = R"sh(#compdef spillway
_spillway() {
  local -a answer choices
  answer=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  choices=("${(@)answer[1,-2]/$'\t'/:}")
  compset -P '--*='
  _describe spillway choices || { [[ $answer[-1] == :0 ]] && _files }
}
if [[ $funcstack[1] == _spillway ]]; then _spillway; else compdef _spillway spillway; fi
)sh";

constexpr std::string_view kFish = R"sh(function __spillway_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l answer ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    if test "$answer[-1]" = :0
        set -a answer (__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
    end
    for line in (string match -rv -- '^:' $answer)
        printf '%s%s\n' "$flag" $line
    end
end
complete -c spillway -f -a '(__spillway_complete)'
)sh";

// The subcommand and the flag that the words typed so far have selected.
struct Place {
  const CLI::App* command = nullptr;
  const CLI::Option* flag = nullptr;  // The flag that still waits for values, if any.
  int values_due = 0;

  void Pass(const std::string& word) {
    if (values_due > 0) {
      --values_due;
    } else if (word.starts_with('-')) {
      flag = command->get_option_no_throw(word);
      values_due = flag == nullptr ? 0 : flag->get_items_expected_min();
    } else if (const CLI::App* subcommand = command->get_subcommand_no_throw(word)) {
      command = subcommand;
    }
  }
};

class Answer {
 public:
  explicit Answer(std::string start) : start_(std::move(start)) {}

  void NodeOffer(std::string_view word, std::string_view description = "") {
    if (!word.starts_with(start_)) return;
    text_ += std::format("{}{}{}\n", word, description.empty() ? "" : "\t", description);
  }

  void OfferValues(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    files_ = files_ || type.find("FILE") != std::string::npos || type.find("FOLDER") != std::string::npos;
    if (type.find('|') == std::string::npos) return;
    for (const std::string_view word : SplitAt(type, '|')) {
      const bool is_placeholder = word.ends_with("NAME") || word == "DURATION";
      if (!is_placeholder) NodeOffer(word);
    }
  }

  void OfferIn(const CLI::App& command) {
    for (const CLI::App* subcommand : command.get_subcommands({}))
      NodeOffer(subcommand->get_name(), subcommand->get_description());
    for (const CLI::Option* option : command.get_options()) {
      if (option->get_positional() && !start_.starts_with('-')) OfferValues(*option);
    }
    if (!text_.empty() || files_) return;
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) NodeOffer("--" + name, option->get_description());
    }
  }

  [[nodiscard]] std::string Text() const { return text_ + (files_ ? ":0\n" : ":4\n"); }

 private:
  std::string start_;
  std::string text_;
  bool files_ = false;
};

}  // namespace

std::string Complete(const CLI::App& program, std::span<const std::string> words) {
  Place place{.command = &program};
  for (size_t i = 0; i + 1 < words.size(); ++i) place.Pass(words[i]);
  std::string last = words.empty() ? "" : words.back();
  if (const size_t equals = last.find('='); last.starts_with("--") && equals != std::string::npos) {
    place.Pass(last.substr(0, equals));
    if (place.values_due == 0) return Answer("").Text();
    last.erase(0, equals + 1);
  }
  Answer answer(last);
  if (place.values_due > 0) {
    answer.OfferValues(*place.flag);
  } else {
    answer.OfferIn(*place.command);
  }
  return answer.Text();
}

Run DefineCompletion(CLI::App& command) {
  const auto script = std::make_shared<std::string_view>();
  command.description("Print a script with which a shell completes these commands and flags");
  command.footer(R"(Examples:
  source <(spillway completion bash)   # in ~/.bashrc
  source <(spillway completion zsh)    # in ~/.zshrc, after compinit
  spillway completion fish > ~/.config/fish/completions/spillway.fish

For `kubectl spillway`, put a link to this program named kubectl_complete-spillway on your PATH.)");
  AddChoice(command, "shell", *script, {{"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}}, "")->required();
  return [script]() -> Result<> {
    std::cout << *script;
    return {};
  };
}

}  // namespace spillway
