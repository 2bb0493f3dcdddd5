#pragma once

#include <unordered_map>

#include "gateway/exchange.h"
#include "lib/api/plan.h"

namespace spillway::gateway {

// Finds out whether one back end gives merged requests the answers that it gives them alone.
//
// If no profiler has shown that, requests go alone at first. Once there are enough for a full batch, they are
// sent again together, for no client, and the answers are compared. Whatever the profile says, an answer that
// has anything beside its rows is split only if lone requests all get that same thing.
class MergeCheck {
 public:
  // The most rows that may be merged for `backend` as things stand.
  [[nodiscard]] int AllowedRows(const Backend& backend) const;
  // Whether merging is off for `backend` though the plan counts on it, and no check is likely to turn it on.
  [[nodiscard]] bool IsStuck(const Backend& backend) const;
  // Whether requests like `query` must go alone, because their answers differ in what they have
  // beside their rows.
  [[nodiscard]] bool Bars(const protocols::Query& query) const;
  // Whether the members of a merged call may be given `parts`.
  bool Trusts(const protocols::Query& first, const protocols::Parts& parts);

  // Notes the answer to a request that went alone, though it could have shared a call of up to
  // `max_rows`. Returns the requests to send together as a check, if there are enough. Call Judge once
  // that call has ended.
  Exchanges NoteLone(const std::shared_ptr<Exchange>& exchange, const Backend& backend, int max_rows);
  // Compares each checked request's `reply`, which holds its part of the merged answer if the call was
  // `answered`, with its lone answer. Returns what went wrong, for the log, or an empty string.
  std::string Judge(bool answered);

  // Lets go of its samples, and takes no more. Call when its destination is dropped, since samples refer to
  // that.
  void Close();

 private:
  // A request that went alone, and the answer that it got.
  struct Sample {
    std::shared_ptr<Exchange> exchange;
    net::Response alone;
  };
  // The samples for one check.
  struct Batch {
    std::vector<Sample> samples;
    int rows = 0;
    int proves = 0;  // The batch size that is allowed if this check passes.
  };
  // What lone answers to one kind of request have beside their rows.
  struct Extras {
    size_t hash = 0;
    int times = 0;
    bool differs = false;
  };

  void LearnExtras(const Exchange& exchange);

  int proven_rows_ = 1;  // The largest batch that a check has shown to be safe.
  // Set while the proof rests on requests that all had this answer, which cannot show rows being mixed up.
  std::optional<Json> only_answer_;
  int failures_ = 0;
  int lone_answers_ = 0;                         // Since a check last passed.
  std::unordered_map<size_t, Batch> gathering_;  // By merge key.
  size_t gathered_bytes_ = 0;
  Batch checking_;                             // The batch whose check is in flight.
  std::unordered_map<size_t, Extras> extras_;  // By kind of request, for those whose answers have any.
};

}  // namespace spillway::gateway
