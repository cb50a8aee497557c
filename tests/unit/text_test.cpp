#include "base/text.h"

#include <gtest/gtest.h>

#include "base/secrets.h"
#include "base/units.h"

namespace gpuwhy {
namespace {

TEST(Text, NothingCanSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\r\n\x07"), R"(a\x1b[2Jb\x0d\n\x07)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\x9b)");
  EXPECT_EQ(printable("\u202e\u202c"), R"(\u202e\u202c)");
  EXPECT_EQ(printable("caf\xc3\xa9 \xff"), "café \ufffd");
}

TEST(Text, ACharacterCutShortIsReplaced) {
  EXPECT_EQ(valid_utf8("ab\xe2\x82"), "ab\ufffd");
  EXPECT_EQ(valid_utf8("\xf0"), "\ufffd");
}

TEST(Text, WidthIsInColumns) {
  EXPECT_EQ(display_width("训练é"), 5);
  EXPECT_EQ(shorten("训练训练训练", 8), "训练...");
  EXPECT_EQ(wrap("one two three", 7), (std::vector<std::string>{"one two", "three"}));
}

TEST(Text, CommandsAreQuotedAsTyped) {
  EXPECT_EQ(shell_line({"sh", "-c", "echo 'a' $x", ""}), R"(sh -c 'echo '\''a'\'' $x' '')");
}

TEST(Units, ReadAsPeopleWriteThem) {
  EXPECT_EQ(format_bytes(512 * mib), "512.00 MiB");
  EXPECT_EQ(format_duration(59'990ms), "1 min 00 s");
  EXPECT_EQ(format_duration(2h + 5min), "2 h 05 min");
  EXPECT_EQ(format_energy(7.2e6), "2.00 kWh");
  EXPECT_EQ(format_number(85520809984), "85520809984");
  EXPECT_EQ(format_utc(1'000'000'000s + 7ms), "2001-09-09T01:46:40.007Z");
}

using Words = std::vector<std::string>;

TEST(Secrets, AreMaskedInEveryForm) {
  for (const Words& command : std::vector<Words>{
           {"--api-key", "s3cr3t"},
           {"--api-key=s3cr3t with spaces"},
           {"--hf_token", "-s3cr3t"},
           {"env", "HF_TOKEN=s3cr3t"},
           {"AWS_SECRET_ACCESS_KEY=s3cr3t"},
           {"+wandb.apiKey=s3cr3t"},
           {"--db", "postgres://ada:s3cr3t@db/x"},
           {"https://s3cr3ts3cr3ts3cr3t@example.org/repo"},
           {"https://example.org/data?a=1&token=s3cr3t&b=2"},
           {"sh", "-c", "HF_TOKEN=s3cr3t python x.py --password 'a s3cr3t'"},
           {"sh", "-c", "python x.py --verbose --token s3cr3t"},
           {"-H", "Authorization: Bearer s3cr3t"},
           {"--config", R"({"lr": 1, "api_key": "s3cr3t"})"},
           {"--env=OPENAI_API_KEY=s3cr3t"},
           {"curl", "-u", "ada:s3cr3t"},
           {"wandb", "login", "s3cr3t"},
           {"run", "hf_s3cr3tAAAAAAAAAAAAAAAA"},
           {"\xff --token s3cr3t"},
       }) {
    const std::string masked = shell_line(mask_arguments(command));
    EXPECT_EQ(masked.find("s3cr3t"), std::string::npos) << masked;
    EXPECT_NE(masked.find("***"), std::string::npos) << masked;
  }
}

TEST(Secrets, OrdinaryArgumentsStay) {
  const Words command{"python",     "-u",
                      "train.py",   "--max-tokens",
                      "512",        "--tokenizer",
                      "gpt2",       "--keyframes=3",
                      "--author",   "ada",
                      "--use-auth", "--lr",
                      "1e-3",       "https://example.org:8080/a@b",
                      "--monkey",   "x"};
  EXPECT_EQ(mask_arguments(command), command);
  EXPECT_EQ(mask_secrets("TOKEN=x python train.py"), "TOKEN=*** python train.py");
}

}  // namespace
}  // namespace gpuwhy
