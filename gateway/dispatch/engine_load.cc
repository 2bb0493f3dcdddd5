#include "gateway/dispatch/engine_load.h"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace spillway {
namespace {

// A server may hold one first token back, such as to parse a tool call. So one that is overdue delays the
// forecast by at most this part of the objective. Two mean that the server is behind.
constexpr double kMostHeldBack = 0.5;
// An answer that is behind by the time of this many tokens cannot be saved, and must not stop the replica.
constexpr double kBeyondSaving = 20;

double Unshared(const Work& work) { return work.input - (work.prefix ? work.prefix->tokens() : 0); }

}  // namespace

void EngineLoad::Advance(const Engine& engine, TimePoint now) {
  if (streams_.empty()) next_iteration_ = now;
  while (next_iteration_ < now) {
    IterationLoad load{.decoding = decoding_, .context = Context()};
    const double budget = engine.PrefillBeside(decoding_);
    size_t read_until = next_prefill_;
    while (read_until < streams_.size() && load.prefill < budget) {
      Stream& stream = streams_[read_until];
      Read(stream, std::min(stream.unread, budget - load.prefill), load);
      if (stream.unread > 0) break;
      ++read_until;
    }
    const IterationParts parts = engine.PartsOf(load);
    const double count = is_prefilling() ? 1 : std::ceil((now - next_iteration_).count() / parts.Sum());
    iterations_ += count;
    spent_ = spent_ + (parts * count);
    // Rounding must not keep the clock from passing `now`.
    next_iteration_ += Seconds(parts.Sum() * count) + 1us;
    while (next_prefill_ < read_until) BeginDecoding(next_iteration_);
  }
  prefixes_.Trim(engine.cache_tokens - (unshared_ + prefixes_.held() + Written()));
}

EngineLoad::Candidate EngineLoad::Size(const Work& work, double expected_output) const {
  const PrefixCache::Hit hit = work.prefix ? prefixes_.Find(*work.prefix) : PrefixCache::Hit();
  return {.prefill = std::max(1.0, std::round(work.input - hit.cached)),
          .cached = hit.cached,
          .room = work.input - hit.held,
          .reserve = work.choices * expected_output,
          .choices = work.choices};
}

EngineLoad::Outlook EngineLoad::With(const Engine& engine, const Candidate& candidate, Seconds objective,
                                     TimePoint now) const {
  const double own_attention = AttentionOf(candidate.prefill, candidate.cached);
  const double prefill = unread_ + candidate.prefill;
  // Those that wait for prefill join the decoding one by one, so half of them count.
  const double decoding = (decoding_ + choices_) / 2;
  const double iterations = std::ceil(prefill / engine.PrefillBeside(decoding));
  const IterationParts time =
      engine.PartsOf({.prefill = prefill / iterations,
                      .decoding = decoding,
                      .context = Written() + ((prompts_ + all_prompts_) / 2),
                      .attention = (unread_attention_ + own_attention) / iterations}) *
      iterations;
  const double written = std::max(Written(), reserved_) + candidate.reserve;
  const double prompt = candidate.prefill + candidate.cached;
  return {.first_token = std::max(next_iteration_, now) + Seconds(time.Sum()) + Overdue(objective, now),
          .own_prefill =
              Seconds((engine.token_ms * candidate.prefill) + (engine.attention_ms * own_attention)) / 1e3,
          .pace = engine.TimeOf({.decoding = choices_ + candidate.choices,
                                 .context = all_prompts_ + (candidate.choices * prompt) + written}),
          .cache = unshared_ + prefixes_.held() + candidate.room + written,
          .iterations = iterations,
          .time = time};
}

bool EngineLoad::KeepsPace(const Outlook& outlook, Seconds per_token, double shortest) const {
  // This is negative if the prefill's iterations are in time, but even then an answer that is behind may
  // need quicker ones.
  const Seconds lost = Seconds(outlook.time.Sum()) - (outlook.iterations * per_token);
  const auto regained_from = [&](double written) {
    return std::max(0.0, shortest - written) * (per_token - outlook.pace);
  };
  // Of those still in prefill, the first has no time in hand, and the most prefill after its own.
  if (lost > 0s && is_prefilling()) {
    const double after = 1 - (streams_[next_prefill_].unread / unread_ * (1 - (1 / outlook.iterations)));
    if (after * lost > regained_from(after * outlook.iterations)) return false;
  }
  // The youngest have the least in hand, so they are looked at first.
  for (size_t position = next_prefill_; position-- > 0;) {
    const Stream& stream = streams_[position];
    const double written = iterations_ - stream.iterations;
    const Seconds in_hand = (written * per_token) - (next_iteration_ - stream.first_token);
    if (stream.timed && in_hand > -kBeyondSaving * per_token &&
        in_hand + regained_from(written + outlook.iterations) < lost)
      return false;
  }
  return true;
}

void EngineLoad::Add(uint64_t number, std::shared_ptr<const Work> work, const Candidate& candidate,
                     const Outlook& outlook, bool timed, TimePoint now) {
  assert(streams_.empty() || streams_.back().number < number);
  if (work->prefix) prefixes_.Hold(*work->prefix);
  unread_ += candidate.prefill;
  unread_attention_ += AttentionOf(candidate.prefill, work->input - candidate.prefill);
  choices_ += work->choices;
  all_prompts_ += 1.0 * work->choices * work->input;
  unshared_ += Unshared(*work);
  reserved_ += candidate.reserve;
  // The rest of the running iteration is taken to be made up like those that follow it.
  const Seconds rest = std::max<Seconds>(next_iteration_ - now, 0s);
  streams_.push_back({.number = number,
                      .work = std::move(work),
                      .unread = candidate.prefill,
                      .reserve = candidate.reserve,
                      .timed = timed,
                      .sent = now,
                      .until_first = outlook.time * (1 + (rest.count() / outlook.time.Sum()))});
}

