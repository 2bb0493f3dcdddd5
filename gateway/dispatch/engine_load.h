#pragma once

#include <vector>

#include "gateway/dispatch/work.h"
#include "lib/api/engine.h"

namespace spillway {

// What the dispatcher believes that one replica's engine is doing. A server shows only first tokens and the
// ends of answers, and of an answer that is not streamed only its end. Between those, this runs the Engine's
// iterations on paper.
class EngineLoad {
 public:
  // A request that might be added, as this replica would take it.
  struct Candidate {
    double prefill = 0;  // The tokens of its prompt that are not cached.
    double cached = 0;
    double room = 0;     // What it would add to the cache, before its output.
    double reserve = 0;  // The output for which to keep room.
    int choices = 1;
  };

  // What would follow from adding it.
  struct Outlook {
    TimePoint first_token;
    Seconds own_prefill{};  // The part of the wait that is its own doing.
    Seconds pace{};         // An iteration with no prefill, once it is among those that decode.
    double cache = 0;       // The tokens that all would then need.
    double iterations = 0;  // Until its first token.
    IterationParts time;    // Of those iterations.
  };

  // What was forecast of a stretch of a request's life, and how long it took.
  struct Stretch {
    IterationParts forecast;
    Seconds took{};
    bool had_pace_to_keep = false;  // Whether it ran from a first token to the end, and was not bulk.
  };

  // Runs the iterations that have begun by `now`. Call before any other method.
  void Advance(const Engine& engine, TimePoint now);

  [[nodiscard]] Candidate Size(const Work& work, double expected_output) const;
  [[nodiscard]] Outlook With(const Engine& engine, const Candidate& candidate, Seconds objective,
                             TimePoint now) const;
  // Whether every answer would still average `per_token` after the prefill of `outlook`. One that has fewer
  // than `shortest` tokens need only have caught up by then.
  [[nodiscard]] bool KeepsPace(const Outlook& outlook, Seconds per_token, double shortest) const;

  // `number` must be above all earlier ones. A request that is not `timed` has no pace to keep.
  void Add(uint64_t number, std::shared_ptr<const Work> work, const Candidate& candidate,
           const Outlook& outlook, bool timed, TimePoint now);
  // Notes a request's first token, and returns the stretch until then.
  std::optional<Stretch> NoteFirstToken(uint64_t number, TimePoint now);
  // Removes a request that wrote `output` tokens for each choice. Returns its last stretch: since its first
  // token if that was seen, and else since it was sent.
  Stretch Remove(uint64_t number, int output, TimePoint now);

  [[nodiscard]] bool is_prefilling() const { return next_prefill_ < streams_.size(); }
  // Whether it runs requests for adapters, and none for `adapter`.
  [[nodiscard]] bool RunsOnlyOthers(const std::string& adapter) const;

 private:
  // One request in flight.
  struct Stream {
    uint64_t number = 0;
    std::shared_ptr<const Work> work;
    double unread = 0;  // The tokens of its prompt that are still to be prefilled.
    double reserve = 0;
    bool timed = true;
    bool is_seen = false;  // Whether its first token has really come.
    TimePoint sent;
    IterationParts until_first;  // The forecast when it was sent.
    // Set once it decodes: when its first token came, and `iterations_` and `spent_` at that time.
    TimePoint first_token;
    double iterations = 0;
    IterationParts spent;
  };

  [[nodiscard]] size_t PositionOf(uint64_t number) const;
  [[nodiscard]] double Context() const { return prompts_ + Written(); }
  [[nodiscard]] double Written() const { return (decoding_ * iterations_) - joined_; }
  [[nodiscard]] Seconds Overdue(Seconds objective, TimePoint now) const;
  void Read(Stream& stream, double tokens, IterationLoad& load);
  void BeginDecoding(TimePoint first_token);
  void Join(Stream& stream, TimePoint first_token);
  void CatchUpTo(size_t position, TimePoint now);

  // In the order that they were sent, which is that of their prefill. Those before `next_prefill_` decode.
  // None before `next_awaited_` has a first token still to be seen.
  std::vector<Stream> streams_;
  size_t next_prefill_ = 0;
  size_t next_awaited_ = 0;
  PrefixCache prefixes_;

  TimePoint next_iteration_;
  double iterations_ = 0;
  IterationParts spent_;  // The time of all iterations so far.

  // Sums over the requests in prefill.
  double unread_ = 0;
  double unread_attention_ = 0;
  // Sums over the choices that decode: their number, their prompts, and the iterations at which they joined.
  double decoding_ = 0;
  double prompts_ = 0;
  double joined_ = 0;
  // Sums over all requests.
  double choices_ = 0;
  double all_prompts_ = 0;
  double unshared_ = 0;
  double reserved_ = 0;
};

}  // namespace spillway
