#include "lib/convert/command_line.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <set>
#include <span>

#include "lib/api/resources.h"

namespace spillway::convert {
namespace {

using Words = std::vector<std::string>;

// Stands for a value that only the running pod has.
constexpr std::string_view kUnknown = "$?";
// No name or port is longer, and variables that are made of each other could otherwise grow without bound.
constexpr size_t kLongestValue = 1024;
// A server's script has a few dozen. Each command keeps a copy of the variables.
constexpr size_t kMostCommands = 200;
constexpr auto kShells = std::to_array<std::string_view>({"sh", "bash", "ash", "dash", "zsh"});
// Words that start the program which follows them.
constexpr auto kLaunchers = std::to_array<std::string_view>(
    {"exec", "env", "nohup", "tini", "dumb-init", "opentelemetry-instrument", "uv", "run"});
// The words that open and close a part of a script which may not run.
constexpr auto kOpeners = std::to_array<std::string_view>({"if", "case", "for", "while", "until"});
constexpr auto kClosers = std::to_array<std::string_view>({"fi", "esac", "done"});
constexpr auto kOtherBranches = std::to_array<std::string_view>({"else", "elif"});
constexpr auto kLeadIns = std::to_array<std::string_view>({"export", "then", "else", "do"});
constexpr auto kTests = std::to_array<std::string_view>({"[", "[[", "test"});

std::string_view FileOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

size_t NameLength(std::string_view text) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::find_if_not(text, is_in_name) - text.begin();
}

bool IsAssignment(std::string_view word) {
  return NameLength(word) > 0 && word.substr(NameLength(word)).starts_with('=');
}

// Replaces each $(NAME) that has a value, as Kubernetes does.
std::string Expanded(std::string_view text, const Labels& variables) {
  std::string result;
  for (size_t open = text.find("$("); open != std::string_view::npos; open = text.find("$(")) {
    result += text.substr(0, open);
    text.remove_prefix(open + 2);
    const size_t length = NameLength(text);
    const auto variable = variables.find(text.substr(0, length));
    const bool is_set = variable != variables.end() && text.substr(length).starts_with(')');
    result += is_set ? variable->second : "$(";
    if (is_set) text.remove_prefix(length + 1);
  }
  return result.append(text);
}

void Assign(Labels& variables, const std::string& name, const std::string& value) {
  variables[name] = value.size() > kLongestValue ? kUnknown : value;
}

Labels VariablesOf(const Json& container) {
  Labels variables;
  for (const Json& each : At(container, "/env")) {
    Assign(variables, TextAt(each, "/name"),
           each.contains("valueFrom") ? std::string(kUnknown) : Expanded(TextAt(each, "/value"), variables));
  }
  return variables;
}

// Reads a shell's script as far as one that starts a server needs: quotes, comments, variables and the marks
// between commands.
class Script {
 public:
  // `variables` must outlive this, and gets the script's assignments.
  Script(std::string_view text, Labels& variables) : rest_(text), variables_(variables) {}

  [[nodiscard]] bool IsDone() const { return rest_.empty(); }
  // Whether the last command has a value that is unknown, or a default for a variable that is not set.
  [[nodiscard]] bool has_unknown() const { return has_unknown_; }
  [[nodiscard]] bool has_default() const { return has_default_; }

  Words TakeCommand() {
    if (!words_.empty()) follows_test_ = StartsWithAny(kTests);  // As in `[ -z "$A" ] && A=b`.
    has_unknown_ = has_default_ = false;
    words_.clear();
    char quote = 0;
    while (!rest_.empty()) {
      const char c = Take(1).front();
      if (quote != 0 ? c == quote : c == '"' || c == '\'') {
        quote = quote == 0 ? c : '\0';
      } else if (quote != '\'' && c == '\\') {
        if (const std::string_view next = Take(1); next != "\n") word_ += next;
      } else if (quote != '\'' && c == '$') {
        AddVariable(quote != 0);
      } else if (quote != '\'' && c == '`') {
        Take(rest_.find('`'));
        Take(1);
        AddValue(kUnknown, true);
      } else if (quote != 0) {
        word_ += c;
      } else if (!AddUnquoted(c)) {
        break;
      }
    }
    EndWord();
    FollowBranches();
    FollowAssignments();
    return words_;
  }

