#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "lib/api/result.h"
#include "lib/net/http_message.h"

namespace spillway::gateway {

// The keys of `gateway.apiKeys`: a mounted Secret, with one file for each.
class ApiKeys {
 public:
  explicit ApiKeys(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Reads the files again. The kubelet replaces them when the Secret changes.
  void Reload();
  // Fails with 401 unless the request has one of the keys, and with 503 if there are none to compare with.
  [[nodiscard]] Result<> Check(const net::Headers& headers) const;
  [[nodiscard]] bool empty() const { return keys_.empty(); }

 private:
  [[nodiscard]] bool Has(std::string_view key) const;

  std::filesystem::path folder_;
  // The keys by digest, so that the time of a look-up reveals nothing about a key.
  std::multimap<uint64_t, std::string> keys_;
};

}  // namespace spillway::gateway
