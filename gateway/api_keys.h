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
  void Reload(const std::string& subfolder);
  // Returns the name of the request's key. Fails with 401 unless it has one of the keys, and with 503 if
  // there are none to compare with.
  [[nodiscard]] Result<std::string> Check(const net::Headers& headers) const;
  [[nodiscard]] bool empty() const { return keys_.empty(); }

 private:
  struct Key {
    std::string name;
    std::string value;
  };

  std::filesystem::path folder_;
  // The keys by digest, so that the time of a look-up reveals nothing about a key.
  std::multimap<uint64_t, Key> keys_;
};

}  // namespace spillway::gateway
