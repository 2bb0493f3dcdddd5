#include "lib/net/serverless/function.h"

#include "lib/api/names.h"
#include "lib/net/serverless/provider.h"
#include "lib/text/encodings.h"

namespace spillway::net {
namespace {

// Connections outlast the usual time between warm-ups, so that a surge finds one for each warm instance.
constexpr Seconds kIdleTimeout = 15min;

// A mounted Secret, as a header. The kubelet replaces the file when the Secret changes.
class MountedHeader {
 public:
  explicit MountedHeader(SecretHeader header) : header_(std::move(header)) {}

  Result<> AddTo(Headers& headers, TimePoint now) {
    if (now >= next_read_) {
      const std::string folder = EnvironmentVariable("SPILLWAY_SECRETS_FOLDER");
      value_ = ReadToken((folder.empty() ? kSecretsFolder : folder) + "/" + header_.File());
      next_read_ = now + 1s;
    }
    if (!value_.ok())
      return Fail("key {} of Secret {}: {}", header_.key, header_.secret, value_.error().message);
    headers.Set(header_.name, header_.prefix + *value_);
    return {};
  }

 private:
  SecretHeader header_;
  Result<std::string> value_;
  TimePoint next_read_;
};

NewProvider ProviderFor(const Access& access, const Url& url) {
  if (url.grpc && (access.provider == "AwsLambda" || access.provider == kHostedApi))
    return Fail("the provider {} has no gRPC; use https://", access.provider);
  if (access.provider == "AwsLambda") return AwsLambda(url, access.auth);
  if (access.provider == "CloudRun") return CloudRun(url, access.auth);
  if (access.provider == "Knative") return Knative();
  if (access.provider == kHostedApi) return HostedApi(url, access.auth);
  if (access.provider == "Http") return std::make_unique<Provider>();
  return Fail("this release has no provider {}", access.provider);
}

// Whether what is sent to `url` is encrypted, or else stays within the machine or the cluster.
bool IsPrivate(const Url& url) {
  const std::string& host = url.host;
  const bool loopback =
      host == "localhost" || host == "::1" ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  return url.tls || loopback || host.ends_with(".svc") || host.ends_with(".svc.cluster.local");
}

}  // namespace

struct Function::State {
  State(EventLoop& event_loop, const Url& url)
      : loop(event_loop), client(loop, url, {.idle_timeout = kIdleTimeout}) {}

  EventLoop& loop;
  HttpClient client;
  std::unique_ptr<Provider> provider;
  std::shared_ptr<Identity> identity;  // Null if calls need none.
  std::optional<MountedHeader> header;
  bool sends_callers_credentials = false;
};

namespace {

// One call: it waits for credentials, is prepared and sent, and has its answer interpreted.
class Invocation final : public Receiver,
                         public Call::Control,
                         public std::enable_shared_from_this<Invocation> {
 public:
  Invocation(std::shared_ptr<Function::State> function, const RequestView& request, Seconds timeout,
             std::shared_ptr<Receiver> receiver)
      : function_(std::move(function)),
        request_{.method = std::string(request.method),
                 .target = std::string(request.target),
                 .headers = Headers::FromText(request.headers),
                 .callers_body = request.body},
        repeatable_(request.repeatable),
        carriage_(request.carriage),
        deadline_(function_->loop.Now() + timeout),
        receiver_(std::move(receiver)) {}

  void Start() {
    if (!function_->identity) return Send(nullptr);
    function_->identity->Get([self = shared_from_this()](const Result<Credential>& credential) {
      if (credential.ok()) {
        self->Send(&*credential);
      } else {
        self->GiveUp(credential.error());
      }
    });
  }

  void Cancel() override {
    cancelled_ = true;
    call_.Cancel();
  }
  void Pause() override { call_.Pause(); }
  void Resume() override { call_.Resume(); }

 private:
  void Send(const Credential* credential) {
    if (cancelled_) return;
    const TimePoint now = function_->loop.Now();
    if (function_->header) {
      if (const Result<> added = function_->header->AddTo(request_.headers, now); !added.ok())
        return GiveUp(added.error());
    }
    function_->provider->Prepare(request_, credential);
    call_ = function_->client.Send({.method = request_.method,
                                    .target = request_.target,
                                    .headers = request_.headers.text(),
                                    .body = request_.body(),
                                    .repeatable = repeatable_,
                                    .carriage = carriage_},
                                   deadline_ - now, shared_from_this());
  }

  void GiveUp(const Error& why) {
    function_->loop.Post([self = shared_from_this(), message = why.message] {
      if (!self->cancelled_) self->receiver_->OnDone(Error{.message = message, .code = kUnreachable});
    });
  }

  bool OnHead(int status, const Headers& headers, bool sized) override {
    return status < 300 && function_->provider->Streams() && receiver_->OnHead(status, headers, sized);
  }

  void OnPiece(std::string_view piece) override { receiver_->OnPiece(piece); }

  void OnBuffered(size_t bytes) override { receiver_->OnBuffered(bytes); }

  void OnDone(Result<Response> response) override {
    if (!response.ok()) return receiver_->OnDone(std::move(response));
    const int status = response->status;
    Result<Response> answer = function_->provider->Interpret(*std::move(response));
    if (status == 401 || status == 403) {
      // If no caller's credentials were sent, it can only be ours that are refused.
      if (answer.ok() && !function_->sends_callers_credentials)
        answer = PlatformFailure("the endpoint", status, "check its `auth`");
      if (!answer.ok() && function_->identity) function_->identity->Doubt();
    }
    receiver_->OnDone(std::move(answer));
  }

  std::shared_ptr<Function::State> function_;
  Outgoing request_;
  bool repeatable_;
  Carriage carriage_;
  TimePoint deadline_;
  std::shared_ptr<Receiver> receiver_;
  Call call_;
  bool cancelled_ = false;
};

}  // namespace

Error PlatformFailure(std::string_view platform, int status, std::string_view detail) {
  return {.message = std::format("{} answered {}: {}", platform, status, detail),
          .code = status >= 400 && status < 500 ? kUnreachable : kBroken};
}

Result<Function> Function::At(EventLoop& loop, const Access& access) {
  const Result<Url> url = ParseUrl(access.url);
  if (!url.ok()) return url.error();
  NewProvider provider = ProviderFor(access, *url);
  if (!provider.ok()) return provider.error();
  Identity::Fetch fetch = (*provider)->CredentialSource(loop);
  if ((fetch || access.auth.header) && !IsPrivate(*url))
    return Fail("credentials would go to {} unencrypted; use https://", url->host);

  auto state = std::make_shared<State>(loop, *url);
  state->provider = *std::move(provider);
  state->sends_callers_credentials = access.auth.forward_credentials;
  if (access.auth.header) state->header.emplace(*access.auth.header);
  if (fetch) state->identity = Identity::Start(loop, std::move(fetch));
  return Function(std::move(state));
}

bool Function::HasItsSecret() const {
  Headers unused;
  return !state_->header || state_->header->AddTo(unused, state_->loop.Now()).ok();
}

Call Function::Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver) {
  const auto invocation = std::make_shared<Invocation>(state_, request, timeout, std::move(receiver));
  invocation->Start();
  return Call(invocation);
}

Call Function::Send(Request request, Seconds timeout, HttpClient::Done done) {
  const auto receiver = std::make_shared<OwningReceiver>(std::move(request), std::move(done));
  return Send(receiver->View(), timeout, receiver);
}

}  // namespace spillway::net
