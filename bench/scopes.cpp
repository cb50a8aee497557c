// scopes cost: prints the nanoseconds of a scope, and of two bare TSC reads.
// scopes stream RATE SECONDS: makes RATE scopes a second.
#include <gpuwhy/scope.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int burst = 20'000;

template <class Body>
double nanos_each(const Body& body) {
  const auto start = Clock::now();
  for (int i = 0; i < burst; ++i) {
    body();
    asm volatile("" ::: "memory");
  }
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / burst;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void one_scope() { GPUWHY_SCOPE("benchmark"); }

// In bursts, at a mean rate that the recorder keeps up with, so that no scope is dropped.
void print_cost() {
  std::vector<double> scopes;
  std::vector<double> floors;
  for (int round = 0; round < 200; ++round) {
    floors.push_back(nanos_each(
        [] { asm volatile("" ::"r"(gpuwhy::detail::ticks()), "r"(gpuwhy::detail::ticks())); }));
    scopes.push_back(nanos_each([] { GPUWHY_SCOPE("benchmark"); }));
    std::this_thread::sleep_for(15ms);
  }
  std::printf("%f %f\n", median(scopes), median(floors));
}

void stream(int per_second, int seconds) {
  const auto start = Clock::now();
  for (int millis = 0; millis < 1000 * seconds; ++millis) {
    for (int i = 0; i < per_second / 1000; ++i) one_scope();
    std::this_thread::sleep_until(start + (millis + 1) * 1ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4) {
    stream(std::stoi(argv[2]), std::stoi(argv[3]));
  } else {
    print_cost();
  }
}
