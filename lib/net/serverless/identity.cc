#include "lib/net/serverless/identity.h"

#include <spdlog/spdlog.h>

#include "lib/api/yaml.h"

namespace spillway::net {
namespace {

constexpr Seconds kFetchTimeout = 10s;
constexpr Seconds kLongestBackOff = 30s;
constexpr Seconds kTrustedFor = 5s;  // A missing permission must not cause a fetch for every call.

// Expiry is the cloud's time of day, which the loop's clock does not follow.
Seconds TimeLeft(const Credential& credential) {
  return credential.expires - std::chrono::system_clock::now();
}

bool IsUsable(const Result<Credential>& credential) { return credential.ok() && TimeLeft(*credential) > 0s; }

}  // namespace

// Metadata servers hand out the same credential until it is nearly spent, so each wait halves what is left.
Seconds TimeToRenewal(Seconds left) { return std::max({left - 15min, left / 2, Seconds(1s)}); }

std::shared_ptr<Identity> Identity::Start(EventLoop& loop, Fetch fetch) {
  auto identity = std::make_shared<Identity>(loop, std::move(fetch));
  identity->Renew();
  return identity;
}

Identity::Identity(EventLoop& loop, Fetch fetch)
    : loop_(loop), fetch_(std::move(fetch)), timer_(loop, [this] { Renew(); }) {}

void Identity::Get(Use use) {
  if (!current_.ok() || IsUsable(current_)) return use(current_);
  if (const auto waiting = waiting_.lock()) return waiting->push_back(std::move(use));
  use(Fail("the credentials have expired"));
}

void Identity::Doubt() {
  if (waiting_.expired() && fetched_at_ + kTrustedFor < renew_at_)
    RenewAfter(fetched_at_ + kTrustedFor - loop_.Now());
}

void Identity::Renew() {
  const auto waiting = std::make_shared<std::vector<Use>>();
  waiting_ = waiting;
  fetch_([weak = weak_from_this(), waiting](const Result<Credential>& fetched) {
    const std::shared_ptr<Identity> self = weak.lock();
    if (!self) return;
    self->waiting_.reset();
    const bool stale = fetched.ok() && !IsUsable(fetched);
    self->Settle(stale ? Fail("the credentials came expired; check this machine's clock") : fetched);
    for (const Use& use : std::exchange(*waiting, {})) use(self->current_);
  });
}

void Identity::Settle(const Result<Credential>& fetched) {
  fetched_at_ = loop_.Now();
  if (fetched.ok()) {
    current_ = fetched;
    back_off_ = 1s;
    return RenewAfter(TimeToRenewal(TimeLeft(*fetched)));
  }
  if (IsUsable(current_)) {
    spdlog::warn("cannot renew credentials: {}", fetched.error().message);
  } else {
    current_ = fetched;
  }
  RenewAfter(std::exchange(back_off_, std::min(2 * back_off_, kLongestBackOff)));
}

void Identity::RenewAfter(Seconds delay) {
  renew_at_ = loop_.Now() + delay;
  timer_.FireAt(renew_at_);
}

Identity::Fetch FetchOverHttp(EventLoop& loop, std::string source, const std::string& url,
                              std::function<Result<Request>()> request,
                              std::function<std::optional<Credential>(const std::string&)> read) {
  const auto failure = [source = std::move(source)](std::string_view why) {
    return Fail("{}: {}", source, why);
  };
  const Result<Url> server = ParseUrl(url);
  if (!server.ok())
    return [error = failure(server.error().message)](const Identity::Use& use) { use(error); };

  const auto client = std::make_shared<HttpClient>(loop, *server, ClientOptions{.max_body_bytes = 1 << 20});
  return [client, failure, has_path = !server->path.empty(), request = std::move(request),
          read = std::move(read)](const Identity::Use& use) {
    Result<Request> asking = request();
    if (!asking.ok()) return use(failure(asking.error().message));
    if (!has_path && asking->target.empty()) asking->target = "/";
    client->Send(*std::move(asking), kFetchTimeout, [failure, read, use](const Result<Response>& response) {
      if (!response.ok()) return use(failure(response.error().message));
      if (response->status != 200) {
        std::string complaint = response->body.substr(0, 500);
        std::ranges::replace(complaint, '\n', ' ');
        return use(failure(std::format("status {}: {}", response->status, complaint)));
      }
      const std::optional<Credential> credential = read(response->body);
      use(credential ? Result<Credential>(*credential) : failure("its answer holds no credentials"));
    });
  };
}

Result<std::string> ReadToken(const std::filesystem::path& file) {
  constexpr std::string_view kSpace = " \t\r\n";
  const Result<std::string> text = ReadSmallFile(file);
  if (!text.ok()) return text.error();
  const size_t start = text->find_first_not_of(kSpace);
  if (start == std::string::npos) return Fail("{} is empty", file.string());
  return text->substr(start, text->find_last_not_of(kSpace) + 1 - start);
}

}  // namespace spillway::net
