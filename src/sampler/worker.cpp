#include "sampler/worker.h"

#include <condition_variable>
#include <mutex>

#include "base/helper_process.h"

namespace gpuwhy {

struct Worker::State {
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable is_idle;
  std::function<void()> task;
  std::optional<Nanos> busy_since;
  bool abandoned = false;

  void run() {
    std::unique_lock lock(mutex);
    while (true) {
      has_work.wait(lock, [&] { return task || abandoned; });
      if (!task) return;
      {
        const auto current = std::exchange(task, nullptr);
        lock.unlock();
        current();
      }
      lock.lock();
      busy_since.reset();
      lock.unlock();
      is_idle.notify_all();
      lock.lock();
    }
  }
};

Worker::Worker() : state_(std::make_shared<State>()) {
  quiet_thread([state = state_] { state->run(); }).detach();
}

Worker::~Worker() {
  const std::lock_guard lock(state_->mutex);
  state_->abandoned = true;
  state_->has_work.notify_one();
}

bool Worker::start(std::function<void()> task) {
  {
    const std::lock_guard lock(state_->mutex);
    if (state_->busy_since) return false;
    state_->busy_since = now();
    state_->task = std::move(task);
  }
  state_->has_work.notify_one();
  return true;
}

bool Worker::wait_until(Nanos deadline) const {
  std::unique_lock lock(state_->mutex);
  const auto idle = [&] { return !state_->busy_since; };
  return idle() || (deadline > now() && state_->is_idle.wait_for(lock, deadline - now(), idle));
}

std::optional<Nanos> Worker::busy_since() const {
  const std::lock_guard lock(state_->mutex);
  return state_->busy_since;
}

}  // namespace gpuwhy
