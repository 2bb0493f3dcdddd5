#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <map>
#include <string>

#include "lib/api/units.h"
#include "lib/text/encodings.h"
#include "lib/text/text_file.h"

// Helpers for the kinds of flag that several commands have. Each flag sets `value`, which must outlive the
// parsing of the command line.

namespace spillway {

// Adds a flag whose text `parse` turns into a Result. An error from `parse` becomes the usage error.
template <typename T, typename Parse>
CLI::Option* AddParsed(CLI::App& command, const std::string& name, T& value, Parse parse,
                       const std::string& help) {
  const auto set = [&value, name, parse = std::move(parse)](const std::string& text) {
    auto parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, parsed.error().message);
    value = *std::move(parsed);
  };
  return command.add_option_function<std::string>(name, set, help);
}

inline CLI::Option* AddText(CLI::App& command, const std::string& name, std::string& value,
                            const std::string& type, const std::string& help) {
  return command.add_option(name, value, help)->type_name(type);
}

// A flag that may be repeated, but takes one value each time, so that it swallows no file or subcommand.
template <typename T>
CLI::Option* AddList(CLI::App& command, const std::string& name, std::vector<T>& values,
                     const std::string& type, const std::string& help) {
  CLI::Option* option = command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  return std::is_arithmetic_v<T> ? option->delimiter(',') : option;
}

// Checks a number without spelling out its range in the help. CLI::Range would let NaN through.
inline CLI::Validator Between(double least, double most) {
  const auto check = [=](const std::string& text) {
    const std::optional<double> number = ToNumber(text);
    if (number && *number >= least && *number <= most) return std::string();
    return std::format("{} is not a number from {:.10g} to {:.10g}", Quoted(text), least, most);
  };
  return {check, ""};
}

// Adds a flag that takes a duration. `T` is Seconds or std::optional<Seconds>.
template <typename T>
CLI::Option* AddDuration(CLI::App& command, const std::string& name, T& value, const std::string& help) {
  const auto parse = [](std::string_view text) -> Result<Seconds> {
    Result<Seconds> duration = ParseDuration(text);
    if (duration.ok() && *duration > 10'000h) return Fail("{} is longer than 10000h", Quoted(text));
    return duration;
  };
  return AddParsed(command, name, value, parse, help)->type_name("DURATION");
}

// Adds a flag that takes a moment in the form of RFC 3339.
inline CLI::Option* AddTime(CLI::App& command, const std::string& name, std::optional<TimePoint>& value,
                            const std::string& help) {
  const auto parse = [](const std::string& text) -> Result<TimePoint> {
    const std::optional<TimePoint> time = ParseTime(text);
    if (time && *time >= std::chrono::sys_days(std::chrono::year(1971) / 1 / 1)) return *time;
    return Fail("{} is not a time after 1970 with its zone, such as 2027-03-01T09:00:00Z", Quoted(text));
  };
  return AddParsed(command, name, value, parse, help)->type_name("TIME");
}

// Adds a flag that takes one of the keys of `choices`, in upper or lower case. The help and the shell's
// completion list the keys.
template <typename T>
CLI::Option* AddChoice(CLI::App& command, const std::string& name, T& value, std::map<std::string, T> choices,
                       const std::string& help) {
  std::string words;
  for (const auto& [word, meaning] : choices) words += (words.empty() ? "" : "|") + word;
  const auto parse = [choices = std::move(choices), words](const std::string& given) -> Result<T> {
    for (const auto& [word, meaning] : choices) {
      if (Lowercase(word) == Lowercase(given)) return meaning;
    }
    return Fail("{} is not one of {}", Quoted(given), words);
  };
  return AddParsed(command, name, value, parse, help)->type_name(words);
}

// Adds a flag that takes one of `words`, and stores that word in `value`.
CLI::Option* AddWord(CLI::App& command, const std::string& name, std::string& value, const auto& words,
                     const std::string& help) {
  std::map<std::string, std::string> choices;
  for (const std::string_view word : words) choices.emplace(word, word);
  return AddChoice(command, name, value, std::move(choices), help);
}

inline CLI::Option* AddProtocol(CLI::App& command, std::string& protocol, const std::string& help) {
  return AddWord(command, "--protocol", protocol, std::array{"OpenInference", "KServeV1", "OpenAI", "Http"},
                 help);
}

inline CLI::Option* AddDecimalMark(CLI::App& command, char& mark) {
  return AddChoice(command, "--decimal-mark", mark, {{"point", '.'}, {"comma", ','}}, "How to read 1.234");
}

// Lists `options` under a heading of their own in the help.
inline void InGroup(const std::string& heading, std::initializer_list<CLI::Option*> options) {
  for (CLI::Option* option : options) option->group(heading);
}

// `-o table` for people, or `-o json` for programs.
inline CLI::Option* AddFormat(CLI::App& command, bool& json) {
  return AddChoice(command, "-o,--format", json, {{"table", false}, {"json", true}},
                   "How to print the result");
}

}  // namespace spillway
