#include <gtest/gtest.h>

#include "backends/drm/fdinfo.h"
#include "backends/drm/gpu_metrics.h"
#include "backends/drm/pci_names.h"
#include "model/throttle.h"

namespace gpuwhy::drm {
namespace {

ClientStats client(const std::string& lines) {
  return parse_fdinfo("drm-client-id:\t7\n" + lines).value();
}

TEST(Fdinfo, CountsEachRegionOnceInItsOwnUnit) {
  const ClientStats stats = client(
      "drm-memory-vram:\t3 KiB\ndrm-resident-vram:\t3 KiB\ndrm-resident-local0: 2 MiB\n"
      "drm-resident-gtt:\t5\ndrm-total-cycles-rcs: 9\ndrm-total-vram: 1 MiB\n");
  EXPECT_EQ(stats.device_bytes, 3 * 1024 + (2 << 20));
  EXPECT_EQ(stats.system_bytes, 5);
  EXPECT_FALSE(parse_fdinfo("pos: 0\n"));
}

TEST(Fdinfo, ACounterThatStepsBackIsNotCountedTwice) {
  EngineMeter meter;
  const auto video = [&](const std::string& nanos, Nanos time) {
    return meter
        .update(client("drm-engine-video: " + nanos + " ns\ndrm-engine-capacity-video: 2\n"), time)
        ->at("video");
  };
  EXPECT_FALSE(meter.update(client(""), 0ns));
  EXPECT_EQ(video("1000", 1000ns), 50);
  EXPECT_EQ(video("400", 2000ns), 0);
  EXPECT_EQ(video("1500", 3000ns), 25);
}

TEST(GpuMetrics, OnlyExactVersionsAreDecoded) {
  std::string bytes(120, '\0');
  bytes.replace(0, 4, "\x78\x00\x01\x03", 4);
  bytes[6] = 50;      // the hotspot's temperature
  bytes[112] = 1;     // a power limit
  bytes[116] = 0x10;  // the hotspot's limit
  EXPECT_EQ(decode_gpu_metrics(bytes)->throttle_reasons, throttle::power_cap);
  bytes[6] = 105;
  EXPECT_EQ(decode_gpu_metrics(bytes)->throttle_reasons,
            throttle::power_cap | throttle::software_thermal);
  EXPECT_FALSE(decode_gpu_metrics(bytes.substr(0, 119)));
  bytes[3] = 9;
  EXPECT_FALSE(decode_gpu_metrics(bytes));
}

TEST(PciNames, StayWithinTheirVendor) {
  const char* database =
      "#\n1002  AMD\n# note\n\t73bf  Navi 21 [Radeon RX 6900 XT]\n\t\t1002 0e3a  OEM\n"
      "\t15bf  Phoenix1\n1093  Other\n\t7550  FlexRay\n";
  EXPECT_EQ(find_pci_name(database, "1002:73bf"), "Radeon RX 6900 XT");
  EXPECT_EQ(find_pci_name(database, "1002:15bf"), "Phoenix1");
  EXPECT_EQ(find_pci_name(database, "1002:7550"), "");
}

}  // namespace
}  // namespace gpuwhy::drm
