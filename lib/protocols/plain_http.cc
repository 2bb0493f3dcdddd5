// Any other HTTP. Every request is work for the model, and none is read.

#include "lib/protocols/protocol.h"

namespace spillway::protocols {
namespace {

class PlainHttpProtocol final : public Protocol {
 public:
  [[nodiscard]] Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                        std::string_view /*model*/) const override {
    std::unique_ptr<Query> query = PassThrough(request);
    query->purpose = Purpose::kInference;
    return query;
  }

  [[nodiscard]] std::string InferencePath(std::string_view /*model*/) const override { return "/"; }
  [[nodiscard]] std::string ReadyPath(std::string_view /*model*/) const override { return "/"; }
};

}  // namespace

const Protocol& PlainHttp() {
  static const PlainHttpProtocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
