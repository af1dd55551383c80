#include "proto/model/units.h"

#include <gtest/gtest.h>

#include <random>

namespace frametap {
namespace {

using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::minutes;

TEST(Units, Durations) {
  EXPECT_EQ(ParseDuration("10ms"), milliseconds(10));
  EXPECT_EQ(ParseDuration("1.1s"), milliseconds(1100));
  EXPECT_EQ(ParseDuration(".5 Seconds\r\n"), milliseconds(500));
  EXPECT_EQ(ParseDuration("250\u00b5s"), microseconds(250));
  EXPECT_EQ(ParseDuration("1h 30m"), minutes(90));
  EXPECT_EQ(ParseDuration("2d"), hours(48));
  EXPECT_EQ(ParseDuration("0"), hours(0));
  for (const char* bad :
       {"", "10", "s", "-1s", "1,5s", "1h30", "1.2.3s", "5 months", "99999999w"}) {
    EXPECT_EQ(ParseDuration(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(FormatDuration(minutes(90)), "90m");
}

TEST(Units, Sizes) {
  for (const char* text : {"64MB", "64 mb", "64MiB", "64Mi", "64m", "65536k", "67_108_864"}) {
    EXPECT_EQ(ParseSize(text), 64 << 20) << text;
  }
  EXPECT_EQ(ParseSize("1.5GB"), 3 << 29);
  for (const char* bad : {"", "MB", "-1", "1.5", "1,5MB", "64 megs", "1e3", "99999999TB"}) {
    EXPECT_EQ(ParseSize(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(FormatSize(32 << 10), "32KB");
}

TEST(Units, Shares) {
  for (const char* text : {"2%", "2 %", "2.0%", "0.02", ".02"}) EXPECT_EQ(ParseShare(text), 0.02);
  for (const char* bad : {"", "%", "1", "2", "-2%", "2,5%", "2%%", "nan"}) {
    EXPECT_EQ(ParseShare(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(FormatShare(0.005), "0.5%");
  EXPECT_EQ(FormatShare(1), "100%");
}

TEST(Units, CountsAndBooleans) {
  EXPECT_EQ(ParseCount(" 10_000 "), 10'000);
  EXPECT_EQ(ParseCount("5.0"), 5);
  for (const char* bad : {"", "5.5", "1.000", "1,000", "0x10", "18446744073709551616"}) {
    EXPECT_EQ(ParseCount(bad), std::nullopt) << bad;
  }
  for (const char* text : {"true", "True", "1", "YES", "on"}) EXPECT_EQ(ParseBool(text), true);
  for (const char* text : {"false", "0", "No", "off"}) EXPECT_EQ(ParseBool(text), false);
  EXPECT_EQ(ParseBool("maybe"), std::nullopt);
}

TEST(Units, FormatsParseBack) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t number = (random() >> (1 + random() % 63)) & (~uint64_t{0} << random() % 40);
    const std::chrono::nanoseconds duration(number);
    const double share = static_cast<double>(number % 1'000'001) / 1e6;
    ASSERT_EQ(ParseSize(FormatSize(number)), number);
    ASSERT_EQ(ParseDuration(FormatDuration(duration)), duration);
    ASSERT_EQ(ParseShare(FormatShare(share)), share);
  }
}

}  // namespace
}  // namespace frametap
