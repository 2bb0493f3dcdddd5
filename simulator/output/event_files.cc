#include "simulator/output/event_files.h"

namespace spillway::simulator {
namespace {

double Since(TimePoint time) { return time.time_since_epoch().count(); }

}  // namespace

// Every name in these files is a DNS name, so none needs quoting.
EventFiles::EventFiles(const Scenario& scenario, std::filesystem::path folder)
    : folder_(std::move(folder)), has_tokens_(!scenario.lengths.empty()) {
  for (size_t service = 0; service < scenario.traces.size(); ++service)
    services_.push_back(scenario.NameOf(service));
  std::error_code ignored;  // Flush reports any failure.
  std::filesystem::create_directories(folder_, ignored);
  nodes_.open(folder_ / "nodes.csv");
  batches_.open(folder_ / "batches.csv");
  requests_.open(folder_ / "requests.csv");
  nodes_ << "pool,node,ordered,released,cost\n";
  batches_ << "batch,service,variant,pool,tier,rows,cold,sent,done,billed,cost,transfer_cost\n";
  requests_ << "service,arrived,finished,batch"
            << (has_tokens_ ? ",first_token,input_tokens,cached_tokens,output_tokens\n" : "\n");
}

void EventFiles::OnNode(const Node& node) {
  nodes_ << std::format("{},{},{:.6f},{:.6f},{:.9g}\n", node.pool, node.name, Since(node.ordered),
                        Since(node.released), node.cost);
}

void EventFiles::OnBatch(const Batch& batch) {
  batches_ << std::format("{},{},{},{},{},{},{:d},{:.6f},{:.6f},{:.9g},{:.9g},{:.9g}\n", batch.id,
                          services_[batch.service], batch.backend->variant, batch.backend->pool,
                          batch.serverless ? "serverless" : "vm", batch.rows, batch.cold, Since(batch.sent),
                          Since(batch.done), batch.billed.count(), batch.cost, batch.transfer_cost);
}

void EventFiles::OnRequest(const Request& request) {
  requests_ << std::format("{},{:.6f},{:.6f},{}", services_[request.service], Since(request.arrived),
                           Since(request.finished), request.batch < 0 ? "" : std::to_string(request.batch));
  if (has_tokens_) {
    const TokenCounts& tokens = request.tokens;
    requests_ << std::format(",{:.6f},{},{},{}", Since(request.finished - request.writing), tokens.input,
                             tokens.cached, tokens.output);
  }
  requests_ << '\n';
}

Result<> EventFiles::Flush() {
  if (nodes_.flush() && batches_.flush() && requests_.flush()) return {};
  return Fail("cannot write the events in {}: {}", folder_.string(), std::generic_category().message(errno));
}

}  // namespace spillway::simulator
