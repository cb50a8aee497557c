#include "gpuwhy/sampler.h"

#include "base/helper_process.h"
#include "library/sampler_core.h"
#include "library/subscriber.h"

namespace gpuwhy {

Sampler::Sampler(std::chrono::nanoseconds interval, bool enabled)
    : core_(SamplerCore::create(interval, enabled)) {}
Sampler::~Sampler() = default;

void Sampler::enable() { core_->set_enabled(true); }
void Sampler::disable() { core_->set_enabled(false); }
void Sampler::set_interval(std::chrono::nanoseconds interval) { core_->set_interval(interval); }
Sample Sampler::sample_now() { return core_->sample_now(); }
std::optional<Sample> Sampler::latest() const { return core_->latest(); }
SamplerStats Sampler::stats() const { return core_->stats(); }

void Sampler::on_warning(std::function<void(const std::string&)> handler) {
  core_->on_warning(std::move(handler));
}

Subscription Sampler::subscribe(std::function<void(const Event&)> callback) {
  const auto subscriber = std::make_shared<Subscriber>(std::move(callback));
  const auto mailbox = core_->open_mailbox();
  quiet_thread([subscriber, mailbox, warn = core_->warning_handler()] {
    bool warned = false;
    while (!mailbox->is_closed()) {
      wait_readable(mailbox->fd(), now() + 1h);
      while (const auto event = mailbox->take()) {
        const auto thrown = subscriber->call(*event);
        if (thrown && !std::exchange(warned, true)) warn("a subscriber threw: " + *thrown);
      }
    }
  }).detach();
  return Subscription([subscriber, mailbox, pid = getpid()] {
    if (getpid() != pid) return;
    mailbox->close();
    subscriber->cancel();
  });
}

}  // namespace gpuwhy
