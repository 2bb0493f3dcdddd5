#include "lib/net/socket.h"

#include <netinet/tcp.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <optional>

#include "lib/net/address_book.h"
#include "lib/net/hang_up_watch.h"

namespace spillway::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Naming the executor spares each operation the type-erased one's indirection.
using Executor = asio::io_context::executor_type;
using TcpStream = asio::basic_stream_socket<tcp, Executor>;
using TlsStream = asio::ssl::stream<TcpStream>;

// The kernel would otherwise keep megabytes for each client that does not read, outside any limit of ours.
constexpr int kMaxUnsentBytes = 256 << 10;
// Connections that wait to be accepted. The default is 128 with older C headers, and a burst beyond that is
// reset. The kernel caps this at net.core.somaxconn.
constexpr int kBacklog = 65'535;

// Failure here only means that the peer has gone, which the next read reports.
void Ignore(error_code /*error*/) {}

// NAT gateways forget a connection that is silent for four minutes or so, and some then drop its packets.
void KeepAlive(TcpStream& stream) {
  constexpr int kSilentSeconds = 60;
  error_code error;
  Ignore(stream.set_option(asio::socket_base::keep_alive(true), error));
  setsockopt(stream.native_handle(), IPPROTO_TCP, TCP_KEEPIDLE, &kSilentSeconds, sizeof kSilentSeconds);
}

std::array<asio::const_buffer, 2> Buffers(std::string_view head, std::string_view body) {
  return {asio::buffer(head), asio::buffer(body)};
}

template <typename Stream>
class StreamSocket final : public Socket {
 public:
  explicit StreamSocket(Stream stream) : stream_(std::move(stream)) {
    hang_up_.emplace(stream_.get_executor().context(), stream_.lowest_layer().native_handle());
    error_code error;
    Ignore(stream_.lowest_layer().set_option(tcp::no_delay(true), error));
    Ignore(stream_.lowest_layer().non_blocking(true, error));
  }

  void Read(std::span<char> space, std::shared_ptr<Owner> owner) override {
    if (hang_up_) hang_up_->SetReading(true);
    stream_.async_read_some(asio::buffer(space.data(), space.size()),
                            [this, owner = std::move(owner)](error_code, size_t bytes) {
                              if (hang_up_) hang_up_->SetReading(false);
                              owner->OnRead(bytes);
                            });
  }

  void WriteNow(std::string_view& head, std::string_view& body) override {
    if constexpr (std::is_same_v<Stream, TcpStream>) {
      error_code error;
      const size_t written = body.empty() ? stream_.write_some(asio::buffer(head), error)
                                          : stream_.write_some(Buffers(head, body), error);
      const size_t of_head = std::min(written, head.size());
      head.remove_prefix(of_head);
      body.remove_prefix(written - of_head);
    }
  }

  void Write(std::string_view head, std::string_view body, std::shared_ptr<Owner> owner) override {
    // Asio's default completion condition would write only 64 KiB in each system call.
    const auto all_at_once = [](error_code error, size_t) { return error ? 0 : SIZE_MAX; };
    asio::async_write(stream_, Buffers(head, body), all_at_once,
                      [owner = std::move(owner)](error_code error, size_t) { owner->OnWritten(!error); });
  }

  void StopWriting() override {
    error_code error;
    Ignore(stream_.lowest_layer().shutdown(tcp::socket::shutdown_send, error));
  }

  void Close() override {
    hang_up_.reset();
    error_code error;
    Ignore(stream_.lowest_layer().close(error));
  }

 private:
  Stream stream_;
  std::optional<HangUpWatch::Entry> hang_up_;  // Set until the socket is closed.
};

class TcpListener final : public Listener {
 public:
  TcpListener(EventLoop& loop, const tcp::endpoint& endpoint, Accept accept)
      : acceptor_(loop.context().get_executor(), endpoint),
        is_ipv6_(endpoint.address().is_v6()),
        accept_(std::move(accept)),
        pause_(loop, [this] { Await(); }) {
    acceptor_.listen(kBacklog);
    acceptor_.non_blocking(true);
    Await();
  }

  [[nodiscard]] int port() const override { return acceptor_.local_endpoint().port(); }
  void AcceptWaiting() override { Ignore(AcceptUntilError()); }

 private:
  error_code AcceptUntilError() {
    error_code error;
    for (TcpStream stream = acceptor_.accept(error); !error; stream = acceptor_.accept(error)) {
      setsockopt(stream.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMaxUnsentBytes,
                 sizeof kMaxUnsentBytes);
      accept_(std::make_shared<Accepted>(stream.release(), is_ipv6_));
    }
    return error;
  }

  void Await() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this, alive = std::weak_ptr(alive_)](error_code) {
      if (alive.expired()) return;
      if (AcceptUntilError() == asio::error::would_block) {
        Await();
      } else {
        pause_.FireAfter(50ms);  // Running out of descriptors would otherwise spin.
      }
    });
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  bool is_ipv6_;
  Accept accept_;
  Timer pause_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// One attempt to resolve, connect and shake hands.
class Dial : public std::enable_shared_from_this<Dial> {
 public:
  // `book` is null if the host is an address.
  Dial(EventLoop& loop, Url url, const std::shared_ptr<AddressBook>& book,
       std::shared_ptr<asio::ssl::context> trust, Connector::Done done)
      : url_(std::move(url)),
        is_named_(book != nullptr),
        book_(book),
        trust_(std::move(trust)),
        done_(std::move(done)),
        stream_(loop.context().get_executor()),
        timeout_(loop, [this] { GiveUp("timed out"); }) {}

