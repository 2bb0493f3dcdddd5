#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/api/backoff.h"
#include "lib/api/plan.h"
#include "lib/api/statistics.h"
#include "planner/search/rating.h"

namespace spillway {

// How a service is doing, for its status.
struct Observed {
  // Over about a minute.
  double requests_per_second = 0;
  double spilled = 0;
  double calls_cost_per_hour = 0;
  Seconds latency{};
  Seconds per_token{};
  double input_tokens_per_second = 0;
  double output_tokens_per_second = 0;
  // Shares of the requests of about five minutes.
  double in_time = 1;
  double errors = 0;
  double rejected = 0;

  double calls_cost_last_hour = 0;
  double node_cost_per_hour = 0;
};

// The name of the group that stands for the user's own pods of `variant`.
inline std::string UserGroupName(std::string_view variant) { return std::format("{}-target", variant); }

// What the gateways have reported, other than the demand.
class GatewayReports {
 public:
  // The arguments are as an earlier operator left them.
  explicit GatewayReports(Spending spending, const std::optional<TokenMix>& tokens = std::nullopt);

  // Takes in `statistics`, skipping the seconds that were noted before. `plan` has the back ends that
  // the corrections name.
  void Note(const Statistics& statistics, const Plan& plan);
  // Closes the spending accounts of gateways that are not in `pods`, the names of all gateway pods if known,
  // and drops old spending. Call at each decision.
  void SettleAccounts(const std::optional<std::set<std::string>>& pods, TimePoint now);

  // How `backend` differs from its profile. A back end that has never run is assumed to differ as its pool
  // last did or, if it has no profile, to be as fast as the user's own pods.
  [[nodiscard]] Correction CorrectionOf(const Backend& backend) const;
  // Whether anything is known of the speed of `backend`, from a profile or from traffic.
  [[nodiscard]] bool Knows(const Backend& backend) const {
    return backend.IsProfiled() || corrections_.contains(backend.name) ||
           corrections_.contains(UserGroupName(backend.variant));
  }
  [[nodiscard]] Observed Summarize(TimePoint now) const;

  // When a request last came, ended or waited for a replica, and the first minute that the reports cover.
  [[nodiscard]] TimePoint last_request() const { return last_request_; }
  [[nodiscard]] int64_t first_minute() const { return first_minute_; }
  [[nodiscard]] double rows_per_request() const { return rows_per_request_; }
  [[nodiscard]] double spilled_per_second() const {
    return minutes_.sum.spilled / std::max(1.0, minutes_.seconds);
  }
  [[nodiscard]] double bytes_per_row() const { return bytes_per_row_; }
  // Rows a second that no endpoint may take. A fading sum never reaches zero, so under half a row is none.
  [[nodiscard]] double bound_per_second() const {
    return minute_.sum.bound < 0.5 ? 0 : minute_.sum.bound / std::max(1.0, minute_.seconds);
  }
  [[nodiscard]] Measured MeasuredAt(const Backend& backend) const {
    return {.correction = CorrectionOf(backend),
            .mergeable = TroubleOf(backend).unmerged ? 0 : mergeable_,
            .tokens = tokens_,
            .rows_per_request = static_cast<int>(rows_per_request_)};
  }
  // The size of a language model's requests.
  [[nodiscard]] const TokenMix& tokens() const { return tokens_; }
  [[nodiscard]] Trouble TroubleOf(const Backend& backend) const;
  [[nodiscard]] const Spending& spending() const { return spending_; }
  // The latest statistics, without their seconds and accounts.
  [[nodiscard]] const Statistics& latest() const { return latest_; }

 private:
  // Sums of the traffic in which each second fades over `memory`.
  struct Recent {
    Seconds memory;
    Traffic sum;
    double seconds = 0;

    void Add(const Traffic& traffic);
  };
  // A measured correction, and how long it is kept.
  struct Learnt : Correction {
    Backoff remembered;  // The correction holds until this ends.
  };
  // A back end or pool whose correction has lately been forgotten.
  struct Trial {
    TimePoint since;
    Backoff before;
  };

  void FollowTokens();
  void Renew(const std::string& key, Learnt& learnt) const;
  void Forget(const std::vector<Group>& serving);

  int64_t next_second_ = 0;
  int64_t first_minute_ = INT64_MAX;
  TimePoint last_request_{Seconds(-kUnlimited)};
  Recent minute_{.memory = 30s};
  Recent minutes_{.memory = 150s};
  Spending spending_;
  Statistics latest_;

  std::map<std::string, Learnt, std::less<>> corrections_;  // By back end.
  std::map<std::string, Learnt, std::less<>> by_pool_;
  std::map<std::string, Trial, std::less<>> on_trial_;
  double bytes_per_row_ = 0;
  double rows_per_request_ = 1;
  double mergeable_ = 1;
  TokenMix tokens_;
  Traffic answers_;  // The tokens of the latest answers, in a fading sum.
};

}  // namespace spillway
