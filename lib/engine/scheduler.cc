#include "lib/engine/scheduler.h"

#include <algorithm>
#include <limits>

namespace spillway {
namespace {

double SharedTokens(const Job& job) { return job.prefix ? job.prefix->tokens() : 0; }

}  // namespace

void Scheduler::Cancel(uint64_t id) {
  std::erase_if(waiting_, [&](const Entry& entry) { return entry.id == id; });
  if (const auto found = std::ranges::find(running_, id, &Entry::id); found != running_.end())
    Remove(found - running_.begin());
}

int Scheduler::Written(uint64_t id) const {
  if (const auto found = std::ranges::find(running_, id, &Entry::id); found != running_.end())
    return WrittenBy(*found);
  return std::ranges::find(waiting_, id, &Entry::id)->written;
}

int Scheduler::WrittenBy(const Entry& entry) const {
  return entry.written + (entry.unread > 0 ? 0 : static_cast<int>(iteration_ - entry.decodes_from));
}

Seconds Scheduler::Step(std::vector<Event>& events) {
  events.clear();
  bool has_preempted = false;
  for (; Used() + decoding_ > engine_.cache_tokens && running_.size() > 1; has_preempted = true)
    waiting_.push_front(Remove(running_.size() - 1));

  IterationLoad load{.decoding = static_cast<double>(decoding_), .context = context_};
  ++iteration_;
  context_ += decoding_;
  unshared_ += decoding_;
  const double budget = engine_.PrefillBeside(decoding_);
  if (!running_.empty() && running_.back().unread > 0) Prefill(running_.back(), load, budget, events);
  while (!has_preempted && load.prefill < budget && StartNext())
    Prefill(running_.back(), load, budget, events);
  prefixes_.Trim(engine_.cache_tokens - Used());
  if (iteration_ >= next_end_) Finish(events);
  return engine_.TimeOf(load);
}

bool Scheduler::StartNext() {
  if (waiting_.empty() || std::ssize(running_) >= slots_) return false;
  Entry& entry = waiting_.front();
  const int prompt = entry.job.input + entry.written;
  const PrefixCache::Hit hit = entry.job.prefix ? prefixes_.Find(*entry.job.prefix) : PrefixCache::Hit();
  if (!running_.empty() && Used() + prompt - hit.held > engine_.cache_tokens) return false;

  // The last token of a prompt is always read, since that gives the first of the answer.
  entry.unread = std::max(1, prompt - static_cast<int>(hit.cached));
  if (entry.written == 0) entry.cached = prompt - entry.unread;
  if (entry.job.prefix) prefixes_.Hold(*entry.job.prefix);
  unshared_ += prompt - SharedTokens(entry.job);
  running_.push_back(std::move(entry));
  waiting_.pop_front();
  return true;
}

void Scheduler::Prefill(Entry& entry, IterationLoad& load, double budget, std::vector<Event>& events) {
  const int tokens = std::min(entry.unread, static_cast<int>(budget - load.prefill));
  load.prefill += tokens;
  load.attention += AttentionOf(tokens, entry.job.input + entry.written - entry.unread);
  entry.unread -= tokens;
  if (entry.unread > 0) return;

  if (entry.written++ == 0) events.push_back({.id = entry.id, .is_first = true, .cached = entry.cached});
  entry.decodes_from = iteration_;
  next_end_ = std::min(next_end_, iteration_ + entry.job.output - entry.written);
  ++decoding_;
  ++unshared_;
  context_ += entry.job.input + entry.written;
}

void Scheduler::Finish(std::vector<Event>& events) {
  next_end_ = std::numeric_limits<int64_t>::max();
  for (size_t position = running_.size(); position-- > 0;) {
    const Entry& entry = running_[position];
    if (entry.unread > 0) continue;
    if (const int left = entry.job.output - WrittenBy(entry); left > 0) {
      next_end_ = std::min(next_end_, iteration_ + left);
    } else {
      events.push_back({.id = entry.id, .is_last = true, .cached = entry.cached});
      Remove(position);
    }
  }
}

Scheduler::Entry Scheduler::Remove(size_t position) {
  Entry entry = std::move(running_[position]);
  running_.erase(running_.begin() + static_cast<std::ptrdiff_t>(position));
  entry.written = WrittenBy(entry);
  if (entry.unread == 0) {
    --decoding_;
    context_ -= entry.job.input + entry.written;
  }
  unshared_ -= entry.job.input + entry.written - SharedTokens(entry.job);
  if (entry.job.prefix) prefixes_.Release(*entry.job.prefix);
  return entry;
}

}  // namespace spillway
