#include "lib/api/yaml.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>
#include <optional>

#include "lib/api/bulk.h"

namespace spillway {
namespace {

// The memory that a file's values may take, aliases expanded, at about kBytesPerValue each plus their text.
constexpr size_t kMaxExpandedBytes = size_t{32} << 20;
constexpr size_t kBytesPerValue = 128;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) > 0;
}

template <typename T, typename... Base>
std::optional<T> WholeTextAs(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> AsInteger(std::string_view digits) {
  if (digits.starts_with("0x") || digits.starts_with("0X")) return WholeTextAs<int64_t>(digits.substr(2), 16);
  if (digits.starts_with("0o") || digits.starts_with("0O")) return WholeTextAs<int64_t>(digits.substr(2), 8);
  if (digits.starts_with("0b") || digits.starts_with("0B")) return WholeTextAs<int64_t>(digits.substr(2), 2);
  return WholeTextAs<int64_t>(digits, digits.starts_with('0') ? 8 : 10);
}

std::optional<Json> AsNumber(std::string text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.erase(0, 1);
  if (IsOneOf(text, {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"})) return Json(std::nan(""));
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  std::erase(text, '_');
  if (const auto integer = AsInteger(text); integer && *integer >= 0) return Json(sign * *integer);
  const std::optional<double> real = WholeTextAs<double>(text);
  if (!real) return std::nullopt;
  // kubectl writes a whole number without its point, and so the cluster holds an integer.
  if (*real == std::trunc(*real) && *real < 0x1p63) return Json(sign * static_cast<int64_t>(*real));
  return Json(sign * *real);
}

// What an unquoted scalar means in the YAML 1.1 that kubectl reads.
Json Resolve(const std::string& text) {
  if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
  if (IsOneOf(text, {"true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON"})) return true;
  if (IsOneOf(text, {"false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF"}))
    return false;
  return AsNumber(text).value_or(Json(text));
}

// Hands text to the parser. yaml-cpp holds all the tokens of a bracketed value before it reports any, at some
// hundreds of bytes each, so this ends the text early once it has read far ahead of what it has reported.
class Feed : public std::streambuf {
 public:
  static constexpr size_t kMaxMarksAhead = 300'000;

  explicit Feed(std::string text) : text_(std::move(text)) { setg(text_.data(), text_.data(), text_.data()); }

  void CatchUp() { marks_ahead_ = 0; }
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  int_type underflow() override {
    const std::string_view block = std::string_view(text_).substr(egptr() - eback(), 4096);
    // Estimates the tokens by counting marks. Each token starts with a mark or follows one, except for the
    // lines that separate documents.
    for (const char c : block) {
      const std::string_view marks =
          previous_ == '\n' || previous_ == '\r' ? "[{,:?&*!#%\"'-." : "[{,:?&*!#%\"'";
      if (marks.find(c) != std::string_view::npos) ++marks_ahead_;
      if (c != 0) previous_ = c;  // UTF-16 has a zero byte beside each ASCII character.
    }
    cut_short_ = cut_short_ || marks_ahead_ > kMaxMarksAhead;
    if (block.empty() || cut_short_) return traits_type::eof();
    setg(eback(), egptr(), egptr() + block.size());
    return traits_type::to_int_type(block.front());
  }

  std::string text_;
  size_t marks_ahead_ = 0;
  char previous_ = 0;
  bool cut_short_ = false;
};

// Builds JSON from the parser's events, so that a limit stops the parser before it has read on.
class Builder : public YAML::EventHandler {
 public:
  explicit Builder(Feed& feed) : feed_(feed) {}

  std::vector<Json> TakeDocuments() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YAML::Exception(mark, "is not YAML");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Begin(mark, anchor, nullptr, 0));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool typed =
        IsOneOf(tag, {"?", "tag:yaml.org,2002:int", "tag:yaml.org,2002:float", "tag:yaml.org,2002:bool"});
    Json value = typed ? Resolve(text) : Json(text);
    if (value.is_number_float() && std::isnan(value.get<double>())) {
      throw YAML::Exception(mark, text + " is not a finite number");
    }
    Add(Begin(mark, anchor, std::move(value), text.size()));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::Exception(mark, "an alias is inside its own anchor");
    Spend(mark, found->second.bytes);
    Node copy = found->second;
    copy.mark = mark;
    copy.anchor = YAML::NullAnchor;
    Add(std::move(copy));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Begin(mark, anchor, Json::array(), 0));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Begin(mark, anchor, Json::object(), 0));
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Node {
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Json value;
    size_t bytes = 0;
    size_t height = 0;
    std::optional<std::string> key;  // Of a mapping, while the key waits for its value.
  };

  Node Begin(const YAML::Mark& mark, YAML::anchor_t anchor, Json value, size_t text_bytes) {
    Node node{
        .mark = mark, .anchor = anchor, .value = std::move(value), .bytes = kBytesPerValue + text_bytes};
    Spend(mark, node.bytes);
    CheckDepth(node);
    return node;
  }

  void Spend(const YAML::Mark& mark, size_t bytes) {
    feed_.CatchUp();
    spent_ += bytes;
    if (spent_ > kMaxExpandedBytes) throw YAML::Exception(mark, "has too many values, with aliases expanded");
  }

  void CheckDepth(const Node& node) const {
    if (open_.size() + node.height <= size_t{kMaxDepth}) return;
    throw YAML::Exception(node.mark, std::format("is nested more than {} deep", kMaxDepth));
  }

  void Close() {
    Node node = std::move(open_.back());
    open_.pop_back();
    if (node.value.is_object() && node.value.contains("<<")) Merge(node);
    Add(std::move(node));
  }

  // A mapping's own keys win over merged ones, and earlier merges over later ones.
  static void Merge(Node& mapping) {
    Json sources = std::move(mapping.value["<<"]);
    mapping.value.erase("<<");
    if (!sources.is_array()) sources = Json::array({std::move(sources)});
    for (Json& source : sources) {
      if (!source.is_object()) throw YAML::Exception(mapping.mark, "<< needs a mapping or a list of them");
      mapping.value.get_ref<Json::object_t&>().merge(source.get_ref<Json::object_t&>());
    }
  }

  void Add(Node node) {
    CheckDepth(node);
    if (node.anchor != YAML::NullAnchor) {
      Spend(node.mark, node.bytes);
      anchors_.emplace(node.anchor, node);
    }
    if (open_.empty()) {
      if (!node.value.is_null()) documents_.push_back(std::move(node.value));
      return;
    }
    Node& parent = open_.back();
    parent.bytes += node.bytes;
    parent.height = std::max(parent.height, node.height + 1);
    if (parent.value.is_array()) {
      parent.value.push_back(std::move(node.value));
    } else if (parent.key) {
      parent.value[*parent.key] = std::move(node.value);
      parent.key.reset();
    } else {
      parent.key = KeyFor(parent.value, node);
    }
  }

  static std::string KeyFor(const Json& mapping, const Node& node) {
    if (node.value.is_structured() || node.value.is_null())
      throw YAML::Exception(node.mark, "a key must be text");
    std::string key = node.value.is_string() ? node.value.get<std::string>() : Dump(node.value);
    if (mapping.contains(key)) throw YAML::Exception(node.mark, std::format("\"{}\" is given twice", key));
    return key;
  }

  Feed& feed_;
  std::vector<Json> documents_;
  std::vector<Node> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t spent_ = 0;
  int document_start_ = -1;
};

// JSON may write a character as two \u escapes, a surrogate pair, where YAML has only one \U.
std::string WithYamlEscapes(std::string_view text) {
  if (text.find("\\u") == std::string_view::npos || !Json::accept(text)) return std::string(text);
  const auto unit_at = [&](size_t at) { return WholeTextAs<int>(text.substr(at + 2, 4), 16).value_or(0); };
  std::string yaml;
  for (size_t i = 0; i < text.size();) {
    const bool is_pair = text.substr(i).starts_with("\\u") && (unit_at(i) & 0xFC00) == 0xD800;
    if (is_pair) {
      yaml += std::format("\\U{:08X}", 0x10000 + ((unit_at(i) & 0x3FF) << 10) + (unit_at(i + 6) & 0x3FF));
      i += 12;
    } else {
      const size_t length = text[i] == '\\' ? 2 : 1;
      yaml += text.substr(i, length);
      i += length;
    }
  }
  return yaml;
}

// kubectl ends the last line, which shows in a block scalar. And only a document's end makes yaml-cpp notice
// an open quote, which would otherwise swallow the rest of the file.
std::string Terminated(std::string_view text) {
  const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  if (is_utf16) return std::string(text);
  return std::format("{}{}---\n", text, text.ends_with('\n') ? "" : "\n");
}

void EmitText(YAML::Emitter& out, const std::string& text) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '-';
  };
  // Without a letter at either end, another reader may see a date or a number where kubectl sees none.
  const bool plain = Resolve(text).is_string() && std::ranges::all_of(text, is_safe) &&
                     (is_letter(text.front()) || is_letter(text.back()));
  if (!plain) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(YAML::Emitter& out, const Json& value) {
  if (value.is_string()) return EmitText(out, value.get<std::string>());
  if (value.is_null()) return void(out << YAML::Null);
  if (value.is_primitive()) return void(out << Dump(value));
  if (std::ranges::all_of(value, &Json::is_primitive)) out << YAML::Flow;
  out << (value.is_object() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& [key, item] : value.items()) {
    if (value.is_object()) EmitText(out, key);
    Emit(out, item);
  }
  out << (value.is_object() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Result<std::vector<Json>> ParseYaml(std::string_view text) {
  if (text.size() > kMaxYamlBytes) return Fail("is larger than {} MiB", kMaxYamlBytes >> 20);
  Feed feed(Terminated(WithYamlEscapes(text)));
  std::istream stream(&feed);
  Builder builder(feed);
  std::optional<Error> fault;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    fault = Fail("line {}: {}", error.mark.line + 1,
                 error.msg == YAML::ErrorMsg::DOC_IN_SCALAR ? "a quote above is never closed" : error.msg);
  }
  if (feed.cut_short())
    return Fail("has one value with more than {} brackets, commas, colons and quotes", Feed::kMaxMarksAhead);
  if (fault) return *fault;
  return builder.TakeDocuments();
}

std::string ToYaml(const Json& value) {
  YAML::Emitter out;
  Emit(out, value);
  return std::string(out.c_str()) + "\n";
}

Result<std::string> ReadSmallFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file && text.size() <= kMaxYamlBytes) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
  }
  if (text.size() > kMaxYamlBytes)
    return Fail("{}: is larger than {} MiB", path.string(), kMaxYamlBytes >> 20);
  if (!file.eof()) return Fail("{}: {}", path.string(), std::generic_category().message(errno));
  return text;
}

}  // namespace spillway