 private:
  void FollowAssignments() {
    while (StartsWithAny(kLeadIns)) words_.erase(words_.begin());
    for (const std::string& word : words_ | std::views::take_while(IsAssignment)) {
      const std::string name = word.substr(0, word.find('='));
      Assign(variables_, name, follows_test_ ? std::string(kUnknown) : word.substr(name.size() + 1));
      if (depth_ > 0) set_in_branch_.insert(name);
    }
  }

  // What a branch has set holds only within it.
  void FollowBranches() {
    depth_ += (StartsWithAny(kOpeners) ? 1 : 0) - (StartsWithAny(kClosers) ? 1 : 0);
    if (!StartsWithAny(kClosers) && !StartsWithAny(kOtherBranches)) return;
    for (const std::string& name : set_in_branch_) variables_[name] = kUnknown;
    if (depth_ <= 0) set_in_branch_.clear();
  }

  [[nodiscard]] bool StartsWithAny(std::span<const std::string_view> starts) const {
    return !words_.empty() && std::ranges::count(starts, words_.front()) > 0;
  }

  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void EndWord() {
    if (!word_.empty()) words_.push_back(std::exchange(word_, ""));
  }

  // Returns whether the command goes on.
  bool AddUnquoted(char c) {
    if (c == '#' && word_.empty()) {
      Take(rest_.find('\n'));
    } else if (c == ' ' || c == '\t' || c == '\r') {
      EndWord();
    } else if (std::string_view("\n;&|<>").find(c) != std::string_view::npos) {
      if (c == '>' && word_ == "2") word_.clear();
      return false;
    } else {
      word_ += c;
    }
    return true;
  }

  // Reads what follows a dollar sign: NAME, {NAME}, {NAME:-DEFAULT} or (COMMAND).
  void AddVariable(bool is_quoted) {
    std::string_view inside;
    if (rest_.starts_with('{') || rest_.starts_with('(')) {
      const bool is_command = Take(1) == "(";
      inside = Take(rest_.find(is_command ? ')' : '}'));
      Take(1);
      if (is_command) inside = "";
    } else {
      inside = Take(NameLength(rest_));
    }
    const size_t length = NameLength(inside);
    const bool offers_default = inside.substr(length).starts_with(":-");
    const auto set = variables_.find(offers_default ? inside.substr(0, length) : inside);
    if (offers_default && (set == variables_.end() || set->second.empty())) {
      has_default_ = true;
      AddValue(inside.substr(length + 2), is_quoted);
    } else if (inside.empty() && rest_.starts_with('@')) {
      word_ += kUnknown;  // The start of "$@", which AllOf fills in.
    } else {
      AddValue(set == variables_.end() ? kUnknown : set->second, is_quoted);
    }
  }

  void AddValue(std::string_view value, bool is_quoted) {
    has_unknown_ = has_unknown_ || !IsKnown(value);
    const bool is_one_word = is_quoted || IsAssignment(word_);
    for (const char c : value) {
      if (is_one_word || std::isspace(static_cast<unsigned char>(c)) == 0) {
        word_ += c;
      } else {
        EndWord();
      }
    }
  }

  std::string_view rest_;
  Labels& variables_;
  std::set<std::string> set_in_branch_;
  Words words_;
  std::string word_;
  int depth_ = 0;  // Of conditions and loops.
  bool follows_test_ = false;
  bool has_unknown_ = false;
  bool has_default_ = false;
};

// The word after a shell's -c, or null if `words` run no script.
const std::string* ScriptIn(const Words& words) {
  const auto shell = std::ranges::find_if(
      words, [](const std::string& word) { return std::ranges::count(kShells, FileOf(word)) > 0; });
  const auto flag = std::find_if(shell, words.end(), [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.find('c') != std::string::npos;
  });
  const auto script =
      std::find_if(flag, words.end(), [](const std::string& word) { return !word.starts_with('-'); });
  return script == words.end() ? nullptr : &*script;
}

}  // namespace

