#pragma once

#include "gateway/dispatch/answer_lengths.h"
#include "gateway/dispatch/engine_load.h"
#include "gateway/dispatch/learnt_engine.h"
#include "gateway/dispatch/roster.h"
#include "gateway/dispatch/routes.h"

namespace spillway {

// The lane of a group whose replicas batch tokens for themselves. A replica is sent a request only while the
// first token would be in time there, every answer would keep its pace, and the cache has room. Of those, the
// request gets the one where it waits least and costs least prefill, which is often the one that has its
// prefix. The queue's load counts in seconds of a replica's time.
class EngineLane final : public Lane {
 public:
  // Both arguments must outlive the lane.
  EngineLane(const Routes& routes, const AnswerLengths& lengths);

  void Update(const Group& group, std::span<const std::string> addresses, TimePoint now);

  [[nodiscard]] const Backend& backend() const override { return group_; }
  [[nodiscard]] const Replicas& replicas() const override { return roster_.all(); }

  [[nodiscard]] TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const override;
  [[nodiscard]] Seconds TimeWhenIdle(int /*rows*/) const override { return Seconds(kUnlimited); }
  [[nodiscard]] double LoadOf(const Ticket& ticket) const override;
  [[nodiscard]] bool Suits(const Ticket& ticket, TimePoint now) const override {
    return roster_.Suits(ticket, now);
  }
  [[nodiscard]] double RowsPerSecond() const override { return 1; }

  bool GatherForIdle(Backlog& backlog, TimePoint now) override;
  bool GatherForCold(Backlog& /*backlog*/, TimePoint /*now*/) override { return false; }
  Lease Admit(int rows, const Ticket* first, TimePoint now) override;

  void NoteFirstToken(const Lease& lease) override;
  bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) override;
  std::optional<double> Release(const Lease& lease, Outcome outcome, const Usage& usage,
                                TimePoint now) override;
  [[nodiscard]] double Price(Seconds /*duration*/, double bytes) const override {
    return group_.price_per_gb * bytes / kBytesPerGB;
  }

  void Refresh(TimePoint now) override { WakeAt(roster_.Review(now)); }
  void DoChores(const Objective& slo, TimePoint now) override;
  void Report(Statistics& statistics, TimePoint now) const override;

  [[nodiscard]] int idle() const override;
  [[nodiscard]] int busy() const override { return busy_; }

 private:
  // A replica, with what it is believed to be doing.
  struct Member {
    std::shared_ptr<Replica> replica;
    EngineLoad load;
    double pace = 1;  // Its answers' time over that of the group's usual replica.
    TimePoint last_used;
  };

  // A place for a ticket.
  struct Offer {
    Member* member = nullptr;
    EngineLoad::Candidate candidate;
    EngineLoad::Outlook outlook;
  };

  enum class Urgency : uint8_t { kInTime, kLate, kBulk };

  [[nodiscard]] Engine EngineOf(const Member& member) const;
  [[nodiscard]] Member& MemberOf(const Lease& lease, TimePoint now) const;
  [[nodiscard]] int Slots() const;
  [[nodiscard]] int SlotsOf(const Member& member, TimePoint now) const;
  [[nodiscard]] std::optional<Offer> OfferOf(Member& member, const Ticket& ticket, TimePoint now) const;
  [[nodiscard]] bool HasRoom(const Offer& offer, const Ticket& ticket, Urgency urgency, TimePoint now) const;
  [[nodiscard]] std::optional<Offer> BestOffer(const Ticket& ticket, Urgency urgency, TimePoint now) const;
  [[nodiscard]] Seconds PaceAlone(const Work& work) const;
  bool GatherFrom(Queue& from_queue, size_t from, Urgency urgency, Backlog& backlog, TimePoint now);
  [[nodiscard]] bool CanSpareForBulk(const Backlog& backlog, TimePoint now) const;

  const Routes& routes_;
  const AnswerLengths& lengths_;
  Group group_;
  ServerLimits limits_;
  Roster roster_;
  LearntEngine learnt_;
  // Looking at a member brings its load up to the present, which changes no belief.
  mutable std::vector<Member> members_;
  std::vector<size_t> order_;  // GatherFrom's, kept for its memory.
  Offer accepted_;             // For the ticket that was gathered last.
  Seconds doubt_{};            // Added to each forecast of a first token.
  double pace_doubt_ = 0;      // The part of the time for a token that admission leaves unused.
  uint64_t calls_ = 0;
  int busy_ = 0;
  TimePoint last_used_;
};

}  // namespace spillway
