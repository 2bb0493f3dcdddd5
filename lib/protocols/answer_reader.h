#pragma once

#include <optional>

#include "lib/api/result.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/prompt.h"

namespace spillway::protocols {

// What a language model's answer has shown so far.
struct Answer {
  int pieces = 0;  // The events that held text, reasoning or a tool call. Each has at least one token.
  bool is_finished = false;
  std::optional<TokenCounts> usage;
  bool knows_cached = false;
  // A failure that the server reported after its 200. The message is a JSON body, and the code an HTTP
  // status.
  std::optional<Error> error;

  [[nodiscard]] bool has_begun() const { return pieces > 0 || is_finished; }
};

// Follows a language model's answer, streamed or whole, and edits it for the client.
class AnswerReader {
 public:
  struct Edits {
    bool hides_usage = false;  // See Prompt::hides_usage.
    std::string mark;          // For the ids of stored responses. Empty to leave them alone.
  };

  AnswerReader() = default;
  explicit AnswerReader(Edits edits) : edits_(std::move(edits)) {}

  // Reads the next piece of a stream of events, wherever that was cut. Appends those that are now whole to
  // `out`.
  void Read(std::string_view piece, std::string& out);
  // Appends what is left when a stream ends.
  void Finish(std::string& out);
  // Reads an answer that is one JSON object, and edits it in place.
  void ReadWhole(std::string& json);

  [[nodiscard]] const Answer& answer() const { return answer_; }

 private:
  void ReadEvent(std::string_view event, std::string& out);
  bool ReadChoices(JsonValue& choices);
  void ReadType(std::string_view type, std::string_view data);
  void ReadUsage(std::string_view usage);
  void NoteError(std::string_view error);
  [[nodiscard]] std::string WithMarks(std::string_view response) const;

  Edits edits_;
  Answer answer_;
  std::string pending_;  // The start of an event.
  size_t scanned_ = 0;   // No blank line ends in this much of it.
};

}  // namespace spillway::protocols
