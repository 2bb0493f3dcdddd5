#include "gateway/dispatch/sequences.h"

#include <algorithm>

namespace spillway {
namespace {

// How long an idle sequence is remembered. Triton's default is a second, and few models set more than
// a few minutes.
constexpr Seconds kForgottenAfter = 10min;
// The most sequences that are remembered, since callers choose the ids. Any more are still placed
// by their hash.
constexpr size_t kMaxSequences = 100'000;

}  // namespace

void Sequences::Add(Ticket ticket, TimePoint now) {
  const auto known = homes_.find(ticket.sequence);
  Home home = known == homes_.end() ? Choose(ticket, now) : known->second;
  home.used = now;
  if (home.replica && (known != homes_.end() || homes_.size() < kMaxSequences))
    homes_[ticket.sequence] = home;
  Line& line = lines_.try_emplace(home.replica ? home.replica->address : "", home).first->second;
  ticket.home = line.home.replica.get();
  if (ticket.home != nullptr)
    ticket.side = Side::kBoth;  // A sequence stays with the revision that it began on.
  line.steps.Push(ticket);
}

std::optional<Sequences::Step> Sequences::TakeReady(TimePoint now) {
  for (auto entry = lines_.begin(); entry != lines_.end(); ++entry) {
    auto& [home, steps] = entry->second;
    if (!home.replica || home.replica->busy >= home.lane->backend().concurrency ||
        now < home.replica->rest.until() || !allowance_.Permits(*home.lane, steps[0]))
      continue;
    Step step{.lane = home.lane, .replica = home.replica, .ticket = steps.Take(0)};
    if (steps.empty()) lines_.erase(entry);
    return step;
  }
  return std::nullopt;
}

void Sequences::Finished(const Ticket& ticket, TimePoint now) {
  if (ticket.ends_sequence) homes_.erase(ticket.sequence);
  if (const auto known = homes_.find(ticket.sequence); known != homes_.end()) known->second.used = now;
}

std::vector<Ticket> Sequences::Review(TimePoint now) {
  std::erase_if(homes_, [&](const auto& entry) {
    return now - entry.second.used > kForgottenAfter || !IsThere(entry.second);
  });
  std::vector<Ticket> tickets;
  for (auto& [address, line] : std::exchange(lines_, {})) {
    while (!line.steps.empty()) tickets.push_back(line.steps.Take(0));
  }
  return tickets;
}

std::optional<Ticket> Sequences::Drop(RequestId request) {
  for (auto entry = lines_.begin(); entry != lines_.end(); ++entry) {
    const std::optional<Ticket> ticket = entry->second.steps.Drop(request);
    if (!ticket) continue;
    if (entry->second.steps.empty()) lines_.erase(entry);
    return ticket;
  }
  return std::nullopt;
}

void Sequences::ListHomes(std::set<std::string>& addresses) const {
  for (const auto& [sequence, home] : homes_) addresses.insert(home.replica->address);
}

size_t Sequences::waiting() const {
  size_t count = 0;
  for (const auto& [address, line] : lines_) count += line.steps.size();
  return count;
}

// Rendezvous hashing, so that a gateway that takes over finds a sequence where the last one put it, as long
// as the same replicas are sound.
Sequences::Home Sequences::Choose(const Ticket& ticket, TimePoint now) const {
  Home best;
  std::tuple<bool, double, size_t> best_rank;
  for (const std::shared_ptr<Lane>& lane : placement_.groups) {
    if (!allowance_.Permits(*lane, ticket)) continue;
    for (const auto& [address, replica] : lane->replicas()) {
      const std::tuple rank(replica->IsSound(now), lane->backend().accuracy,
                            std::hash<std::string>()(std::format("{} {}", ticket.sequence, address)));
      if (!replica->routed || (best.replica && rank <= best_rank)) continue;
      best = {.lane = lane, .replica = replica};
      best_rank = rank;
    }
  }
  return best;
}

bool Sequences::IsThere(const Home& home) const {
  const bool is_routed = home.replica->routed && std::ranges::count(placement_.groups, home.lane) > 0;
  return is_routed || routes_.stopping.contains(home.replica->address);
}

}  // namespace spillway
