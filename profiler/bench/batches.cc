#include "profiler/bench/batches.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spillway::profiler {
namespace {

constexpr size_t kMaxPreparedBytes = size_t{256} << 20;

// Steps through a list by the golden ratio of its length, which spreads any few steps evenly over it.
std::vector<size_t> Spread(const std::vector<size_t>& sorted) {
  size_t stride = (sorted.size() * 618 / 1000) | 1;
  while (std::gcd(stride, sorted.size()) != 1) ++stride;
  std::vector<size_t> spread(sorted.size());
  for (size_t i = 0; i < sorted.size(); ++i)
    spread[i] = sorted[((sorted.size() / 2) + (i * stride)) % sorted.size()];
  return spread;
}

}  // namespace

Result<Batches> Batches::Make(std::vector<std::string> bodies, Route route) {
  Batches batches;
  batches.data_ = std::make_unique<Data>(Data{.route = std::move(route), .bodies = std::move(bodies)});
  Data& data = *batches.data_;
  double rows = 0;
  for (const std::string& body : data.bodies) {
    const size_t number = data.queries.size() + 1;
    auto query = data.route.protocol->Read({.target = data.route.path, .body = {.bytes = body}},
                                           data.route.client_model);
    if (!query.ok()) return Fail("sample {}: {}", number, query.error().message);
    if (data.route.over_grpc && !Overlap((*query)->wires, Wires::kGrpc))
      return Fail("{} has no form in gRPC", data.route.path);
    rows += (*query)->rows;
    data.queries.push_back(*std::move(query));
    batches.all_.push_back(number - 1);
  }
  batches.rows_ = std::max(1, static_cast<int>(std::lround(rows / static_cast<double>(data.bodies.size()))));
  std::ranges::stable_sort(batches.all_, {}, [&](size_t sample) { return batches.InputBytes(sample); });
  batches.all_ = Spread(batches.all_);
  std::ranges::copy_if(batches.all_, std::back_inserter(batches.mergeable_), [&](size_t sample) {
    return data.queries[sample]->merging == protocols::Merging::kPossible;
  });
  return batches;
}

size_t Batches::InputBytes(size_t sample) const {
  const size_t text = data_->queries[sample]->longest_row;
  return text > 0 ? text * data_->queries[sample]->rows : data_->bodies[sample].size();
}

Result<std::vector<Batch>> Batches::Typical(int size, int count) const {
  const int members = size / rows_;
  const std::vector<size_t>& order = members == 1 ? all_ : mergeable_;
  std::vector<Batch> batches;
  size_t bytes = 0;
  for (size_t first = 0; first < order.size() && std::ssize(batches) < count && bytes < kMaxPreparedBytes;
       first += members) {
    const std::string& key = data_->queries[order[first]]->merge_key;
    std::vector<size_t> samples;
    for (size_t at = first; std::ssize(samples) < members; at = (at + 1) % order.size()) {
      if (data_->queries[order[at]]->merge_key == key) samples.push_back(order[at]);
    }
    Result<Batch> batch = Of(std::move(samples));
    if (!batch.ok()) return batch.error();
    bytes += batch->body.bytes.size();
    batches.push_back(*std::move(batch));
  }
  return batches;
}

Result<Batch> Batches::Longest(int size) const {
  const size_t longest = std::ranges::max(size == rows_ ? all_ : mergeable_, {},
                                          [&](size_t sample) { return InputBytes(sample); });
  return Of(std::vector(std::max(1, size / std::max(rows_, data_->queries[longest]->rows)), longest));
}

Result<Batch> Batches::Of(std::vector<size_t> samples) const {
  const protocols::Query& first = *data_->queries[samples.front()];
  Batch batch{.samples = std::move(samples), .target = first.Target(Translation())};
  if (batch.samples.size() > 1) {
    Result<protocols::Body> merged = first.Merge(Members(batch.samples), Translation());
    if (!merged.ok()) return merged.error();
    batch.body = *std::move(merged);
    return batch;
  }
  const Result<std::optional<protocols::Body>> translated = first.TranslateRequest(Translation());
  if (!translated.ok()) return translated.error();
  batch.body = translated->value_or(protocols::Body{.bytes = data_->bodies[batch.samples.front()]});
  return batch;
}

Result<protocols::Parts> Batches::Split(const Batch& batch, std::string_view reply) const {
  const std::vector<const protocols::Query*> members = Members(batch.samples);
  return members.front()->Split(members, {.bytes = reply, .is_grpc = data_->route.over_grpc}, Translation());
}

std::string Batches::AsJson(size_t sample, std::string reply) const {
  if (!data_->route.over_grpc) return reply;
  const auto json = data_->queries[sample]->TranslateReply({.bytes = reply, .is_grpc = true}, Translation());
  return json ? json->bytes : reply;
}

std::vector<const protocols::Query*> Batches::Members(const std::vector<size_t>& samples) const {
  std::vector<const protocols::Query*> members;
  members.reserve(samples.size());
  for (const size_t sample : samples) members.push_back(data_->queries[sample].get());
  return members;
}

protocols::Translation Batches::Translation() const {
  return {.client_model = data_->route.client_model,
          .server_model = data_->route.server_model,
          .server_reads_binary = false,
          .over_grpc = data_->route.over_grpc};
}

}  // namespace spillway::profiler
