#pragma once

#include <array>

#include "gateway/dispatch/answer_lengths.h"
#include "gateway/dispatch/lane.h"
#include "gateway/dispatch/learnt_performance.h"
#include "gateway/dispatch/routes.h"

namespace spillway {

// A hosted API, which sells tokens. It is as fast at any load, but takes only so many requests and tokens in
// a minute. So no ticket waits here: each is sent at once, or is placed elsewhere.
class ApiLane final : public Lane {
 public:
  // Both arguments must outlive the lane.
  ApiLane(const Routes& routes, const AnswerLengths& lengths) : routes_(routes), lengths_(lengths) {}

  void Update(const PlannedEndpoint& endpoint);

  [[nodiscard]] const Backend& backend() const override { return endpoint_; }
  [[nodiscard]] const PlannedEndpoint* endpoint() const override { return &endpoint_; }

  [[nodiscard]] TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const override;
  [[nodiscard]] Seconds TimeWhenIdle(int /*rows*/) const override { return first_token_.P99(1); }
  [[nodiscard]] double LoadOf(const Ticket& /*ticket*/) const override { return 1; }
  [[nodiscard]] bool Suits(const Ticket& ticket, TimePoint now) const override;
  [[nodiscard]] double Quote(const Ticket& ticket, TimePoint now) const override;
  [[nodiscard]] double RowsPerSecond() const override { return 1; }

  bool GatherForIdle(Backlog& backlog, TimePoint now) override;
  bool GatherForCold(Backlog& /*backlog*/, TimePoint /*now*/) override { return false; }
  Lease Admit(int rows, const Ticket* first, TimePoint now) override;

  void NoteFirstToken(const Lease& lease) override;
  bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) override;
  std::optional<double> Release(const Lease& lease, Outcome outcome, const Usage& usage,
                                TimePoint now) override;
  [[nodiscard]] double Price(Seconds /*duration*/, double bytes) const override {
    return endpoint_.tariff.Price(0s, bytes);
  }
  [[nodiscard]] double MostForTokens(const Work* work, Seconds duration) const override;
  [[nodiscard]] double PriceOfTokens(const Lease& lease, Outcome outcome, const Usage& usage,
                                     TimePoint now) const override;

  void Refresh(TimePoint now) override { WakeAt(rest_until_ > now ? rest_until_ : kNever); }
  void DoChores(const Objective& slo, TimePoint now) override;
  void Report(Statistics& statistics, TimePoint now) const override;

  [[nodiscard]] int idle() const override { return std::max(0, MostAtOnce() - busy_); }
  [[nodiscard]] int busy() const override { return busy_; }

 private:
  // What counts toward the limits.
  struct Use {
    double requests = 0;
    double tokens = 0;
  };

  [[nodiscard]] int MostAtOnce() const;
  [[nodiscard]] double ExpectedTokens(const Work& work) const;
  [[nodiscard]] bool HasRoom(const Work& work, double share, TimePoint now) const;
  void Count(TimePoint time, Use use);
  void Learn(const Lease& lease, Outcome outcome, const Usage& usage, TimePoint now);
  void Rest(const Usage& usage, TimePoint now);
  void Recover();

  const Routes& routes_;
  const AnswerLengths& lengths_;
  PlannedEndpoint endpoint_;
  LearntPerformance first_token_;
  LearntPerformance per_token_;
  int busy_ = 0;
  TimePoint last_used_;

  // A ring of the present second and the sixty before it, which cover any minute that a provider may count.
  std::array<Use, 61> seconds_;
  int64_t second_ = 0;
  Use minute_;  // Their sum.

  Backoff rest_;
  TimePoint rest_until_;
  int failures_in_a_row_ = 0;
  bool is_on_trial_ = false;  // Whether it has failed so often that it gets one call at a time.
  TimePoint last_throttled_{Seconds(-kUnlimited)};
  double throttled_at_ = 0;  // The requests in a minute at which it has lately refused more.
};

}  // namespace spillway
