#include "lib/net/address_book.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <utility>

namespace spillway::net {
namespace {

// The system's resolver does not tell a record's lifetime. This is as long as CoreDNS keeps one by default.
constexpr Seconds kRenewal = 30s;

}  // namespace

struct AddressBook::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, LookUp given) : look_up(std::move(given)), renewal(loop, [this] { Renew(); }) {}

  void Renew() {
    if (std::exchange(is_looking, true)) return;
    look_up([self = shared_from_this()](const Result<Addresses>& found) {
      self->is_looking = false;
      if (found.ok()) self->addresses = *found;
      self->renewal.FireAfter(kRenewal);
      for (const Done& done : std::exchange(self->waiting, {})) done(found);
    });
  }

  LookUp look_up;
  Timer renewal;
  Addresses addresses;
  std::vector<Done> waiting;
  bool is_looking = false;
};

AddressBook::LookUp AddressBook::ByDns(EventLoop& loop, std::string host) {
  return [&loop, host = std::move(host)](Done done) {
    const auto resolver = std::make_shared<boost::asio::ip::tcp::resolver>(loop.context());
    resolver->async_resolve(
        host, "", [resolver, done = std::move(done)](boost::system::error_code error, const auto& found) {
          if (error) return done(Fail("{}", error.message()));
          Addresses addresses;
          for (const auto& entry : found) addresses.push_back(entry.endpoint().address().to_string());
          done(addresses);
        });
  };
}

AddressBook::AddressBook(EventLoop& loop, LookUp look_up)
    : state_(std::make_shared<State>(loop, std::move(look_up))) {
  state_->Renew();
}

AddressBook::~AddressBook() = default;

void AddressBook::Get(Done done) {
  if (!state_->addresses.empty()) return done(state_->addresses);
  state_->waiting.push_back(std::move(done));
  state_->Renew();
}

void AddressBook::Doubt() { state_->Renew(); }

}  // namespace spillway::net
