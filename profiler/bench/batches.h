#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/protocols/protocol.h"

namespace spillway::profiler {

// One call to a server.
struct Batch {
  std::vector<size_t> samples;
  std::string target;
  protocols::Body body;
};

// Builds calls of any batch size from a user's samples, merging them with the gateway's own code.
class Batches {
 public:
  struct Route {
    const protocols::Protocol* protocol = nullptr;
    std::string path;  // The path as clients call it.
    std::string client_model;
    std::string server_model;
    bool over_grpc = false;
  };

  // Each body is one client's request. An error names the sample.
  static Result<Batches> Make(std::vector<std::string> bodies, Route route);

  [[nodiscard]] size_t samples() const { return data_->bodies.size(); }
  // The mean rows in a sample. Requests are never split, so sizes are multiples of it, and a batch has a
  // sample for each multiple.
  [[nodiscard]] int rows() const { return rows_; }
  // Whether the protocol lets any of the samples share a call. If not, the only size is rows().
  [[nodiscard]] bool CanMerge() const { return !mergeable_.empty(); }
  // The length of a sample's longest text for each of its rows, or else of its whole body.
  [[nodiscard]] size_t InputBytes(size_t sample) const;

  // Up to `count` different batches. Any few consecutive ones have the same mix of lengths as
  // all the samples.
  [[nodiscard]] Result<std::vector<Batch>> Typical(int size, int count) const;
  // The longest sample, as many times over as fit in `size`.
  [[nodiscard]] Result<Batch> Longest(int size) const;
  [[nodiscard]] Result<Batch> Of(std::vector<size_t> samples) const;

  // Each member's part of the reply to `batch`.
  [[nodiscard]] Result<protocols::Parts> Split(const Batch& batch, std::string_view reply) const;
  // The reply to `sample` alone, as its client would get it.
  [[nodiscard]] std::string AsJson(size_t sample, std::string reply) const;
  // The part of a reply to `sample` that must be the same whether or not the sample was merged into a batch.
  [[nodiscard]] Json Substance(size_t sample, std::string_view reply) const {
    return data_->queries[sample]->Substance({.bytes = reply});
  }

 private:
  // Kept on the heap so that it never moves: `queries` point into `route` and `bodies`.
  struct Data {
    Route route;
    std::vector<std::string> bodies;
    std::vector<std::unique_ptr<protocols::Query>> queries;
  };

  [[nodiscard]] std::vector<const protocols::Query*> Members(const std::vector<size_t>& samples) const;
  [[nodiscard]] protocols::Translation Translation() const;

  std::unique_ptr<Data> data_;
  int rows_ = 1;
  std::vector<size_t> all_;        // The indexes of all samples, in the order of use.
  std::vector<size_t> mergeable_;  // The indexes of the samples that can share a call, in the order of use.
};

}  // namespace spillway::profiler
