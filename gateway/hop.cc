#include "gateway/hop.h"

#include <spdlog/spdlog.h>

#include <cmath>
#include <unordered_set>

#include "lib/protocols/json_text.h"

namespace spillway::gateway {
namespace {

constexpr std::string_view kRemainingHeader = "Spillway-Remaining-Microseconds";

constexpr Seconds kProbeInterval = 250ms;
constexpr Seconds kProbeTimeout = 2s;

}  // namespace

std::optional<HopNote> ReadHopNote(const net::Headers& headers, std::string_view pass) {
  if (pass.empty() || headers.Find(kPassHeader) != pass) return std::nullopt;
  const std::optional<int64_t> remaining = protocols::ReadNumber<int64_t>(headers.Get(kRemainingHeader));
  return HopNote{.is_probe = !remaining, .remaining = std::chrono::microseconds(remaining.value_or(0))};
}

// The connections to one leader. After a change of leader, the link lives on and keeps probing while it still
// has forwarded requests.
class Hop::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(net::EventLoop& loop, Peer leader, const Url& url)
      : peer(std::move(leader)),
        client(loop, url, {.connect_timeout = kProbeTimeout}),
        loop_(loop),
        next_probe_(loop, [this] { Probe(); }) {
    next_probe_.FireAfter(kProbeInterval);
  }

  void SetWorks(bool now_works, std::string_view problem) {
    if (std::exchange(works, now_works) == now_works) return;
    if (works) spdlog::info("forwarding to the gateway at {} again", peer.address);
    if (!works) spdlog::warn("dispatching here, as the leading gateway failed: {}", problem);
  }

  Peer peer;
  net::HttpClient client;
  bool works = true;
  std::unordered_set<std::shared_ptr<Exchange>> unanswered;

 private:
  void Probe() {
    client.Send({.method = "GET", .target = "/", .headers = {{kPassHeader, peer.pass}}}, kProbeTimeout,
                [link = weak_from_this(), sent = loop_.Now()](const Result<net::Response>& response) {
                  if (const auto self = link.lock()) self->OnProbed(response, sent);
                });
  }

  void OnProbed(const Result<net::Response>& response, TimePoint sent) {
    next_probe_.FireAfter(kProbeInterval);
    SetWorks(response.ok() && response->status == 204,
             response.ok() ? "it is not serving" : response.error().message);
    // A leader that refuses at once may be draining, and will still answer the requests that it has. A silent
    // leader will not, so its requests are taken back.
    if (response.ok() || loop_.Now() - sent < kProbeTimeout / 2) return;
    for (const std::shared_ptr<Exchange>& exchange : std::exchange(unanswered, {})) {
      if (const std::shared_ptr<Relay> relay = exchange->relay.lock()) relay->Stop();
    }
  }

  net::EventLoop& loop_;
  net::Timer next_probe_;
};

// One request that is being forwarded to the leader.
class Hop::Forwarding final : public Relay, public std::enable_shared_from_this<Forwarding> {
 public:
  Forwarding(std::shared_ptr<Link> link, std::shared_ptr<Exchange> exchange,
             std::shared_ptr<net::Buffers> buffers, const Done& done)
      : Relay(std::move(buffers)), link_(std::move(link)), exchange_(std::move(exchange)), done_(done) {}

  void Start(Seconds remaining) {
    const net::Request& request = exchange_->request;
    // The gateway's headers go first, so that the leader finds them and not any that the client forged.
    net::Headers headers{{kPassHeader, link_->peer.pass},
                         {kRemainingHeader, std::to_string(std::llround(remaining / 1us))}};
    headers.Add(request.headers);
    exchange_->relay = weak_from_this();
    link_->unanswered.insert(exchange_);
    // There is no timeout: the leader's queue and calls have their own, and probes detect a
    // leader that hangs.
    net::RequestView view = net::ViewOf(request, /*repeatable=*/false);
    view.headers = headers.text();
    Track(link_->client.Send(view, Seconds(kUnlimited), shared_from_this()));
  }

 private:
  bool OnHead(int status, const net::Headers& headers, bool sized) override {
    if (sized) return false;
    link_->unanswered.erase(exchange_);
    StartStream(*exchange_, status, headers);
    return true;
  }

  void OnEnd(Result<net::Response> response) override {
    link_->unanswered.erase(exchange_);
    exchange_->relay.reset();
    const bool over = streaming() || exchange_->abandoned;
    const bool has_no_room = !response.ok() && response.error().code == kNoRoom;
    if (has_no_room)
      response = ErrorResponse(*exchange_->protocol, {.message = response.error().message, .code = 503});
    const bool answered = over || response.ok();
    if (!answered) {
      exchange_->may_have_run = response.error().code != net::kUnreachable;
      link_->SetWorks(false, response.error().message);
    } else if (!over) {
      exchange_->responder.Send(*std::move(response));
    }
    done_(exchange_, answered);
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<Exchange> exchange_;
  const Done& done_;
};

Hop::Hop(net::EventLoop& loop, Done done) : loop_(loop), done_(std::move(done)) {}

void Hop::SetLeader(const std::optional<Peer>& leader) {
  if (link_ && link_->peer == leader) return;
  link_.reset();
  if (!leader) return;
  if (const Result<Url> url = ParseUrl("http://" + leader->address); url.ok()) {
    link_ = std::make_shared<Link>(loop_, *leader, *url);
  }
}

bool Hop::IsOpen() const { return link_ && link_->works; }

void Hop::Forward(std::shared_ptr<Exchange> exchange, Seconds remaining,
                  std::shared_ptr<net::Buffers> buffers) {
  std::make_shared<Forwarding>(link_, std::move(exchange), std::move(buffers), done_)->Start(remaining);
}

}  // namespace spillway::gateway