std::optional<EngineLoad::Stretch> EngineLoad::NoteFirstToken(uint64_t number, TimePoint now) {
  const size_t position = PositionOf(number);
  Stream& stream = streams_[position];
  // If a later request has shown its first token, this one's was only held back.
  if (position < next_awaited_) return std::nullopt;
  if (position >= next_prefill_) {
    CatchUpTo(position, now);
  } else {
    // The server is behind the paper, and so are all that follow this request.
    const Seconds delay = now - stream.first_token;
    for (size_t later = position + 1; later < next_prefill_; ++later) streams_[later].first_token += delay;
    if (position + 1 < streams_.size() && streams_[position + 1].sent < stream.first_token)
      next_iteration_ += std::min(delay, now - streams_[position + 1].sent);
    joined_ -= stream.work->choices * stream.iterations;
    Join(stream, now);
  }
  stream.is_seen = true;
  next_awaited_ = position + 1;
  return Stretch{.forecast = stream.until_first, .took = now - stream.sent};
}

EngineLoad::Stretch EngineLoad::Remove(uint64_t number, int output, TimePoint now) {
  const size_t position = PositionOf(number);
  if (output > 0 && position >= next_prefill_) CatchUpTo(position, now);
  Stream& stream = streams_[position];
  const Work& work = *stream.work;
  Stretch stretch{.took = now - (stream.is_seen ? stream.first_token : stream.sent),
                  .had_pace_to_keep = stream.is_seen && stream.timed};
  if (position < next_prefill_) {
    // The paper's iterations are not the server's, whose number the answer's length gives. So each real one
    // is taken to have had the mean load of those on paper.
    const double on_paper = iterations_ - stream.iterations;
    if (on_paper > 0) stretch.forecast = (spent_ + (stream.spent * -1)) * ((output - 1) / on_paper);
    if (on_paper > 0 && !stream.is_seen) stretch.forecast = stretch.forecast + stream.until_first;
    decoding_ -= work.choices;
    prompts_ -= 1.0 * work.choices * work.input;
    joined_ -= work.choices * stream.iterations;
    --next_prefill_;
  } else {
    IterationLoad unused;
    Read(stream, stream.unread, unused);
  }
  if (position < next_awaited_) --next_awaited_;
  choices_ -= work.choices;
  all_prompts_ -= 1.0 * work.choices * work.input;
  unshared_ -= Unshared(work);
  reserved_ -= stream.reserve;
  if (work.prefix) prefixes_.Release(*work.prefix);
  streams_.erase(streams_.begin() + static_cast<std::ptrdiff_t>(position));
  return stretch;
}

bool EngineLoad::RunsOnlyOthers(const std::string& adapter) const {
  const auto adapter_of = [](const Stream& stream) -> const std::string& { return stream.work->adapter; };
  return std::ranges::find(streams_, adapter, adapter_of) == streams_.end() &&
         !std::ranges::all_of(streams_, &std::string::empty, adapter_of);
}

size_t EngineLoad::PositionOf(uint64_t number) const {
  const auto found = std::ranges::lower_bound(streams_, number, {}, &Stream::number);
  assert(found != streams_.end() && found->number == number);
  return found - streams_.begin();
}

// How far the server seems to be behind the paper.
Seconds EngineLoad::Overdue(Seconds objective, TimePoint now) const {
  std::optional<Seconds> first;
  for (size_t position = next_awaited_; position < next_prefill_; ++position) {
    const Stream& stream = streams_[position];
    if (!stream.work->streams) continue;
    const Seconds overdue = std::max<Seconds>(now - stream.first_token, 0s);
    if (first) return std::max(*first, overdue);
    first = std::min(overdue, kMostHeldBack * objective);
  }
  return first.value_or(0s);
}

void EngineLoad::Read(Stream& stream, double tokens, IterationLoad& load) {
  const double attention = AttentionOf(tokens, stream.work->input - stream.unread);
  load.prefill += tokens;
  load.attention += attention;
  stream.unread -= tokens;
  unread_ -= tokens;
  unread_attention_ -= attention;
}

void EngineLoad::BeginDecoding(TimePoint first_token) {
  Stream& stream = streams_[next_prefill_++];
  decoding_ += stream.work->choices;
  prompts_ += 1.0 * stream.work->choices * stream.work->input;
  Join(stream, first_token);
  while (next_awaited_ < next_prefill_ && !streams_[next_awaited_].work->streams) ++next_awaited_;
}

void EngineLoad::Join(Stream& stream, TimePoint first_token) {
  stream.first_token = first_token;
  stream.iterations = iterations_;
  stream.spent = spent_;
  joined_ += stream.work->choices * iterations_;
}

// The server is ahead of the paper: it has read the prompt at `position`, and so all before it.
void EngineLoad::CatchUpTo(size_t position, TimePoint now) {
  IterationLoad unused;
  while (next_prefill_ <= position) {
    Read(streams_[next_prefill_], streams_[next_prefill_].unread, unused);
    BeginDecoding(now);
  }
  next_iteration_ = now;
}

}  // namespace spillway
