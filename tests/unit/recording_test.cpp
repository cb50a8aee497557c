#include <gmock/gmock.h>

#include <random>

#include "base/files.h"
#include "perfetto/trace_file.h"
#include "record/format.h"
#include "record/loader.h"
#include "render/verdict.h"
#include "scratch.h"
#include "simulated_run.h"

namespace gpuwhy {
namespace {

using testing::HasSubstr;

void varying_power(double seconds, std::vector<SimulatedRun::Gpu>& gpus) {
  for (auto& gpu : gpus) {
    gpu.train();
    gpu.set(Metric::power_watts, seconds);
  }
}

size_t count_points(const Series& series) {
  size_t count = 0;
  for (Series::Cursor cursor(series); cursor.take();) ++count;
  return count;
}

std::string short_recording() {
  std::string bytes;
  SimulatedRun().play(5s, varying_power, [&](const std::string& packets) { bytes += packets; });
  return bytes;
}

TEST(Recording, HoldsEachSampleOnceAtEveryStepOfItsCompression) {
  const Scratch scratch;
  const std::string path = scratch.path("recording");
  auto file = perfetto::TraceFile::create(path).value();
  size_t samples = 0;
  size_t plain_bytes = 0;
  int checks = 0;
  const auto check = [&] {
    const gpuwhy::Run run = load_recording(path).value();
    EXPECT_EQ(count_points(run.devices.at(1).series[Metric::power_watts]), samples);
    EXPECT_THAT(run.notes, testing::IsEmpty());
    ++checks;
  };
  SimulatedRun().play(1500s, varying_power, [&](const std::string& packets) {
    if (plain_bytes > 0 && samples <= 3000) ++samples;
    plain_bytes += packets.size();
    // Of one append's writes, the first is its own packets and the rest are a compression's.
    file.after_each_write = [&, writes = 0]() mutable {
      if (++writes > 1 && samples > 1) check();
    };
    ASSERT_TRUE(file.append(packets));
  });
  check();
  EXPECT_GE(checks, 5);
  EXPECT_LT(file.size(), plain_bytes * 2 / 3);
}

TEST(Recording, OpensWhereverItIsTorn) {
  const Scratch scratch;
  const std::string whole = short_recording();
  Nanos longest{};
  for (size_t size = 400; size < whole.size(); size += 7) {
    const auto run = load_recording(scratch.write("torn", whole.substr(0, size)));
    ASSERT_TRUE(run) << size << ": " << run.error();
    const Verdict verdict = judge(*run);
    EXPECT_FALSE(verdict.complete);
    EXPECT_GE(verdict.duration, longest);
    longest = verdict.duration;
  }
  EXPECT_EQ(longest, 5s);
}

TEST(Recording, DamageIsCountedAndNeverCrashes) {
  const Scratch scratch;
  const std::string whole = short_recording();
  std::mt19937 random(1);
  int noticed = 0;
  for (int attempt = 0; attempt < 1500; ++attempt) {
    std::string damaged = whole;
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto run = load_recording(scratch.write("damaged", damaged));
    noticed += !run || !run->notes.empty() ? 1 : 0;
    if (!run) continue;
    const Verdict verdict = judge(*run);
    EXPECT_EQ(verdict_text(verdict, "", {}).find('\x1b'), std::string::npos);
    EXPECT_TRUE(verdict_json(verdict).is_object());
  }
  EXPECT_GT(noticed, 750);
}

TEST(Recording, ZerosLeftByALostMachineAreNamed) {
  const Scratch scratch;
  const auto run =
      load_recording(scratch.write("padded", short_recording() + std::string(4096, '\0')));
  EXPECT_THAT(run.value().notes, testing::ElementsAre(HasSubstr("last 4096 bytes")));
}

TEST(Recording, ANewerFormatIsRefusedByName) {
  perfetto::PacketWriter packets;
  perfetto::Event start = format::to_event(JobStart{});
  start.track = packets.add_track(0, format::name::job_track);
  start.annotations[0].value = int64_t{format::version + 1};
  packets.event(start);
  EXPECT_THAT(load_recording(Scratch().write("new", packets.take())).error(), HasSubstr("upgrade"));
}

}  // namespace
}  // namespace gpuwhy
