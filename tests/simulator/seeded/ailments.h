#pragma once

#include <array>
#include <map>

#include "simulator/interference.h"
#include "tests/simulator/seeded/dice.h"

namespace spillway::simulator {

// What is wrong with replicas and endpoints for the moment. A replica is known as "pool/pod", and an endpoint
// by its URL.
class Ailments {
 public:
  explicit Ailments(Dice& dice) : dice_(dice) {}

  // Returns what it is, in words.
  std::string_view Inflict(const std::string& place, TimePoint until) {
    constexpr std::array kNames = {"is down",          "hangs",      "is slow", "throttles",
                                   "answers nonsense", "answers 500"};
    const size_t kind = dice_.Index(kNames.size());
    ailments_[place] = {static_cast<Kind>(kind), until};
    return kNames.at(kind);
  }

  // The calls that it has in flight fail.
  void Kill(const std::string& place) {
    for (auto& [call, sent] : calls_) sent.is_lost = sent.is_lost || sent.place == place;
  }

  void OnCall(size_t service, const Call& call, Interference::Fate& fate, TimePoint now) {
    Sent& sent = calls_[{service, call.id}];
    sent.is_lost = false;
    sent.place =
        call.endpoint != nullptr ? call.endpoint->url : call.backend->pool + "/" + std::string(call.address);
    const auto ailment = ailments_.find(sent.place);
    if (ailment != ailments_.end() && now < ailment->second.until)
      Suffer(ailment->second.kind, call.endpoint == nullptr, fate);
    // The gateway hangs up, at the latest when the money that it holds runs out, and the function stops then.
    const Seconds patience =
        std::min(call.timeout, call.paid_for) -
        (call.endpoint == nullptr ? 0s : call.endpoint->startup + call.endpoint->network_delay);
    if (fate.running > patience) fate = {.running = patience, .outcome = Outcome::kFailed};
  }

  void OnEnding(size_t service, CallId call, Outcome& outcome) {
    if (calls_.at({service, call}).is_lost) outcome = Outcome::kFailed;
  }

 private:
  enum class Kind : uint8_t { kDown, kHung, kSlow, kThrottling, kNonsense, kErring };
  struct Ailment {
    Kind kind = Kind::kDown;
    TimePoint until;
  };
  struct Sent {
    std::string place;
    bool is_lost = false;
  };

  void Suffer(Kind kind, bool is_replica, Interference::Fate& fate) {
    if (kind == Kind::kDown) fate = {.outcome = Outcome::kUnreached};
    if (kind == Kind::kHung) fate.running = Seconds(kUnlimited);
    if (kind == Kind::kSlow) fate.running *= dice_.Between(2, 8);
    if (kind == Kind::kThrottling && dice_.Chance(0.7))
      fate = {.outcome = is_replica ? Outcome::kLimited : Outcome::kThrottled};
    if (kind == Kind::kErring) fate = {.outcome = Outcome::kErrored};
    if (kind == Kind::kNonsense) fate.outcome = Outcome::kRejected;
  }

  Dice& dice_;
  std::map<std::string, Ailment> ailments_;
  std::map<std::pair<size_t, CallId>, Sent> calls_;
};

}  // namespace spillway::simulator
