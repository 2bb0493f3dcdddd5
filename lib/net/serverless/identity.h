#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/net/http_client.h"

namespace spillway::net {

// What proves to a cloud who we are.
struct Credential {
  std::string token;  // Google's ID token, or AWS's session token.
  std::string key_id;
  std::string secret_key;
  TimePoint expires = kNever;
};

// Keeps a credential fresh in the background, so that calls do not wait for one. While renewal fails, the old
// one is used until it expires.
class Identity : public std::enable_shared_from_this<Identity> {
 public:
  using Use = std::function<void(const Result<Credential>&)>;
  // Gets a new credential and calls back once, at once or later.
  using Fetch = std::function<void(Use)>;

  static std::shared_ptr<Identity> Start(EventLoop& loop, Fetch fetch);
  Identity(EventLoop& loop, Fetch fetch);

  // Calls `use` with the credential, or with the error of the last fetch. If there is neither and a fetch is
  // in progress, the call waits for that fetch.
  void Get(Use use);
  // Reports that a server refused the credential, which brings its renewal forward.
  void Doubt();

 private:
  void Renew();
  void Settle(const Result<Credential>& fetched);
  void RenewAfter(Seconds delay);

  EventLoop& loop_;
  Fetch fetch_;
  Timer timer_;
  TimePoint fetched_at_;
  TimePoint renew_at_;
  Seconds back_off_ = 1s;
  Result<Credential> current_ = Credential{.expires = {}};
  std::weak_ptr<std::vector<Use>> waiting_;  // Belongs to the fetch in progress.
};

// How long to keep a credential that has `left` to run.
Seconds TimeToRenewal(Seconds left);

// Asks the server at `url`, each time with a new request, and reads the credential from the body of a 200.
// `source` names the server in errors.
Identity::Fetch FetchOverHttp(EventLoop& loop, std::string source, const std::string& url,
                              std::function<Result<Request>()> request,
                              std::function<std::optional<Credential>(const std::string&)> read);

// A file's text, without the white space around it.
Result<std::string> ReadToken(const std::filesystem::path& file);

}  // namespace spillway::net
