#pragma once

// Kinds of text that both the Kubernetes client and the serverless providers meet.

#include <optional>
#include <string>
#include <string_view>

#include "lib/api/units.h"

namespace spillway {

std::string EncodeBase64(std::string_view bytes);
// Ignores white space.
std::optional<std::string> DecodeBase64(std::string_view text);

// Writes each byte as %XX, except letters, digits, "-._~" and those of `spared`.
std::string PercentEncode(std::string_view bytes, std::string_view spared = "");

// Reads an RFC 3339 time, such as "2026-01-02T03:04:05Z".
std::optional<TimePoint> ParseTime(const std::string& text);

// An environment variable's value; empty if it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace spillway
