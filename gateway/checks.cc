#include "gateway/checks.h"

#include <spdlog/spdlog.h>

#include "gateway/admission.h"
#include "gateway/header_rules.h"

namespace spillway::gateway {
namespace {

// The access check copies a request, so it waits for a small one.
constexpr size_t kLargestCopied = size_t{1} << 20;

// Whether an anonymous copy of the request is safe to send. A PUT or a request with an Idempotency-Key may be
// repeated as it is, but not as another caller.
bool IsHarmless(const Exchange& exchange) {
  return exchange.repeatable && (exchange.query->repeatable || exchange.request.method == "GET");
}

}  // namespace

void Checks::Follow(const BackendCall::Order& order, const BackendCall::Report& report) {
  if (!order.destination->is_endpoint()) NoteAccess(order, report.status);
  const Exchange& first = *order.members[0];
  if (order.members.size() > 1 && report.outcome == Outcome::kRejected) on_change_();
  if (order.members.size() == 1 && report.outcome == Outcome::kAnswered && first.reply.status == 200 &&
      first.query->merging == protocols::Merging::kPossible && first.repeatable &&
      order.destination->backend.batch_size > 1)
    CheckMerging(order);
}

// The members of a call have the same headers, so the first stands for all.
void Checks::NoteAccess(const BackendCall::Order& order, int status) {
  const Exchange& first = *order.members[0];
  if (!IsSuccess(status) && !Denies(status)) return;
  Callers& callers = dispatcher_.callers();
  callers.NoteVerdict(first.identity.caller, order.destination->backend.name, IsSuccess(status));
  if (IsSuccess(status) && IsHarmless(first) && first.request.body.size() <= kLargestCopied &&
      callers.TakeTrial(first.identity.caller))
    CheckAccess(order);
}

void Checks::CheckAccess(const BackendCall::Order& order) {
  const Exchange& first = *order.members[0];
  net::Request request = FromNobody(first.request);
  request.headers.Add(kCheckHeader, "access");
  const Caller nobody{.kind = first.identity.caller.kind, .anonymous = true};
  call_({.destination = order.destination,
         .address = order.address,
         .client_model = order.client_model,
         .members = {OwnExchange(std::move(request), first.json_length, *first.protocol, order.client_model)},
         .timeout = routing_.routes.Timeout()},
        [this, nobody, group = order.destination->backend.name](const BackendCall::Report& report) {
          if (IsSuccess(report.status) || Denies(report.status))
            dispatcher_.callers().NoteVerdict(nobody, group, IsSuccess(report.status));
        });
}

void Checks::CheckMerging(const BackendCall::Order& order) {
  const std::shared_ptr<Destination>& destination = order.destination;
  Exchanges members = destination->merging.NoteLone(order.members[0], destination->backend,
                                                    MaxBatchRows(*order.members[0], routing_.settings));
  if (members.empty()) return;
  double bytes = 0;
  for (const std::shared_ptr<Exchange>& member : members)
    bytes += static_cast<double>(member->request.body.size());
  const auto judge = [this, destination, bytes, started = loop_.Now()](const BackendCall::Report& report) {
    dispatcher_.Charge(destination->tariff.Price(loop_.Now() - started, bytes + report.usage.answer_bytes),
                       loop_.Now());
    const std::string problem = destination->merging.Judge(report.outcome == Outcome::kAnswered);
    if (!problem.empty()) spdlog::warn("{}: not merging, as {}", destination->backend.name, problem);
    on_change_();
  };
  // Posted, because the last member has yet to be given its own reply, which the check's would replace.
  loop_.Post([this, judge,
              check = BackendCall::Order{.destination = destination,
                                         .address = order.address,
                                         .client_model = order.client_model,
                                         .members = std::move(members),
                                         .timeout = routing_.routes.Timeout(),
                                         .is_check = true}] { call_(check, judge); });
}

}  // namespace spillway::gateway
