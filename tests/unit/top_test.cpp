#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "simulated_run.h"
#include "top/frame.h"
#include "top/history.h"
#include "top/keys.h"

namespace gpuwhy::top {
namespace {

using testing::HasSubstr;
using testing::Not;

Scene watched(int gpu_count, const std::function<void(SimulatedRun::Gpu&, int)>& adjust = {}) {
  History history(1s);
  for (int second = 0; second < 5; ++second) {
    Snapshot snapshot{.time = 100s + second * 1s, .hostname = "node"};
    for (int index = 0; index < gpu_count; ++index) {
      SimulatedRun::Gpu gpu;
      gpu.identity = {"nvidia", index, "GPU-abc", "H100"};
      gpu.state = DeviceState::ok;
      gpu.train(20, 1000 + index);
      gpu.set(Metric::power_watts, 600 + index);
      gpu.processes[0].details = {.visibility = Visibility::visible,
                                  .user = "ada",
                                  .command = "train 訓練 \x1b[2J e\u0301",
                                  .slurm_job = "42"};
      if (adjust) adjust(gpu, second);
      snapshot.devices.push_back(gpu);
    }
    history.add(snapshot);
  }
  return {{history.machine()}, {}, false};
}

std::string screen(const Scene& scene, const View& view, Size size, bool is_unicode = true) {
  const Canvas canvas = draw_frame(scene, view, size, is_unicode).canvas;
  std::string text;
  for (int y = 0; y < size.height; ++y) {
    const std::string line = canvas.line(y);
    EXPECT_EQ(display_width(line), size.width) << line;
    text += line + "\n";
  }
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  return text;
}

TEST(TopFrame, ShowsEveryGpuAndAProcessAtEverySize) {
  for (const int gpus : {1, 2, 3, 5, 8, 12, 16}) {
    const Scene scene = watched(gpus);
    for (const int width : {80, 81, 99, 120, 161, 240}) {
      for (const int height : {24, 25, 33, 50, 71}) {
        const std::string text = screen(scene, {}, {width, height});
        SCOPED_TRACE(text);
        for (int gpu = 0; gpu < gpus; ++gpu)
          ASSERT_THAT(text, HasSubstr(fmt::format("{}W", 600 + gpu)));
        for (const char* part : {"Tens", "1000 ada", "slurm 42", "q quit"})
          ASSERT_THAT(text, HasSubstr(part));
      }
    }
  }
}

TEST(TopFrame, SurvivesAnyKeysAtAnySize) {
  const std::u32string keys =
      U"123456?\t\n\x1b /<>IMk[]+-0nps\x7f訓" +
      std::u32string{key::up, key::down, key::left, key::right, key::page_down, key::home};
  std::mt19937 random(1);
  for (const int gpus : {0, 1, 16}) {
    for (const bool is_recording : {false, true}) {
      Scene scene = watched(gpus);
      if (is_recording) scene.recording.emplace();
      View view;
      for (int i = 0; i < 120; ++i) {
        ASSERT_FALSE(press(keys[random() % keys.size()], scene, view).signal);
        const Size size{static_cast<int>(1 + random() % 150), static_cast<int>(1 + random() % 50)};
        const std::string text = screen(scene, view, size, i % 2 == 0);
        ASSERT_TRUE(i % 2 == 0 ||
                    std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; }));
      }
    }
  }
}

TEST(TopFrame, NoReadingLooksLikeZero) {
  const auto with = [](const Reading& power) {
    return screen(watched(1,
                          [&](auto& gpu, int second) {
                            gpu.set(Metric::power_limit_watts, 700);
                            if (second >= 3) gpu.readings[Metric::power_watts] = power;
                          }),
                  {}, {80, 16});
  };
  EXPECT_THAT(with({0, {}}), testing::AllOf(HasSubstr("0W"), HasSubstr("▁▁ │")));
  EXPECT_THAT(with(Missing::stale),
              testing::AllOf(testing::ContainsRegex("Power +stale"), HasSubstr("█·· │")));
  EXPECT_THAT(with(Missing::unsupported), testing::ContainsRegex("Power +n/a"));
}

TEST(TopHistory, ForgetsWhatIsOld) {
  History history(1s);
  for (int minute = 0; minute < 200; ++minute) {
    Snapshot snapshot{.time = 1h + minute * 1min};
    snapshot.host[HostMetric::cpu_percent] = {static_cast<double>(minute), {}};
    history.add(snapshot);
  }
  const Series& cpu = history.machine().history->host[HostMetric::cpu_percent];
  EXPECT_EQ(cpu.at(1h + 100min), std::nullopt);
  EXPECT_EQ(cpu.at(1h + 140min), 140);
}

TEST(Series, SeeksAndKeepsOneSpikeInADay) {
  Series series;
  const auto value_at = [](int i) {
    return i % 5000 == 7 ? std::nullopt : std::optional<double>(i == 54'321 ? 999 : i % 7);
  };
  for (int i = 0; i < 86'400; ++i) series.append(i * 1s, value_at(i));
  for (int i = 0; i < 86'400; i += 1 + i % 611) ASSERT_EQ(series.at(i * 1s + 1ms), value_at(i));
  Buckets buckets({0s, 24h}, 100);
  buckets.add(series);
  EXPECT_EQ(buckets.all[62].highest, 999);
  EXPECT_EQ(buckets.all[61].highest, 6);
  EXPECT_NEAR(buckets.all[61].mean(), 3, 0.02);
}

}  // namespace
}  // namespace gpuwhy::top
