#include "lib/kube/http.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_EXPECT_100_THRESHOLD 0  // Never: asking first would add a round trip to most writes.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include <csignal>

#include "lib/kube/clock.h"
#include "lib/text/url.h"

namespace spillway::kube {
namespace {

constexpr Seconds kConnectTimeout = 10s;
// How long a client of our own server may be silent. On a busy node a kubelet can stall between connecting
// and asking, so this is longer than any probe's timeout.
constexpr std::chrono::seconds kSilentClient = 10s;
// Each connection holds a thread, so there are enough for many silent ones beside the probes.
constexpr size_t kMaxServerThreads = 64;
constexpr size_t kMaxErrorBytes = 64 << 10;

std::unique_ptr<httplib::ClientImpl> MakeTlsClient(const Peer& peer, const Url& url) {
  const std::string& name = peer.tls_server_name.empty() ? url.host : peer.tls_server_name;
  const httplib::SSLClient::PemMemory identity{.cert_pem = peer.client_certificate.c_str(),
                                               .cert_pem_len = peer.client_certificate.size(),
                                               .key_pem = peer.client_key.c_str(),
                                               .key_pem_len = peer.client_key.size()};
  auto client = peer.client_certificate.empty()
                    ? std::make_unique<httplib::SSLClient>(name, url.port)
                    : std::make_unique<httplib::SSLClient>(name, url.port, identity);
  if (name != url.host) {
    const std::string address = httplib::hosted_at(url.host);
    client->set_hostname_addr_map({{name, address.empty() ? url.host : address}});
  }
  client->load_ca_cert_store(peer.authority.data(), peer.authority.size());
  client->enable_server_certificate_verification(!peer.insecure);
  return client;
}

class Connection : public HttpConnection {
 public:
  Connection(std::unique_ptr<httplib::ClientImpl> client, Url url)
      : client_(std::move(client)), url_(std::move(url)) {
    client_->set_keep_alive(true);
    client_->set_tcp_nodelay(true);
    client_->set_path_encode(false);
    client_->set_socket_options([this](int socket) { Adopt(socket); });
  }
  ~Connection() override {
    if (socket_ >= 0) close(socket_);
  }

  Result<HttpReply> Send(const HttpRequest& request) override {
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(request.timeout);
    client_->set_connection_timeout(std::min<Seconds>(timeout, kConnectTimeout));
    client_->set_read_timeout(timeout);
    client_->set_write_timeout(timeout);

    HttpReply reply;
    stop_ = request.stop;
    const std::stop_callback on_stop(request.stop, [this] { Interrupt(); });
    const httplib::Result result = client_->send(Translate(request, reply));
    if (!result) return Fail("{}:{}: {}", url_.host, url_.port, httplib::to_string(result.error()));
    reply.status = result->status;
    reply.content_type = result->get_header_value("Content-Type");
    reply.retry_after = result->get_header_value("Retry-After");
    return reply;
  }

 private:
  httplib::Request Translate(const HttpRequest& request, HttpReply& reply) const {
    httplib::Request out;
    out.method = request.method;
    out.path = url_.path + request.path;
    out.body = request.body;
    out.set_header("User-Agent", "spillway");
    out.set_header("Accept", "application/json");
    if (!request.content_type.empty()) out.set_header("Content-Type", request.content_type);
    if (!request.bearer_token.empty()) out.set_header("Authorization", "Bearer " + request.bearer_token);
    out.response_handler = [&](const httplib::Response& response) {
      reply.status = response.status;
      return !request.stop.stop_requested();
    };
    const TimePoint deadline = SteadyNow() + request.timeout;
    out.content_receiver = [&, deadline](const char* data, size_t size, size_t /*offset*/, size_t /*total*/) {
      if (!request.on_data) {
        reply.body.append(data, size);
        return SteadyNow() < deadline;
      }
      if (reply.status == httplib::OK_200) return request.on_data({data, size});
      return reply.body.append(data, size).size() < kMaxErrorBytes;
    };
    return out;
  }

  // The library's own stop() waits for a connection attempt to time out. Shutting down a duplicate of its
  // socket ends any wait at once, and cannot hit a descriptor that has been closed and reused.
  void Adopt(int socket) {
    // Keep-alive probes find a peer that vanished without a word in half a minute.
    httplib::set_socket_opt(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    httplib::set_socket_opt(socket, IPPROTO_TCP, TCP_KEEPIDLE, 15);
    httplib::set_socket_opt(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
    httplib::set_socket_opt(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
    const std::scoped_lock lock(mutex_);
    if (socket_ >= 0) close(socket_);
    socket_ = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (stop_.stop_requested()) shutdown(socket, SHUT_RDWR);
  }

  void Interrupt() {
    const std::scoped_lock lock(mutex_);
    if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
  }

  const std::unique_ptr<httplib::ClientImpl> client_;
  const Url url_;
  std::stop_token stop_;
  std::mutex mutex_;
  int socket_ = -1;
};

class Server : public HttpServer {
 public:
  explicit Server(const Routes& routes) {
    server_.new_task_queue = [] {
      return std::make_unique<httplib::ThreadPool>(2, kMaxServerThreads, 256).release();
    };
    // A kept connection would hold a thread, and the probes would wait behind it.
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(kSilentClient.count());
    server_.set_read_timeout(kSilentClient);
    server_.set_payload_max_length(1024);
    server_.set_tcp_nodelay(true);
    // The default, SO_REUSEPORT, would let a second process share the port unnoticed.
    server_.set_socket_options(
        [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    for (const auto& [path, handler] : routes) {
      server_.Get(path, [handler](const httplib::Request& request, httplib::Response& response) {
        HttpReply reply = handler(request.params);
        response.status = reply.status;
        response.set_content(std::move(reply.body), reply.content_type);
      });
    }
  }
  ~Server() override { server_.stop(); }

  bool Listen(const std::string& address, int port) {
    if (port == 0) {
      port_ = server_.bind_to_any_port(address);
    } else if (server_.bind_to_port(address, port)) {
      port_ = port;
    }
    if (port_ < 0) return false;
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    return true;
  }

  [[nodiscard]] int port() const override { return port_; }

 private:
  httplib::Server server_;
  int port_ = -1;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpConnection>> HttpConnection::To(const Peer& peer) {
  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const Result<Url> url = ParseUrl(peer.url);
  if (!url.ok()) return Fail("\"{}\" is not an http or https URL", peer.url);
  auto client =
      url->tls ? MakeTlsClient(peer, *url) : std::make_unique<httplib::ClientImpl>(url->host, url->port);
  if (!client->is_valid()) return Fail("the client certificate and key for {} are not a PEM pair", url->host);
  if (!peer.proxy_url.empty()) {
    const Result<Url> proxy = ParseUrl(peer.proxy_url);
    if (!proxy.ok() || proxy->tls) return Fail("proxy-url must be http://HOST:PORT");
    client->set_proxy(proxy->host, proxy->port);
  }
  return {std::make_unique<Connection>(std::move(client), *url)};
}

Result<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address, int port,
                                                      const Routes& routes) {
  if (address.empty()) return Fail("an address to listen on is required");
  auto server = std::make_unique<Server>(routes);
  if (!server->Listen(address, port)) {
    return Fail("cannot listen on {}:{}: {}", address, port, std::generic_category().message(errno));
  }
  return {std::move(server)};
}

}  // namespace spillway::kube
