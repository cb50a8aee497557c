// Jobs for tests/cli/test_library_cpp.py: instrumented NAME [NUMBER].
#include <gpuwhy/gpuwhy.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <future>
#include <map>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

void leaf() { GPUWHY_FUNCTION(); }

void work(int count) {
  for (int i = 0; i < count; ++i) {
    GPUWHY_SCOPE("outer");
    leaf();
  }
}

void threads_and_children(int count) {
  GPUWHY_SCOPE("main");
  const pid_t child = fork();
  if (child == 0) return work(count);  // and ends a scope that its parent began
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) threads.emplace_back(work, count);
  waitpid(child, nullptr, 0);
}

void steps(int count) {
  for (int i = 0; i <= count; ++i) {
    gpuwhy::step();
    {
      GPUWHY_INPUT();
    }
    const gpuwhy::Scope named("part " + std::to_string(i % 2));
    gpuwhy::metric("loss", 1.0 / (i + 3));
  }
}

void killed(int count) {
  work(count);
  GPUWHY_SCOPE("epoch");
  GPUWHY_SCOPE("backward");
  raise(SIGKILL);
}

// Works only once its input says so, by when the test has stopped the recorder.
void flood(int count) {
  GPUWHY_SCOPE("main");
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
  work(count);
  std::puts("done");
  std::fflush(stdout);
  std::getchar();
}

void paced(int count) {
  for (int i = 0; i < count; ++i) {
    gpuwhy::step();
    work(2000);
    std::this_thread::sleep_for(2ms);
  }
  GPUWHY_SCOPE("last");
}

void error(int) {
  try {
    throw gpuwhy::OutOfMemory(gpuwhy::Device::parse("cuda:0"), 1 << 30, 1 << 29, "matmul");
  } catch (const gpuwhy::DeviceError& caught) {
    std::puts(caught.what());
  }
}

void two_recordings(int count) {
  for (int i = 1; i <= 2; ++i) {
    work(1);
    const gpuwhy::Recording recording("gpuwhy-runs");
    work(i * count);
  }
}

// One subscriber throws, one is stuck, and one leaves from inside its callback.
void sampler(int) {
  gpuwhy::Sampler sampler(100ms, false);
  std::promise<void> release;
  std::promise<void> enough;
  std::atomic<int> powers = 0;
  std::atomic<int> calls_of_leaver = 0;
  const auto thrower =
      sampler.subscribe([](const gpuwhy::Event&) { throw std::runtime_error("oops"); });
  const auto stuck = sampler.subscribe(
      [released = release.get_future().share()](const gpuwhy::Event&) { released.wait(); });
  gpuwhy::Subscription leaver;
  leaver = sampler.subscribe([&](const gpuwhy::Event&) {
    ++calls_of_leaver;
    leaver.unsubscribe();
  });
  const auto counter =
      sampler.subscribe(gpuwhy::only<gpuwhy::PowerEvent>([&](const gpuwhy::PowerEvent& event) {
        if (++powers != 4) return;
        std::printf("%.2f of %.0f W\n", event.watts, event.limit_watts.value_or(-1));
        enough.set_value();
      }));
  sampler.enable();
  enough.get_future().wait();
  release.set_value();
  std::printf("leaver %d, devices %zu and %zu\n", calls_of_leaver.load(),
              sampler.sample_now().devices.size(), gpuwhy::devices().size());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(int)> jobs{
      {"work", work},      {"threads_and_children", threads_and_children},
      {"steps", steps},    {"killed", killed},
      {"flood", flood},    {"paced", paced},
      {"error", error},    {"two_recordings", two_recordings},
      {"sampler", sampler}};
  jobs.at(argv[1])(argc > 2 ? std::stoi(argv[2]) : 0);
}
