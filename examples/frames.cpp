// A render loop with scopes, steps and a metric. Try: gpuwhy run -- ./frames
#include <gpuwhy/gpuwhy.h>

#include <cmath>

namespace {

double shade(int frame) {
  GPUWHY_FUNCTION();
  double light = 0;
  for (int pixel = 0; pixel < 200'000; ++pixel) light += std::abs(std::sin(frame + pixel));
  return light;
}

}  // namespace

int main() {
  for (int frame = 0; frame < 200; ++frame) {
    gpuwhy::step();
    GPUWHY_SCOPE("frame");
    gpuwhy::metric("light", shade(frame));
  }
  gpuwhy::step();
}
