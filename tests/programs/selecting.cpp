#include <gpuwhy/gpuwhy.h>

#include <iostream>

int main() {
  std::cout << gpuwhy::select({"cuda:1", "cuda", "cpu"}) << " " << gpuwhy::select("auto") << " "
            << gpuwhy::select({"rocm", "cpu"}) << " ";
  try {
    gpuwhy::select("cuda:1");
  } catch (const gpuwhy::DeviceUnavailable& error) {
    std::cout << error.device() << "\n";
  }
}
