#include "lib/net/grpc.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "lib/api/json.h"
#include "lib/text/text_file.h"
#include "lib/text/url.h"

namespace spillway::net {
namespace {

// The HTTP status for each gRPC code. UNIMPLEMENTED is 405 and not 501, since clients ask for optional
// services, and a server that lacks one has not failed.
constexpr std::array kStatusOfCode{200, 499, 500, 400, 504, 404, 409, 403, 429,
                                   400, 409, 400, 405, 500, 503, 500, 401};

int CodeOf(int status) {
  enum Code : uint8_t {
    kOk = 0,
    kCancelled = 1,
    kUnknown = 2,
    kInvalidArgument = 3,
    kDeadlineExceeded = 4,
    kNotFound = 5,
    kPermissionDenied = 7,
    kResourceExhausted = 8,
    kFailedPrecondition = 9,
    kUnimplemented = 12,
    kInternal = 13,
    kUnavailable = 14,
    kUnauthenticated = 16,
  };
  constexpr std::array<std::pair<int, Code>, 16> kCodes{{{200, kOk},
                                                         {401, kUnauthenticated},
                                                         {403, kPermissionDenied},
                                                         {404, kNotFound},
                                                         {405, kUnimplemented},
                                                         {408, kDeadlineExceeded},
                                                         {409, kFailedPrecondition},
                                                         {413, kResourceExhausted},
                                                         {415, kUnimplemented},
                                                         {429, kResourceExhausted},
                                                         {431, kResourceExhausted},
                                                         {499, kCancelled},
                                                         {501, kUnimplemented},
                                                         {502, kUnavailable},
                                                         {503, kUnavailable},
                                                         {504, kDeadlineExceeded}}};
  const auto* const known = std::ranges::find(kCodes, status, &std::pair<int, Code>::first);
  if (known != kCodes.end()) return known->second;
  if (status < 400) return kUnknown;
  return status < 500 ? kInvalidArgument : kInternal;
}

// Clients refuse trailers above 8 KiB, and escaping can triple a message.
constexpr size_t kLongestMessage = 2048;

// The units of a timeout, from the finest, with their lengths in seconds. A timeout has up to eight digits.
constexpr std::array<std::pair<char, double>, 6> kUnits{
    {{'n', 1e-9}, {'u', 1e-6}, {'m', 1e-3}, {'S', 1}, {'M', 60}, {'H', 3600}}};
constexpr uint32_t kLargestTimeout = 99'999'999;

std::optional<uint32_t> ReadDigits(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

// "application/grpc-web" is another protocol, which is plain HTTP to a proxy.
bool IsGrpcContentType(std::string_view type) {
  return type.substr(0, type.find_first_of("+;")) == kGrpcContentType;
}

Request GrpcRequest(std::string_view method, std::string body) {
  return {.target = std::string(method),
          .headers = {{"content-type", kGrpcContentType}},
          .body = std::move(body),
          .carriage = {.is_grpc = true}};
}

Response GrpcAnswer(std::string body) {
  return {
      .headers = {{"content-type", kGrpcContentType}}, .body = std::move(body), .trailers = GrpcSuccess()};
}

Headers GrpcSuccess() { return Headers::FromText("grpc-status: 0\r\n"); }

Headers GrpcTrailers(const Error& error) {
  const std::string_view message = std::string_view(error.message).substr(0, kLongestMessage);
  // A field's value may not start or end with a space.
  return {{"grpc-status", std::to_string(CodeOf(error.code))},
          {"grpc-message", PercentEncode(Trim(message), " !\"'(),/:;=[]{}")}};
}

std::optional<int> StatusIn(const Headers& trailers) {
  const std::optional<uint32_t> code = ReadDigits(trailers.Get("grpc-status"));
  if (!code) return std::nullopt;
  return *code < kStatusOfCode.size() ? kStatusOfCode[*code] : 500;
}

std::string MessageIn(const Headers& trailers) { return PercentDecode(trailers.Get("grpc-message")); }

Error AsError(const Response& response) {
  if (response.status < 400)
    return {.message = std::format("the answer is HTTP {}, not gRPC", response.status), .code = 500};
  const Json body = Json::parse(response.body, nullptr, false);
  for (const char* place : {"/error", "/error/message", "/detail"}) {
    if (At(body, place).is_string()) return {.message = TextAt(body, place), .code = response.status};
  }
  return {.message = response.body, .code = response.status};
}

std::optional<Seconds> ReadGrpcTimeout(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto* const unit = std::ranges::find(kUnits, text.back(), &std::pair<char, double>::first);
  const std::optional<uint32_t> count = ReadDigits(text.substr(0, text.size() - 1));
  if (unit == kUnits.end() || !count) return std::nullopt;
  return Seconds(*count * unit->second);
}

std::string WriteGrpcTimeout(Seconds timeout) {
  for (const auto& [unit, length] : kUnits) {
    const double count = std::max(1.0, std::ceil(timeout.count() / length));
    if (count <= kLargestTimeout) return std::to_string(static_cast<uint32_t>(count)) + unit;
  }
  return std::to_string(kLargestTimeout) + kUnits.back().first;
}

}  // namespace spillway::net
