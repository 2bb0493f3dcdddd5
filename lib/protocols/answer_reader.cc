#include "lib/protocols/answer_reader.h"

#include <algorithm>

namespace spillway::protocols {
namespace {

// An event that is longer passes unread. The last of a response holds the whole answer.
constexpr size_t kLongestEvent = size_t{8} << 20;

bool HasContent(std::string_view json) { return json.size() > 2 && json != "null"; }

// The data of an event, which servers write on one line.
std::string_view DataOf(std::string_view event) {
  constexpr std::string_view kData = "data:";
  while (!event.empty()) {
    const std::string_view line = event.substr(0, event.find('\n'));
    if (line.starts_with(kData)) return Trim(line.substr(kData.size()));
    event.remove_prefix(std::min(line.size() + 1, event.size()));
  }
  return "";
}

std::optional<int> CountOf(std::string_view json) {
  const std::optional<int> count = ReadNumber<int>(json);
  return count && *count >= 0 && *count <= kMostTokens ? count : std::nullopt;
}

}  // namespace

void AnswerReader::Read(std::string_view piece, std::string& out) {
  pending_ += piece;
  const std::string_view text = pending_;
  size_t start = 0;
  for (size_t end = text.find('\n', scanned_); end != std::string_view::npos;
       end = text.find('\n', end + 1)) {
    const std::string_view event = text.substr(start, end + 1 - start);
    if (!event.ends_with("\n\n") && !event.ends_with("\n\r\n")) continue;
    ReadEvent(event, out);
    start = end + 1;
  }
  if (text.size() - start > kLongestEvent) out += text.substr(std::exchange(start, text.size()));
  pending_.erase(0, start);
  scanned_ = pending_.size();
}

void AnswerReader::Finish(std::string& out) {
  if (!pending_.empty()) Read("\n\n", out);
}

void AnswerReader::ReadWhole(std::string& json) {
  ReadUsage(FieldOf(json, "usage"));
  answer_.is_finished = true;
  if (!edits_.mark.empty()) json = WithMarks(json);
}

void AnswerReader::ReadEvent(std::string_view event, std::string& out) {
  const std::string_view data = DataOf(event);
  if (data == "[DONE]" && !answer_.error) answer_.is_finished = true;
  bool has_choices = false;
  std::string_view type;
  std::string_view usage;
  std::string_view response;
  JsonValue(data).EachField([&](std::string_view key, JsonValue& value) {
    if (key == "choices") has_choices = ReadChoices(value);
    if (key == "type") type = value.Text();
    if (key == "usage") usage = value.Text();
    if (key == "response") response = value.Text();
    if (key == "message") usage = FieldOf(value.Text(), "usage");
    if (key == "error") NoteError(value.Text());
  });
  ReadType(type, data);
  ReadUsage(response.empty() ? usage : FieldOf(response, "usage"));

  // Clients that did not ask for usage expect a choice in every chunk.
  if (edits_.hides_usage && usage.starts_with('{') && !has_choices && !answer_.error) return;
  if (response.empty() || edits_.mark.empty()) {
    out += event;
  } else {
    out += Splice(event, response, WithMarks(response));
  }
}

// Returns whether there are any.
bool AnswerReader::ReadChoices(JsonValue& choices) {
  bool has_any = false;
  const auto read_delta = [&](std::string_view key, JsonValue& value) {
    const bool holds_tokens = key == "content" || key == "tool_calls" || key == "function_call" ||
                              key == "refusal" || key.starts_with("reasoning");
    if (holds_tokens && HasContent(value.Text())) ++answer_.pieces;
  };
  choices.EachItem([&](JsonValue& choice) {
    has_any = true;
    choice.EachField([&](std::string_view key, JsonValue& value) {
      if (key == "delta") value.EachField(read_delta);
      if (key == "text" && HasContent(value.Text())) ++answer_.pieces;
      if (key != "finish_reason") return;
      const std::string_view reason = value.Text();
      if (reason == R"("error")" || reason == R"("abort")") {
        NoteError(R"("the model server gave the answer up")");
      } else if (HasContent(reason)) {
        answer_.is_finished = true;
      }
    });
  });
  return has_any;
}

// The responses API names each event, and so does Anthropic's, which vLLM also serves.
void AnswerReader::ReadType(std::string_view type, std::string_view data) {
  if (type.ends_with(R"(.delta")") || type == R"("content_block_delta")") ++answer_.pieces;
  if (type == R"("response.completed")" || type == R"("response.incomplete")" || type == R"("message_stop")")
    answer_.is_finished = true;
  if (type == R"("error")") NoteError(data);
  if (type == R"("response.failed")") {
    const std::string_view error = FieldOf(FieldOf(data, "response"), "error");
    NoteError(HasContent(error) ? error : R"("the response failed")");
  }
}

void AnswerReader::ReadUsage(std::string_view usage) {
  TokenCounts counts = answer_.usage.value_or(TokenCounts());
  JsonValue(usage).EachField([&](std::string_view key, JsonValue& value) {
    if (key == "prompt_tokens" || key == "input_tokens")
      counts.input = CountOf(value.Text()).value_or(counts.input);
    if (key == "completion_tokens" || key == "output_tokens")
      counts.output = CountOf(value.Text()).value_or(counts.output);
    if (key != "prompt_tokens_details" && key != "input_tokens_details") return;
    if (const std::optional<int> cached = CountOf(FieldOf(value.Text(), "cached_tokens"))) {
      counts.cached = *cached;
      answer_.knows_cached = true;
    }
  });
  counts.cached = std::min(counts.cached, counts.input);
  if (counts.input > 0) answer_.usage = counts;
}

// `error` is an object, or a bare message.
void AnswerReader::NoteError(std::string_view error) {
  if (answer_.error || !HasContent(error)) return;
  int status = 500;
  for (const char* key : {"code", "http_status_code"}) {
    const int code = ReadNumber<int>(FieldOf(error, key)).value_or(0);
    if (code >= 400 && code < 600) status = code;
  }
  const std::string object =
      error.starts_with('{') ? std::string(error) : std::format(R"({{"message":{}}})", error);
  answer_.error = {.message = std::format(R"({{"error":{}}})", object), .code = status};
}

std::string AnswerReader::WithMarks(std::string_view response) const {
  std::string json(response);
  for (const char* key : {"id", "previous_response_id"}) {
    if (const std::optional<std::string> id = Unquote(FieldOf(json, key)))
      json = ReplaceField(json, key, Marked(*id, edits_.mark)).value();
  }
  return json;
}

}  // namespace spillway::protocols
