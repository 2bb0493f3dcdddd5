#include "gateway/hop.h"

#include <spdlog/spdlog.h>

#include <cmath>
#include <unordered_set>

#include "lib/protocols/json_text.h"

namespace spillway::gateway {
namespace {

constexpr std::string_view kRemainingHeader = "Spillway-Remaining-Microseconds";

constexpr std::string_view kSeatHeader = "Spillway-Seat";

constexpr Seconds kProbeInterval = 250ms;
constexpr Seconds kProbeTimeout = 2s;

}  // namespace

std::optional<HopNote> ReadHopNote(const net::Headers& headers, std::string_view pass) {
  if (pass.empty() || headers.Find(kPassHeader) != pass) return std::nullopt;
  const std::optional<int64_t> remaining = protocols::ReadNumber<int64_t>(headers.Get(kRemainingHeader));
  return HopNote{.seat = protocols::ReadNumber<size_t>(headers.Get(kSeatHeader)).value_or(0),
                 .is_probe = !remaining,
                 .remaining = std::chrono::microseconds(remaining.value_or(0))};
}

net::Headers HeadersFor(const Peer& peer) {
  return {{kPassHeader, peer.pass}, {kSeatHeader, std::to_string(peer.seat)}};
}

// The gateway's headers go first, so that the peer finds them and not any that the client forged.
net::Headers HeadersFor(const Peer& peer, Seconds remaining, const net::Headers& headers) {
  net::Headers all = HeadersFor(peer);
  all.Add(kRemainingHeader, std::to_string(std::llround(remaining / 1us)));
  all.Add(headers);
  return all;
}

// The connections to one peer. When that no longer dispatches, the link lives on and keeps probing while it
// still has forwarded requests.
class Hop::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(net::EventLoop& loop, Peer other, const Url& url, const Callbacks& callbacks)
      : peer(std::move(other)),
        client(loop, url, {.connect_timeout = kProbeTimeout}),
        loop_(loop),
        callbacks_(callbacks),
        next_probe_(loop, [this] { Probe(); }) {
    next_probe_.FireAfter(kProbeInterval);
  }

  void SetWorks(bool now_works, std::string_view problem) {
    if (std::exchange(works, now_works) == now_works) return;
    if (works) spdlog::info("forwarding to the gateway at {} again", peer.address);
    if (!works)
      spdlog::warn("dispatching without the gateway at {}, which failed: {}", peer.address, problem);
    callbacks_.changed();
  }

  Peer peer;
  net::HttpClient client;
  bool works = true;
  std::unordered_set<std::shared_ptr<Exchange>> unanswered;

 private:
  void Probe() {
    client.Send({.method = "GET", .target = "/", .headers = HeadersFor(peer)}, kProbeTimeout,
                [link = weak_from_this(), sent = loop_.Now()](const Result<net::Response>& response) {
                  if (const auto self = link.lock()) self->OnProbed(response, sent);
                });
  }

  void OnProbed(const Result<net::Response>& response, TimePoint sent) {
    next_probe_.FireAfter(kProbeInterval);
    SetWorks(response.ok() && response->status == 204,
             response.ok() ? "it is not serving" : response.error().message);
    if (response.ok()) {
      callbacks_.heard(peer.name,
                       protocols::ReadNumber<double>(response->headers.Get(kRateHeader)).value_or(0));
    }
    // A peer that refuses at once may be draining, and will still answer the requests that it has. A silent
    // one will not, so its requests are taken back.
    if (response.ok() || loop_.Now() - sent < kProbeTimeout / 2) return;
    for (const std::shared_ptr<Exchange>& exchange : std::exchange(unanswered, {})) {
      if (const std::shared_ptr<Relay> relay = exchange->relay.lock()) relay->Stop();
    }
  }

  net::EventLoop& loop_;
  const Callbacks& callbacks_;
  net::Timer next_probe_;
};

// One request that is being forwarded.
class Hop::Forwarding final : public Relay, public std::enable_shared_from_this<Forwarding> {
 public:
  Forwarding(std::shared_ptr<Link> link, std::shared_ptr<Exchange> exchange,
             std::shared_ptr<net::Buffers> buffers, const Callbacks& callbacks)
      : Relay(std::move(buffers)),
        link_(std::move(link)),
        exchange_(std::move(exchange)),
        callbacks_(callbacks) {}

  void Start(Seconds remaining) {
    const net::Request& request = exchange_->request;
    const net::Headers headers = HeadersFor(link_->peer, remaining, request.headers);
    exchange_->relay = weak_from_this();
    link_->unanswered.insert(exchange_);
    // There is no timeout: the peer's queue and calls have their own, and probes detect one that hangs.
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
    callbacks_.done(exchange_, answered);
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<Exchange> exchange_;
  const Callbacks& callbacks_;
};

void Hop::SetPeers(const std::vector<Peer>& peers) {
  std::erase_if(links_,
                [&](const auto& entry) { return std::ranges::count(peers, entry.second->peer) == 0; });
  for (const Peer& peer : peers) {
    if (!links_.contains(peer.name)) {
      links_[peer.name] =
          std::make_shared<Link>(loop_, peer, *ParseUrl("http://" + peer.address), callbacks_);
    }
  }
}

bool Hop::HasFailed(const Peer& peer) const {
  const auto link = links_.find(peer.name);
  return link != links_.end() && link->second->peer == peer && !link->second->works;
}

void Hop::Forward(const std::string& seat, std::shared_ptr<Exchange> exchange, Seconds remaining,
                  std::shared_ptr<net::Buffers> buffers) {
  std::make_shared<Forwarding>(links_.at(seat), std::move(exchange), std::move(buffers), callbacks_)
      ->Start(remaining);
}

}  // namespace spillway::gateway
