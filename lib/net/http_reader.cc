#include "lib/net/http_reader.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <vector>

#include "lib/net/resize/resize.h"

namespace spillway::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

// An idle connection holds one buffer of this size.
constexpr size_t kFirstBufferBytes = 2048;

// Beast checks the syntax and the framing; this keeps what it finds.
template <bool kIsRequest>
class Parser final : public http::basic_parser<kIsRequest> {
 public:
  Parser(HttpReader::Message& message, bool bodiless) : message_(message), bodiless_(bodiless) {
    this->skip(bodiless);
    this->body_limit(boost::none);
  }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       error_code& /*error*/) override {
    message_.method = method;
    message_.target = target;
    message_.is_http11 = version == 11;
  }

  void on_response_impl(int status, Text /*reason*/, int /*version*/, error_code& /*error*/) override {
    message_.status = status;
  }

  void on_field_impl(http::field field, Text name, Text value, error_code& error) override {
    using enum http::field;
    switch (field) {
      case connection:
        NoteHopFields(value);
        return;
      case transfer_encoding:
        if (!EqualsIgnoringCase(value, "chunked")) error = http::error::bad_transfer_encoding;
        return;
      case expect:
        message_.expects_continue = message_.is_http11;
        return;
      case content_length:
        // Without a body, this field is data and not framing.
        if (bodiless_) message_.headers.Add(name, value);
        return;
      case host:
      case keep_alive:
      case proxy_authenticate:
      case proxy_authorization:
      case proxy_connection:
      case te:
      case trailer:
      case upgrade:
        return;
      default:
        message_.headers.Add(name, value);
    }
  }

  void NoteHopFields(Text names) {
    for (const Text name : http::token_list(names)) {
      if (!EqualsIgnoringCase(name, "keep-alive")) hop_fields_.emplace_back(name);
    }
  }

  void on_header_impl(error_code& /*error*/) override {
    if (!hop_fields_.empty()) RemoveHopFields();
    message_.keep_alive = this->keep_alive();
    if (const auto length = this->content_length()) message_.length = *length;
    if (this->is_done()) message_.length = 0;
  }

  void RemoveHopFields() {
    std::ranges::sort(hop_fields_, boost::beast::iless());
    message_.headers.RemoveIf([this](const Headers::Field& field) {
      return std::ranges::binary_search(hop_fields_, field.name, boost::beast::iless());
    });
  }

  size_t on_body_impl(Text piece, error_code& /*error*/) override {
    message_.body.append(piece);
    return piece.size();
  }

  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }

  void on_trailer_field_impl(http::field /*field*/, Text /*name*/, Text /*value*/,
                             error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  HttpReader::Message& message_;
  bool bodiless_;
  std::vector<std::string> hop_fields_;
};

template <bool kIsRequest>
class Reader final : public HttpReader {
 public:
  explicit Reader(size_t max_head_bytes) : max_head_bytes_(max_head_bytes) {}

  void Begin(bool bodiless) override {
    message_ = {};
    parser_.emplace(message_, bodiless).header_limit(static_cast<uint32_t>(max_head_bytes_));
    streaming_ = in_place_ = false;
    filled_ = 0;
  }

  void StreamBody() override { streaming_ = true; }

  std::span<char> Space() override {
    reading_in_place_ = in_place_ && filled_ < Length();
    return reading_in_place_ ? SpaceInBody() : SpaceInBuffer();
  }

  void Commit(size_t bytes) override { (reading_in_place_ ? filled_ : end_) += bytes; }

  Result<Progress> Advance(size_t max_body_bytes) override {
    max_body_bytes_ = max_body_bytes;
    if (!Beast().is_header_done()) return Parse();
    if (!streaming_ && std::max(Length(), message_.body.size()) > max_body_bytes_)
      return BodyTooLarge(max_body_bytes_);
    if (streaming_ || !message_.length) return Parse();

    in_place_ = true;
    if (const size_t buffered = std::min(end_ - start_, Length() - filled_); buffered > 0) {
      message_.body.resize(filled_);
      message_.body.append(&buffer_[start_], buffered);
      start_ += buffered;
      filled_ += buffered;
    }
    return filled_ == Length() ? Progress::kComplete : Progress::kNeedsMore;
  }

  [[nodiscard]] bool EndsAtEof() const override {
    return parser_ && parser_->is_header_done() && parser_->need_eof();
  }
  [[nodiscard]] std::string_view Unparsed() const override {
    return {buffer_.data() + start_, end_ - start_};
  }

  [[nodiscard]] size_t BodyBytes() const override { return in_place_ ? filled_ : message_.body.size(); }
  Message& message() override { return message_; }

 private:
  Parser<kIsRequest>& Beast() {
    return *parser_;
  }  // NOLINT(bugprone-unchecked-optional-access): set by Begin.
  [[nodiscard]] size_t Length() const { return message_.length.value_or(0); }

  Result<Progress> Parse() {
    const bool in_head = !Beast().is_header_done();
    while (start_ < end_ && !Beast().is_done()) {
      error_code error;
      start_ += Beast().put(boost::asio::const_buffer(&buffer_[start_], end_ - start_), error);
      if (error == http::error::header_limit || (error && end_ - start_ >= max_head_bytes_)) {
        return HeadTooLarge(max_head_bytes_);
      }
      if (error == http::error::need_more) break;
      if (error) return Error{.message = "malformed HTTP: " + error.message(), .code = 400};
      if (in_head) return Progress::kHead;
    }
    if (!streaming_ && message_.body.size() > max_body_bytes_) return BodyTooLarge(max_body_bytes_);
    return Beast().is_done() ? Progress::kComplete : Progress::kNeedsMore;
  }

  std::span<char> SpaceInBody() {
    std::string& body = message_.body;
    ResizeWithoutZeroing(body, filled_ < kTrustedLength ? std::min(Length(), kTrustedLength) : Length());
    return std::span(body).subspan(filled_);
  }

  std::span<char> SpaceInBuffer() {
    // A read that filled the buffer suggests a long head or a chunked body.
    const bool more_wanted = end_ == buffer_.size() && !in_place_;
    if (start_ > 0) std::copy(buffer_.data() + start_, buffer_.data() + end_, buffer_.data());
    end_ -= std::exchange(start_, 0);
    if (more_wanted && buffer_.size() < max_head_bytes_) buffer_.resize(buffer_.size() * 2);
    return std::span(buffer_).subspan(end_);
  }

  size_t max_head_bytes_;
  size_t max_body_bytes_ = 0;
  Message message_;
  std::optional<Parser<kIsRequest>> parser_;

  std::vector<char> buffer_ = std::vector<char>(kFirstBufferBytes);
  size_t start_ = 0;  // The unparsed bytes are those from `start_` to `end_`.
  size_t end_ = 0;

  bool streaming_ = false;
  bool in_place_ = false;  // The body bypasses Beast, and its first `filled_` bytes have arrived.
  bool reading_in_place_ = false;
  size_t filled_ = 0;
};

}  // namespace

Error HeadTooLarge(size_t limit) {
  return {.message = std::format("the headers are larger than {} bytes", limit), .code = 431};
}

Error BodyTooLarge(size_t limit) {
  return {.message = std::format("the body is larger than {} bytes", limit), .code = 413};
}

std::unique_ptr<HttpReader> HttpReader::Make(Reads reads, size_t max_head_bytes) {
  if (reads == Reads::kRequests) return std::make_unique<Reader<true>>(max_head_bytes);
  return std::make_unique<Reader<false>>(max_head_bytes);
}

}  // namespace spillway::net