  void Start(Seconds timeout) {
    timeout_.FireAfter(timeout);
    if (!is_named_) return Connect({url_.host});
    book_.lock()->Get([self = shared_from_this()](const Result<AddressBook::Addresses>& found) {
      if (self->done_) found.ok() ? self->Connect(*found) : self->GiveUp(found.error().message);
    });
  }

 private:
  void Connect(const AddressBook::Addresses& addresses) {
    std::vector<tcp::endpoint> endpoints;
    for (const std::string& address : addresses)
      endpoints.emplace_back(asio::ip::make_address(address), static_cast<uint16_t>(url_.port));
    asio::async_connect(stream_, endpoints,
                        [self = shared_from_this()](error_code error, const tcp::endpoint&) {
                          if (!self->GoesOn(error)) return;
                          KeepAlive(self->stream_);
                          if (self->trust_) {
                            self->ShakeHands();
                          } else {
                            self->Finish(std::move(self->stream_));
                          }
                        });
  }

  void ShakeHands() {
    tls_ = std::make_unique<TlsStream>(std::move(stream_), *trust_);
    SSL* ssl = tls_->native_handle();
    if (is_named_) SSL_set_tlsext_host_name(ssl, url_.host.c_str());
    if (SSL_set1_host(ssl, url_.host.c_str()) != 1) {
      GiveUp("no certificate can have that name");
      return;
    }
    tls_->async_handshake(TlsStream::client, [self = shared_from_this(), ssl](error_code error) {
      if (const auto verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
        self->GiveUp(
            std::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict)));
      } else if (self->GoesOn(error)) {
        self->Finish(std::move(*self->tls_));
      }
    });
  }

  bool GoesOn(error_code error) {
    if (error) GiveUp(error.message());
    return done_ != nullptr;
  }

  template <typename Stream>
  void Finish(Stream stream) {
    timeout_.Cancel();
    std::unique_ptr<Socket> socket = std::make_unique<StreamSocket<Stream>>(std::move(stream));
    std::exchange(done_, nullptr)(std::move(socket));
  }

  void GiveUp(std::string_view why) {
    if (!done_) return;
    if (const auto book = book_.lock()) book->Doubt();
    error_code error;
    Ignore((tls_ ? tls_->next_layer() : stream_).close(error));
    std::exchange(done_, nullptr)(Fail("cannot connect to {}: {}", url_.Authority(), why));
  }

  Url url_;
  bool is_named_;
  std::weak_ptr<AddressBook> book_;  // It holds this while they wait for a lookup.
  std::shared_ptr<asio::ssl::context> trust_;
  Connector::Done done_;
  TcpStream stream_;
  std::unique_ptr<TlsStream> tls_;
  Timer timeout_;
};

class TcpConnector final : public Connector {
 public:
  TcpConnector(EventLoop& loop, Url url, Speaks speaks) : loop_(loop), url_(std::move(url)) {
    error_code is_a_name;
    asio::ip::make_address(url_.host, is_a_name);
    if (is_a_name) book_ = std::make_shared<AddressBook>(loop, AddressBook::ByDns(loop, url_.host));
    if (!url_.tls) return;
    trust_ = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
    trust_->set_verify_mode(asio::ssl::verify_peer);
    SSL_CTX_set_min_proto_version(trust_->native_handle(), TLS1_2_VERSION);
    trust_->set_default_verify_paths();
    constexpr std::array<unsigned char, 3> kOnlyHttp2{2, 'h', '2'};
    if (speaks == Speaks::kHttp2)
      SSL_CTX_set_alpn_protos(trust_->native_handle(), kOnlyHttp2.data(), kOnlyHttp2.size());
  }

  void Connect(Seconds timeout, Done done) override {
    std::make_shared<Dial>(loop_, url_, book_, trust_, std::move(done))->Start(timeout);
  }

 private:
  EventLoop& loop_;
  Url url_;
  std::shared_ptr<AddressBook> book_;
  std::shared_ptr<asio::ssl::context> trust_;
};

}  // namespace

Accepted::~Accepted() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::unique_ptr<Socket> Accepted::TakeFor(EventLoop& loop) {
  TcpStream stream(loop.context().get_executor());
  error_code error;  // A stream that could not be given the descriptor fails its first read.
  if (!stream.assign(is_ipv6_ ? tcp::v6() : tcp::v4(), descriptor_, error)) descriptor_ = -1;
  return std::make_unique<StreamSocket<TcpStream>>(std::move(stream));
}

Result<std::unique_ptr<Listener>> Listener::Open(EventLoop& loop, const std::string& address, int port,
                                                 Accept accept) try {
  const tcp::endpoint endpoint(asio::ip::make_address(address), static_cast<uint16_t>(port));
  return {std::make_unique<TcpListener>(loop, endpoint, std::move(accept))};
} catch (const boost::system::system_error& error) {
  return Fail("cannot listen on {} port {}: {}", address, port, error.code().message());
}

std::unique_ptr<Connector> Connector::Make(EventLoop& loop, const Url& url, Speaks speaks) {
  return std::make_unique<TcpConnector>(loop, url, speaks);
}

}  // namespace spillway::net
