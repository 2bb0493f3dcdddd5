#include "lib/api/seats.h"

#include <algorithm>
#include <charconv>

#include "lib/api/pod_requests.h"

namespace spillway {
namespace {

constexpr std::string_view kFlag = "--seats=";

bool IsGateway(const Json& container) { return TextAt(container, "/name") == "gateway"; }

}  // namespace

void AddSeats(Json& pod_spec) {
  for (Json& container : pod_spec["containers"]) {
    const Result<Resources> requests = ContainerRequests(container);
    const auto cores =
        static_cast<int>(std::min<double>(requests.ok() ? Amount(*requests, "cpu") : 1, kMaxSeatsInPod));
    if (IsGateway(container) && cores > 1) container["args"].push_back(std::format("{}{}", kFlag, cores));
  }
}

int SeatsIn(const Json& pod_spec) {
  int seats = 1;
  for (const Json& container : At(pod_spec, "/containers")) {
    for (const Json& argument : At(container, "/args")) {
      const std::string text = TextAt(argument, "");
      if (IsGateway(container) && text.starts_with(kFlag))
        std::from_chars(&text[kFlag.size()], &text[text.size()], seats);
    }
  }
  return std::clamp(seats, 1, kMaxSeatsInPod);
}

}  // namespace spillway
