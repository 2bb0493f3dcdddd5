#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::gateway {

inline constexpr std::string_view kPriorityHeader = "Spillway-Priority";
inline constexpr std::string_view kIdempotencyHeader = "Idempotency-Key";
inline constexpr std::string_view kCheckHeader = "Spillway-Check";
inline constexpr std::string_view kWarmUpHeader = "Spillway-Warm-Up";

// Whether a header is Spillway's own. Such headers are not passed between a client and a back end.
bool IsOurs(std::string_view name);

// Whether a header is one that only gRPC's libraries read.
bool IsGrpcsOwn(std::string_view name);

// Whether a header only traces a request or describes its client. Any other might change the answer, or say
// who is asking, so requests merge only if they agree on it.
bool IsIncidental(std::string_view name);

// Whether a header says nothing of who is asking: it is incidental, or says only how to encode, cache or
// repeat a request.
bool IsImpersonal(std::string_view name);

// What the name of a header or a query parameter says of its value.
enum class Secrecy : uint8_t {
  kPlain,       // Such as `author`, `sort_key` or Idempotency-Key. An endpoint gets it.
  kCredential,  // Such as X-Api-Key or `access_token`. An endpoint does not.
  kUnclear,     // Such as `key` or X-Session. It is safe neither to send nor to leave out.
};
Secrecy SecrecyOf(std::string_view name);
inline bool IsCredential(std::string_view name) { return SecrecyOf(name) == Secrecy::kCredential; }

struct QueryParameter {
  std::string name;       // Decoded.
  std::string_view text;  // The name and the value, as they were written.
};
std::vector<QueryParameter> ParametersOf(std::string_view target);

// `target` without the query parameters that are credentials.
std::string WithoutCredentials(std::string_view target);

// Whether a header of an answer depends only on the server and on what merged requests have in common, so
// that each would have had it alone.
bool IsSameForAllMembers(std::string_view name);

}  // namespace spillway::gateway
