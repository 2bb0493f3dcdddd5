#pragma once

#include <format>
#include <string>
#include <utility>
#include <variant>

namespace spillway {

// Why something failed, in words for the person who has to fix it.
struct Error {
  std::string message;
  int code = 0;  // The HTTP status, where the failure was an HTTP reply.
};

template <typename... Args>
[[nodiscard]] Error Fail(std::format_string<Args...> format, Args&&... args) {
  return {.message = std::format(format, std::forward<Args>(args)...)};
}

// Either a value or an Error. Check ok() first: reading the one that is absent is a bug.
template <typename T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return state_.index() == 0; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

}  // namespace spillway
