#pragma once

#include <functional>
#include <memory>

#include "lib/api/result.h"
#include "lib/net/buffers.h"
#include "lib/net/http_message.h"

namespace spillway::net {

// The way back to one request's client. There is a kind for each version of HTTP, and one between threads.
// Responder describes the methods.
class Stream {
 public:
  explicit Stream(std::shared_ptr<Buffers> buffers) : hold(std::move(buffers)) {}
  virtual ~Stream() = default;

  virtual void Send(Response response) = 0;
  virtual void StartStream(int status, const Headers& headers) = 0;
  virtual bool SendPiece(std::string_view piece, std::function<void()> caught_up) = 0;
  virtual void EndStream(const Headers& trailers) = 0;
  // Ends the answer so that the client knows that it is not whole.
  virtual void Cut() = 0;

  Hold hold;  // The bytes of the request, and then of the answer.
  std::function<void()> on_abandoned;
};

// The means to answer one request: by one call of Send, or by StartStream, SendPiece and EndStream. If it is
// destroyed before then the answer is cut, so that the client cannot take a part for the whole. Once the
// client has gone every call does nothing.
class Responder {
 public:
  Responder() = default;
  explicit Responder(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
  Responder(Responder&&) noexcept = default;
  Responder& operator=(Responder&& other) noexcept;
  ~Responder();

  // A gRPC client gets an answer that is not gRPC's as the error that it stands for.
  void Send(Response response) { Release()->Send(std::move(response)); }

  void StartStream(int status, const Headers& headers) { stream_->StartStream(status, headers); }
  // Sends `piece`, buffering what the client has not read yet. Returns false if the buffer has reached one
  // client's limit, and then calls `caught_up` once the client has read it all.
  bool SendPiece(std::string_view piece, std::function<void()> caught_up) {
    return stream_->SendPiece(piece, std::move(caught_up));
  }
  void EndStream(const Headers& trailers = {}) { Release()->EndStream(trailers); }

  // Calls `callback` if the client goes away unanswered, or its deadline passes, while this Responder exists.
  void OnAbandoned(std::function<void()> callback) { stream_->on_abandoned = std::move(callback); }
  // Counts `bytes` more against the server's limit on buffered bytes, for as long as the request's own body
  // counts. Fails if they do not fit.
  Result<> Reserve(size_t bytes);
  // Counts this request and its answer against `buffers`, in place of the server's. Fails if the request does
  // not fit there.
  Result<> CountAgainst(std::shared_ptr<Buffers> buffers);

 private:
  std::shared_ptr<Stream> Release();

  std::shared_ptr<Stream> stream_;
};

// The refusal of a request whose bytes do not fit.
Error BuffersFull();

}  // namespace spillway::net
