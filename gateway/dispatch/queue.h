#pragma once

#include <deque>
#include <optional>

#include "gateway/dispatch/request.h"

namespace spillway {

// Tickets in the order that they joined, and the sum of their loads.
class Queue {
 public:
  [[nodiscard]] bool empty() const { return tickets_.empty(); }
  [[nodiscard]] size_t size() const { return tickets_.size(); }
  [[nodiscard]] double load() const { return load_; }
  [[nodiscard]] const Ticket& operator[](size_t position) const { return tickets_[position]; }

  void Push(const Ticket& ticket) {
    tickets_.push_back(ticket);
    load_ += ticket.load;
  }

  Ticket Take(size_t position) {
    Ticket ticket = std::move(tickets_[position]);
    if (position == 0) {
      tickets_.pop_front();
    } else {
      tickets_.erase(tickets_.begin() + static_cast<std::ptrdiff_t>(position));
    }
    load_ = empty() ? 0 : load_ - ticket.load;
    return ticket;
  }

  // Notes that a ticket has had its last chance to go elsewhere, and stays.
  void Keep(size_t position) {
    Ticket& ticket = tickets_[position];
    ticket.review_at = ticket.deadline;
    ticket.price_elsewhere = kUnlimited;
  }

  // Takes the request's ticket, if it is here.
  std::optional<Ticket> Drop(RequestId request) {
    for (size_t position = 0; position < size(); ++position) {
      if (tickets_[position].id == request) return Take(position);
    }
    return std::nullopt;
  }

 private:
  std::deque<Ticket> tickets_;
  double load_ = 0;
};

}  // namespace spillway
