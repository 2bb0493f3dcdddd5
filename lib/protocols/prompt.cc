#include "lib/protocols/prompt.h"

#include <algorithm>
#include <format>

namespace spillway::protocols {
namespace {

// An image takes about a thousand tokens, however many bytes it has.
constexpr size_t kBytesForMedia = 4 * kBlockBytes;
constexpr std::string_view kInlineMedia = ";base64,";
// A million tokens. The rest of a longer prompt is taken to be shared with no other.
constexpr size_t kMostBlocks = 4096;

constexpr std::string_view kBeforeMark = "_sw";
constexpr size_t kMarkLength = 10;  // That of a Fingerprint.

uint64_t Mix(uint64_t hash, std::string_view text) {
  return (hash * 0x9E3779B97F4A7C15U) + std::hash<std::string_view>()(text);
}

}  // namespace

PromptScanner::PromptScanner(std::string_view salts, Prompt& prompt)
    : prompt_(prompt), hash_(Mix(0, salts)) {}

void PromptScanner::Add(std::string_view json) {
  for (size_t media = json.find(kInlineMedia); media != std::string_view::npos;
       media = json.find(kInlineMedia)) {
    const size_t end = std::min(json.find_first_of("\" ", media), json.size());
    AddText(json.substr(0, media));
    Extend(json.substr(media, end - media), std::min(end - media, kBytesForMedia));
    json.remove_prefix(end);
  }
  AddText(json);
}

void PromptScanner::AddText(std::string_view text) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, kBlockBytes - (prompt_.bytes % kBlockBytes));
    Extend(part, part.size());
    text.remove_prefix(part.size());
  }
}

// Adds `text`, which counts as `bytes`.
void PromptScanner::Extend(std::string_view text, size_t bytes) {
  hash_ = Mix(hash_, text);
  prompt_.bytes += bytes;
  while (prompt_.blocks.size() < std::min(prompt_.bytes / kBlockBytes, kMostBlocks))
    prompt_.blocks.push_back(++hash_);
}

std::string MarkOf(std::string_view home) { return Fingerprint(home); }

std::string Marked(std::string_view id, std::string_view mark) {
  return std::format("{}{}{}", id, kBeforeMark, mark);
}

std::pair<std::string_view, std::string_view> SplitMark(std::string_view id) {
  const size_t at = id.rfind(kBeforeMark);
  if (at == std::string_view::npos || id.size() - at != kBeforeMark.size() + kMarkLength) return {id, ""};
  const std::string_view mark = id.substr(at + kBeforeMark.size());
  if (mark.find_first_not_of("0123456789abcdef") != std::string_view::npos) return {id, ""};
  return {id.substr(0, at), mark};
}

}  // namespace spillway::protocols
