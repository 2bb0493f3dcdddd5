#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/api/result.h"
#include "lib/net/event_loop.h"

namespace spillway::net {

// The addresses of one host. They are looked up at once and renewed in the background, so that a burst of new
// connections waits for no name server. While a renewal fails, the old ones serve.
class AddressBook {
 public:
  using Addresses = std::vector<std::string>;
  using Done = std::function<void(const Result<Addresses>&)>;
  // Finds the addresses, and calls its argument later on the loop.
  using LookUp = std::function<void(Done)>;

  // The system's way to look `host` up.
  static LookUp ByDns(EventLoop& loop, std::string host);

  AddressBook(EventLoop& loop, LookUp look_up);
  ~AddressBook();

  // Calls `done` at once if any addresses are known, and otherwise when the one lookup under way ends.
  void Get(Done done);
  // Says that the addresses may be stale, because none took a connection.
  void Doubt();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
