#pragma once

#include <cstdint>
#include <string_view>

namespace spillway {

// The ways in which a server can be called, or in which a request can be sent.
enum class Wires : uint8_t { kNone = 0, kRest = 1, kGrpc = 2, kBoth = 3 };

constexpr Wires operator|(Wires a, Wires b) {
  return static_cast<Wires>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr bool Overlap(Wires a, Wires b) {
  return (static_cast<unsigned>(a) & static_cast<unsigned>(b)) != 0;
}

// Those of a server with these ports. One port that is both speaks gRPC alone.
constexpr Wires WiresAt(int port, int grpc_port) {
  if (grpc_port == 0) return Wires::kRest;
  return grpc_port == port ? Wires::kGrpc : Wires::kBoth;
}

constexpr bool IsGrpcUrl(std::string_view url) {
  return url.starts_with("grpc://") || url.starts_with("grpcs://");
}
constexpr Wires WiresAt(std::string_view url) { return IsGrpcUrl(url) ? Wires::kGrpc : Wires::kRest; }

}  // namespace spillway
