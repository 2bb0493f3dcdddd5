#include "simulator/router.h"

namespace spillway::simulator {
namespace {

class FirstComeRouter final : public Router {
 public:
  FirstComeRouter(Dispatcher::Sink& sink, TimePoint now) : sink_(sink), meter_(now) {}

  void SetRoutes(Routes routes, TimePoint /*now*/) override {
    if (!routes.plan.groups.empty()) group_ = routes.plan.groups[0];
    slots_ = routes.replicas[group_.name].size() * group_.concurrency;
    if (routes.slo.CountsTokens()) {
      engines_ = routes.replicas[group_.name];
      slots_ = engines_.empty() ? 0 : SIZE_MAX;
    }
    Pump();
  }

  void Submit(const Request& request, TimePoint now) override {
    meter_.Advance(now);
    meter_.Arrived(request, request.rows);
    queue_.emplace_back(request, kNever);
    Pump();
  }

  void Complete(CallId call, Outcome /*outcome*/, TimePoint /*now*/, const Usage& /*usage*/) override {
    if (const auto sent = addresses_.extract(call)) --in_flight_[sent.mapped()];
    for (const Ticket& member : calls_[call]) sink_.Finish(member.id, Verdict::kReply);
    unused_.push_back(call);
    Pump();
  }

  [[nodiscard]] TimePoint NextWake() const override { return kNever; }
  void Advance(TimePoint now) override { meter_.Advance(now); }

  Statistics Report(int64_t since, TimePoint now) override {
    Advance(now);
    return meter_.Report(since, 99);
  }

 private:
  void Pump() {
    while (!queue_.empty() && calls_.size() - unused_.size() < slots_) {
      if (unused_.empty()) {
        unused_.push_back(static_cast<CallId>(calls_.size()));
        calls_.emplace_back();
      }
      const CallId call = unused_.back();
      unused_.pop_back();
      // A scenario's requests all have the same rows.
      const int each = queue_.front().rows;
      const auto members =
          std::min<std::ptrdiff_t>(std::max(1, group_.batch_size / each), std::ssize(queue_));
      calls_[call].assign(queue_.begin(), queue_.begin() + members);
      queue_.erase(queue_.begin(), queue_.begin() + members);
      sink_.Send({.id = call,
                  .backend = &group_,
                  .address = EngineFor(call),
                  .members = calls_[call],
                  .rows = static_cast<int>(members) * each});
    }
  }

  std::string_view EngineFor(CallId call) {
    if (engines_.empty()) return "";
    const std::string& address =
        *std::ranges::min_element(engines_, {}, [&](const std::string& each) { return in_flight_[each]; });
    ++in_flight_[addresses_[call] = address];
    return address;
  }

  Dispatcher::Sink& sink_;
  Meter meter_;
  Group group_;
  size_t slots_ = 0;
  std::deque<Ticket> queue_;
  std::vector<std::vector<Ticket>> calls_;
  std::vector<CallId> unused_;
  // For a language model: its replicas, the calls that each has, and where each call went.
  std::vector<std::string> engines_;
  std::map<std::string, int> in_flight_;
  std::map<CallId, std::string> addresses_;
};

}  // namespace

std::unique_ptr<Router> MakeFirstComeRouter(Dispatcher::Sink& sink, TimePoint now) {
  return std::make_unique<FirstComeRouter>(sink, now);
}

}  // namespace spillway::simulator
