#pragma once

#include "planner/forecast/evidence.h"
#include "planner/service_config.h"

namespace spillway {

// All that one search needs: the service's options as rated by the evidence, the room and prices that the
// market has left, and every constraint on the fleet. Its arguments must outlive it.
class SearchInput {
 public:
  // Takes the market's turn itself, so the caller must not hold it. `running` is the plan until now.
  SearchInput(const ServiceConfig& given, const Evidence& evidence, const Plan& running,
              const Observation& observation, const Market& market, TimePoint now);

  // Brings the offers and the endpoints' concurrency up to date. The caller has the market's turn.
  void Quote(const Market& market);
  // Gives the model the forecast's misses and their price, for a service that has the fleet `running`.
  void PriceMisses(const Fleet& running);

  const ServiceConfig& config;
  const Forecast& forecast;
  Ratings ratings;
  CostModel model;
  // The highest hourly bill for nodes that the cost limit allows. `model.limits` may have less, which leaves
  // money for transfer and for new nodes to start.
  double money_left = 0;
  // Whether the service has nothing but replicas to answer with, and may run none when it is idle.
  bool may_sleep = false;

 private:
  void GrantConcurrency(const Market& market);
  void LeaveMoneyForCalls();
  void AddEndpoints();
  void AvoidStalls();
  void PriceAccuracy();
  void KeepWhatIsUnknown();
  void KeepOneReplica();
  void KeepAnnouncedReplicas();
  void SleepIfIdle();
  void AllowSlowReplicas();
  [[nodiscard]] bool IsIdle() const;
  [[nodiscard]] double RowPrice() const;

  const Evidence& evidence_;
  const Plan& running_;
  const Observation& observation_;
  TimePoint now_;
};

}  // namespace spillway