CommandLine::CommandLine(const Words& words, Variables variables) : variables_(std::move(variables)) {
  for (const std::string& word : words) {
    const size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    std::string& first = words_.emplace_back(word.substr(0, equals));
    if (first.starts_with("--")) std::ranges::replace(first, '_', '-');
    if (equals != std::string::npos) words_.push_back(word.substr(equals + 1));
  }
}

std::vector<CommandLine> CommandLine::AllOf(const Json& container) {
  Labels variables = VariablesOf(container);
  Words words;
  for (const char* list : {"/command", "/args"}) {
    for (const Json& each : At(container, list)) words.push_back(Expanded(TextAt(each, ""), variables));
  }
  const bool has_unread_variables = !At(container, "/envFrom").empty();
  std::vector<CommandLine> commands;
  const auto add = [&](const Words& command, bool has_guessed_words) {
    commands.push_back({command, variables});
    commands.back().has_guessed_words_ = has_guessed_words;
    commands.back().has_unread_variables_ = has_unread_variables;
  };
  const std::string* text = ScriptIn(words);
  if (text == nullptr) {
    add(words, false);
    return commands;
  }

  // The words after the script are its own name and then its arguments, which it may hand on as "$@".
  const Words arguments(words.begin() + std::min(text - words.data() + 2, std::ssize(words)), words.end());
  for (Script script(*text, variables); !script.IsDone() && commands.size() < kMostCommands;) {
    Words command = script.TakeCommand();
    if (std::erase(command, std::string(kUnknown) + '@') > 0)
      command.insert(command.end(), arguments.begin(), arguments.end());
    if (!command.empty())
      add(command, script.has_unknown() || (script.has_default() && has_unread_variables));
  }
  if (commands.empty()) add({}, false);
  return commands;
}

std::string CommandLine::Start() const {
  for (size_t i = 0; i < words_.size(); ++i) {
    const std::string& word = words_[i];
    if (word.starts_with("--") && word != "--") break;
    const std::string_view file = FileOf(word);
    const bool launches = file.starts_with("python") || std::ranges::count(kLaunchers, file) > 0;
    if (!launches && !word.starts_with('-') && !IsAssignment(word))
      return std::format("{} {}", file, i + 1 < words_.size() ? words_[i + 1] : "");
  }
  return "";
}

std::vector<Words> CommandLine::Uses(std::string_view flag) const {
  std::vector<Words> uses;
  bool is_value = false;
  for (const std::string& word : words_) {
    if (word == flag) {
      uses.emplace_back();
    } else if (is_value && !word.starts_with('-')) {
      uses.back().push_back(word);
    }
    is_value = word == flag || (is_value && !word.starts_with('-'));
  }
  std::erase(uses, Words());
  return uses;
}

std::optional<std::string> CommandLine::Setting(const std::vector<std::string_view>& names) const {
  const auto if_known = [](const std::string& value) { return IsKnown(value) ? value : ""; };
  for (const std::string_view name : names) {
    if (name.starts_with('$')) {
      if (const auto set = variables_.find(name.substr(1)); set != variables_.end())
        return if_known(set->second);
    } else if (const std::vector<Words> uses = Uses(name); !uses.empty()) {
      return if_known(uses.back().front());
    }
  }
  return std::nullopt;
}

bool CommandLine::MayChange(const std::vector<std::string_view>& names) const {
  for (const std::string_view name : names) {
    if (Setting({name})) break;
    if (name.starts_with('$') && has_unread_variables_) return true;
  }
  return has_guessed_words_;
}

bool IsKnown(std::string_view word) { return word.find('$') == std::string_view::npos; }

}  // namespace spillway::convert
