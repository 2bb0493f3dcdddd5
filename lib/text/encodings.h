#pragma once

// Text encodings that both the Kubernetes client and the serverless providers need.

#include <optional>
#include <string>
#include <string_view>

#include "lib/api/units.h"

namespace spillway {

std::string EncodeBase64(std::string_view bytes);
// Decodes base64, ignoring white space. Returns nullopt if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

// Reads an RFC 3339 time, such as "2026-01-02T03:04:05Z".
std::optional<TimePoint> ParseTime(const std::string& text);

// An environment variable's value; empty if it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace spillway
