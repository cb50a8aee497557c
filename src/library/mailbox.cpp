#include "library/mailbox.h"

namespace gpuwhy {

bool Mailbox::post(const Event& event) {
  constexpr size_t most_waiting = 1024;
  const std::lock_guard lock(mutex_);
  if (closed_) return true;
  const bool has_room = events_.size() < most_waiting;
  if (!has_room) events_.pop_front();
  events_.push_back(event);
  doorbell_.ring();
  return has_room;
}

std::optional<Event> Mailbox::take() {
  const std::lock_guard lock(mutex_);
  if (events_.empty()) {
    if (!closed_) doorbell_.clear();
    return std::nullopt;
  }
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  events_.clear();
  doorbell_.ring();
}

bool Mailbox::is_closed() const {
  const std::lock_guard lock(mutex_);
  return closed_;
}

}  // namespace gpuwhy
