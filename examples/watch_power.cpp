// Prints each GPU's power for two seconds.
#include <gpuwhy/gpuwhy.h>

#include <cstdio>
#include <thread>

int main() {
  using namespace std::chrono_literals;
  gpuwhy::Sampler sampler(500ms);
  const auto subscription =
      sampler.subscribe(gpuwhy::only<gpuwhy::PowerEvent>([](const gpuwhy::PowerEvent& event) {
        std::printf("GPU %d: %.0f W\n", event.index, event.watts);
      }));
  std::this_thread::sleep_for(2s);
}
