#pragma once

#include <array>
#include <ranges>

#include "lib/api/json.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/protocol.h"
#include "tests/protocols/grpc_invariants.h"

// What must hold of merging and splitting for any bytes at all. The fuzzer searches for exceptions.

namespace spillway::protocols {

class Invariants {
 public:
  // `input` is a character that picks the protocol, then two requests and a reply, each on a line. In each, a
  // '|' parts JSON from binary tensors. 'G' picks GrpcInvariants. Returns the invariant that does not hold,
  // if any.
  static std::string_view Check(std::string_view input) {
    if (input.empty()) return "";
    if (input[0] == 'G') return GrpcInvariants::Check(input.substr(1));
    const std::array protocols{&OpenInference(), &KServeV1(), &OpenAi()};
    Invariants invariants(*protocols[static_cast<unsigned char>(input[0]) % 3]);
    std::vector<Body> bodies;
    for (const auto line : std::views::split(input.substr(1), '\n'))
      bodies.push_back(BodyOf({line.begin(), line.end()}));
    bodies.resize(3);
    invariants.Run(bodies[0], bodies[1], bodies[2]);
    return invariants.broken_;
  }

 private:
  static constexpr Translation kSame{.client_model = "m", .server_model = "m"};
  static constexpr Translation kDifferent{
      .client_model = "m", .server_model = "n", .server_reads_binary = false};

  explicit Invariants(const Protocol& protocol) : protocol_(protocol), path_(protocol.InferencePath("m")) {}

  static Body BodyOf(std::string line) {
    const size_t bar = line.find('|');
    if (bar == std::string::npos) return {.bytes = std::move(line)};
    line.erase(bar, 1);
    return {.bytes = std::move(line), .json_length = bar};
  }

  static std::string_view JsonOf(const Body& body) {
    return std::string_view(body.bytes).substr(0, body.json_length.value_or(SIZE_MAX));
  }
  static bool IsJson(const Body& body) { return Json::accept(JsonOf(body)); }

  void Expect(bool holds, std::string_view invariant) {
    if (!holds) broken_ = invariant;
  }

  std::unique_ptr<Query> Read(const Body& body) {
    Result<std::unique_ptr<Query>> query = protocol_.Read({.target = path_, .body = body.View()}, "m");
    return query.ok() ? *std::move(query) : nullptr;
  }

  void Run(const Body& first, const Body& second, const Body& reply) {
    const std::unique_ptr<Query> a = Read(first);
    const std::unique_ptr<Query> b = Read(second);
    if (!a) return;
    const Result<std::optional<Body>> translated = a->TranslateRequest(kDifferent);
    if (translated.ok() && *translated && IsJson(first))
      Expect(IsJson(**translated), "a translated request is JSON");
    if (&protocol_ == &OpenInference())
      Expect(GrpcInvariants::SurvivesTranslation(*a, first), "a request is sound in gRPC too");
    const std::optional<Body> adapted = a->TranslateReply(reply.View(), kDifferent);
    if (adapted && IsJson(first) && IsJson(reply)) Expect(IsJson(*adapted), "a translated reply is JSON");
    if (!b || a->merging != Merging::kPossible || b->merging != Merging::kPossible ||
        a->merge_key != b->merge_key)
      return;

    const std::array<const Query*, 2> both{a.get(), b.get()};
    const Result<Body> merged = a->Merge(both, kSame);
    Expect(merged.ok(), "like requests merge");
    if (!merged.ok() || !IsJson(first) || !IsJson(second)) {
      std::ignore = a->Split(both, reply.View(), kSame);
      return;
    }
    Expect(IsJson(*merged), "a merged request is JSON");
    if (const auto parts = a->Split(both, reply.View(), kSame); parts.ok() && IsJson(reply)) {
      Expect(parts->bodies.size() == 2 && std::ranges::all_of(parts->bodies, IsJson),
             "each part of a reply is JSON");
    }
    const std::unique_ptr<Query> whole = Read(*merged);
    Expect(whole && whole->rows == a->rows + b->rows, "a merged request has the rows of both");
    if (&protocol_ == &OpenAi()) return;
    const std::vector<Json> together = Echoed(both);
    Expect(together == std::vector{Echoed({both.data(), 1}).at(0), Echoed({&both[1], 1}).at(0)},
           "an echo gives each the same answer, merged or alone");
  }

  // Each member's answer, as its JSON and its bytes, from a server that returns its inputs and nothing else.
  std::vector<Json> Echoed(Queries members) {
    const Body sent = *members[0]->Merge(members, kSame);
    const bool is_v1 = &protocol_ == &KServeV1();
    Body reply{.bytes = is_v1 ? R"({"predictions":)" : R"({"outputs":)"};
    std::ignore = ReadObject(JsonOf(sent), [&](std::string_view key, JsonValue& value) {
      if (key == (is_v1 ? "instances" : "inputs")) reply.bytes.append(value.Text()).append("}");
    });
    if (sent.json_length) reply.json_length = reply.bytes.size();
    reply.bytes += sent.bytes.substr(JsonOf(sent).size());

    const Result<Parts> parts = members[0]->Split(members, reply.View(), kSame);
    Expect(parts.ok(), "an echo splits");
    std::vector<Json> answers(members.size());
    for (size_t i = 0; parts.ok() && i < members.size(); ++i) {
      const Body& part = parts->bodies.at(i);
      answers[i] = {Json::parse(JsonOf(part), nullptr, false), part.bytes.substr(JsonOf(part).size())};
    }
    return answers;
  }

  const Protocol& protocol_;
  std::string path_;
  std::string_view broken_;
};

}  // namespace spillway::protocols
