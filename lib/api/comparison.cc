#include "lib/api/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/api/fields.h"

namespace spillway {
namespace {

using Verdict = Comparison::Verdict;

// The logarithms of the likelihood ratios at which a higher share of bad requests is in doubt, and is proven.
// Chance reaches the second about once in 100,000 looks.
constexpr double kEvidenceForDoubt = 3;
constexpr double kEvidenceForProof = 9;
// A lost pod cuts a few calls at once, whatever its revision.
constexpr double kFewestBad = 5;
// A share may be higher by these parts of what the objective allows. A canary's few replicas can be busier
// than the old ones, which shows in lateness.
constexpr double kFailuresTolerated = 0.5;
constexpr double kLatenessTolerated = 2;
// A slowdown is proven once it is this many standard errors past its limit, in at least this many calls a
// side.
constexpr double kErrorsForProof = 3;
constexpr double kFewestTimed = 8;

constexpr std::array<std::pair<std::string_view, double Showing::*>, 6> kSums = {
    {{"requests", &Showing::requests},
     {"failed", &Showing::failed},
     {"late", &Showing::late},
     {"timed", &Showing::timed},
     {"logPace", &Showing::log_pace},
     {"logPaceSquares", &Showing::log_pace_squares}}};

// The log-likelihood of `bad` among `all`, at the share that suits them best.
double Likelihood(double bad, double all) {
  const auto term = [&](double count) { return count > 0 ? count * std::log(count / all) : 0; };
  return term(bad) + term(all - bad);
}

Verdict JudgeShare(const Comparison& comparison, double Showing::* bad, double tolerated) {
  const Showing& before = comparison.old_side;
  const Showing& after = comparison.new_side;
  if (after.*bad == 0 || before.requests == 0 ||
      after.*bad / after.requests <= (before.*bad / before.requests) + tolerated)
    return Verdict::kNoWorse;
  const double evidence = Likelihood(before.*bad, before.requests) + Likelihood(after.*bad, after.requests) -
                          Likelihood(before.*bad + after.*bad, before.requests + after.requests);
  if (evidence >= kEvidenceForProof && after.*bad >= kFewestBad) return Verdict::kWorse;
  return evidence >= kEvidenceForDoubt ? Verdict::kInDoubt : Verdict::kNoWorse;
}

double LogSlowdown(const Comparison& comparison) {
  return (comparison.new_side.log_pace / comparison.new_side.timed) -
         (comparison.old_side.log_pace / comparison.old_side.timed);
}

Verdict JudgePace(const Comparison& comparison, double max_slowdown) {
  const Showing& before = comparison.old_side;
  const Showing& after = comparison.new_side;
  if (before.timed < kFewestTimed || after.timed == 0) return Verdict::kNoWorse;
  const double excess = LogSlowdown(comparison) - std::log(max_slowdown);
  if (excess <= 0) return Verdict::kNoWorse;
  const auto variance = [](const Showing& side) {
    return (side.log_pace_squares / side.timed) - std::pow(side.log_pace / side.timed, 2);
  };
  // A few calls can be alike by chance, so the wider spread stands for both sides.
  const double error = std::sqrt(std::max({variance(before), variance(after), 0.0}) *
                                 ((1 / before.timed) + (1 / after.timed)));
  return after.timed >= kFewestTimed && excess > kErrorsForProof * error ? Verdict::kWorse
                                                                         : Verdict::kInDoubt;
}

// The verdicts on failures, on lateness and on pace.
std::array<Verdict, 3> VerdictsOf(const Comparison& comparison, const Objective& slo, double max_slowdown) {
  return {JudgeShare(comparison, &Showing::failed, kFailuresTolerated * slo.MissBudget()),
          JudgeShare(comparison, &Showing::late, kLatenessTolerated * slo.MissBudget()),
          JudgePace(comparison, max_slowdown)};
}

}  // namespace

void Showing::AddPace(double pace) {
  const double logarithm = std::log(pace);
  *this += {.timed = 1, .log_pace = logarithm, .log_pace_squares = logarithm * logarithm};
}

Showing& Showing::operator+=(const Showing& other) {
  for (const auto& [name, sum] : kSums) this->*sum += other.*sum;
  return *this;
}

Showing& Showing::operator*=(double factor) {
  for (const auto& [name, sum] : kSums) this->*sum *= factor;
  return *this;
}

Verdict Comparison::Judge(const Objective& slo, double max_slowdown) const {
  return is_closed ? Verdict::kWorse : std::ranges::max(VerdictsOf(*this, slo, max_slowdown));
}

std::string Comparison::Describe(const Objective& slo, double max_slowdown) const {
  const auto [failures, lateness, pace] = VerdictsOf(*this, slo, max_slowdown);
  if (pace > std::max(failures, lateness)) {
    return std::format(
        "its {:.0f} timed calls were {:.1f} times as slow as the old one's, and "
        "rollout.maxSlowdown is {:g}",
        new_side.timed, std::exp(LogSlowdown(*this)), max_slowdown);
  }
  const auto bad = failures >= lateness ? &Showing::failed : &Showing::late;
  return std::format("it {} {:.0f} of {:.0f} requests, and the old one {:.0f} of {:.0f}",
                     failures >= lateness ? "failed" : "took longer than the objective for", new_side.*bad,
                     new_side.requests, old_side.*bad, old_side.requests);
}

Comparison ReadComparison(Fields& fields) {
  Comparison comparison;
  fields.Read("canary", comparison.canary, kText);
  fields.Read("closed", comparison.is_closed);
  const auto read = [&](std::string_view key, Showing& side) {
    fields.Object(key, [&](Fields& sums) {
      for (const auto& [name, sum] : kSums) sums.Read(name, side.*sum, kAnyNumber);
    });
  };
  read("old", comparison.old_side);
  read("new", comparison.new_side);
  return comparison;
}

Json ToJson(const Comparison& comparison) {
  Json json = {{"canary", comparison.canary}, {"closed", comparison.is_closed}};
  for (const auto& [name, sum] : kSums) {
    json["old"][name] = comparison.old_side.*sum;
    json["new"][name] = comparison.new_side.*sum;
  }
  return json;
}

}  // namespace spillway
