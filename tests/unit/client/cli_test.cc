// The real CLI, against a real collector.
#include <gmock/gmock.h>

#include <future>

#include "client/cli/query.h"
#include "tests/unit/client/cli_fixture.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {
namespace {

using testing::HasSubstr;
using testing::Not;

class CliTest : public CliFixture {
 protected:
  void SetUp() override {
    CliFixture::SetUp();
    uplink_.emplace();
  }

  std::optional<FakeUplink> uplink_;
};

TEST_F(CliTest, TopSaysHowFarItCanBeTrusted) {
  ASSERT_EQ(uplink_->Deliver(FullRequest(1, 1)), "");
  EXPECT_EQ(Run("top shop").out,
            "CALLS  ERRORS   TOTAL    SELF     P50     P99  FUNCTION\n"
            "    5       0  9.00ms  9.00ms  1.77ms  1.77ms  shop.checkout\n"
            "    1       0  1.00us  1.00us   992ns   992ns  shop.main\n"
            "Exact.\n");

  v1::ConnectRequest request = Request(2, 1);
  (*request.mutable_batch()->mutable_process()->mutable_labels())["zone"] = "b";
  std::mt19937_64 random(7);
  AddWindow(request, request.batch().made_unix_ns(), RandomTree(random, 500, 30));
  request.mutable_batch()->mutable_windows(0)->mutable_profile()->set_recorded_ns(kSecond / 4);
  AddGap(request, v1::GAP_REASON_BUFFER_FULL, 1234);
  ASSERT_EQ(uplink_->Deliver(request), "");
  EXPECT_THAT(Run("top shop").out, HasSubstr("12 more functions"));
  const Outcome json = Run("top --label zone=b shop --json");
  ASSERT_EQ(json.Rows().size(), 30);
  EXPECT_TRUE(json.Rows()[0].at("estimated").bool_value());
  EXPECT_TRUE(json.Rows()[0].at("has_gaps").bool_value());
  EXPECT_THAT(json.error, testing::AllOf(HasSubstr("25.0%"), HasSubstr("1,234")));
  EXPECT_EQ(Run("top shop --json --limit 3 --sort calls").Rows().size(), 3);
  EXPECT_THAT(Run("top shop --until 1h").out, HasSubstr("No recorded calls of 'shop'"));
  EXPECT_EQ(Run("ps --json").Rows().at(1).at("pid").number_value(), 2);
}

TEST_F(CliTest, ShowsValuesByPath) {
  ASSERT_EQ(uplink_->Deliver(FullRequest(1, 1)), "");
  const Fields row = Run("snapshots shop 'shop.*' --json").Rows().at(0);
  const Fields& values = row.at("values").struct_value().fields();
  EXPECT_EQ(values.at("order['qty']").number_value(), 2);
  EXPECT_TRUE(values.at("@return").bool_value());
  EXPECT_EQ(row.at("redacted").struct_value().fields().at("order['card']").string_value(), "name");
  EXPECT_EQ(row.at("omitted").struct_value().fields().at("order['items']").string_value(), "depth");

  const std::string show = "show " + row.at("id").string_value();
  EXPECT_EQ(Run(show + " \"order['qty']\"").out, "order['qty'] = 2\n");
  EXPECT_EQ(Run(show + " @return").out, "@return = True\n");
  EXPECT_THAT(Run(show + " \"order['items'][1]\"").out, HasSubstr("cut: depth"));
  EXPECT_THAT(Run(show + " \"order['qyt']\"").error, HasSubstr("did you mean order['qty']"));
  EXPECT_EQ(Run(show + " 'order['").code, 2);
  EXPECT_THAT(Run("snapshots shop shop.chekout").error, HasSubstr("did you mean shop.checkout"));
}

TEST_F(CliTest, CapturedTextStaysText) {
  const std::string text = "\x1b[2J</text><script>\"\n\\";
  v1::ConnectRequest request = Request(1, 1);
  request.mutable_batch()->mutable_process()->set_host(text);
  AddWindow(request, request.batch().made_unix_ns(), {{0, Function(text), 1, 1}});
  AddSnapshot(request, text, request.batch().made_unix_ns(), 1, text + "\xff");
  ASSERT_EQ(uplink_->Deliver(request), "");
  for (const std::string command : {"ps", "top shop", "flame shop", "snapshots shop"}) {
    EXPECT_THAT(Run(command).out, testing::AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b"))));
    const Fields row = Run(command + " --json").Rows().at(0);
    EXPECT_EQ(row.at(command == "ps" ? "host" : "function").string_value(), text);
  }
  ASSERT_EQ(Run("flame shop -o flame.svg").code, 0);
  EXPECT_THAT(Read("flame.svg"),
              testing::AllOf(HasSubstr("&lt;script"), Not(HasSubstr("<script"))));
}

TEST_F(CliTest, RecordsAndExports) {
  ASSERT_EQ(uplink_->Deliver(Request(1, 1)), "");
  EXPECT_THAT(Run("export shop -o trace").error, HasSubstr("frametap record shop"));
  EXPECT_FALSE(std::filesystem::exists(home_.folder() + "/trace"));

  auto record =
      std::async(std::launch::async, [this] { return Run("record shop --for 1min --json"); });
  const uint64_t id = uplink_->Read().value().command().start_recording().recording_id();
  v1::ConnectRequest request = FullRequest(1, 2);
  AddTraceBlock(request, id, request.batch().made_unix_ns(), "ab)c))");
  request.mutable_batch()->add_finished_recordings(id);
  ASSERT_EQ(uplink_->Deliver(request), "");
  const Fields row = record.get().Rows().at(0);
  EXPECT_EQ(row.at("state").string_value(), "finished");
  EXPECT_EQ(row.at("events").number_value(), 6);

  const std::string command = "export shop --format perfetto -o trace";
  EXPECT_THAT(Run(command).out, HasSubstr("6 events"));
  EXPECT_THAT(Read("trace"), HasSubstr("shop web:1"));
  EXPECT_THAT(Run(command + " --recording " + row.at("recording").string_value()).out,
              HasSubstr("6 events"));
  EXPECT_THAT(Run(command + " --since 1h").out, HasSubstr("10 events"));
  EXPECT_EQ(Run("export shop -o missing/trace").code, 1);
}

TEST_F(CliTest, ExitCodesTellFailureFromWrongUsage) {
  ASSERT_EQ(uplink_->Deliver(FullRequest(1, 1)), "");
  for (const char* usage : {"", "tpo", "top", "top shop --limit -1", "top shop --since soon",
                            "top shop --since 1m --until 2m", "top shop --label zone",
                            "top shop --sort size", "record shop --for 1h", "record shop --for 5",
                            "export shop --format gif -o x", "flame shop --json -o x"}) {
    EXPECT_EQ(Run(usage).code, 2) << usage;
  }
  for (const char* failure : {"top shpo", "show 000000000000", "ps --collector unix:nothing"}) {
    EXPECT_EQ(Run(failure).code, 1) << failure;
  }
  EXPECT_THAT(Run("top shpo").error, HasSubstr("did you mean shop?"));
  for (const std::string name : {"ps", "top", "flame", "snapshots", "show", "record", "export",
                                 "stop", "watch", "trace", "errors", "probes", "pause", "resume"}) {
    EXPECT_THAT(Run(name + " --help").out, HasSubstr("Example:\n  frametap " + name));
  }
  uplink_.reset();
  EXPECT_EQ(Run("stop").code, 0);
  EXPECT_EQ(TemporaryHome::CollectorPid(), 0);
  EXPECT_EQ(Run("top shop --json").Rows().size(), 2);
}

TEST(CliText, ReadsMoments) {
  const absl::Time now = absl::FromUnixSeconds(1'000'000);
  const auto seconds = [now](const std::string& text) {
    const auto moment = cli::ParseMoment(text, now, absl::FixedTimeZone(3600));
    return moment ? absl::ToUnixSeconds(*moment) : -1;
  };
  EXPECT_EQ(seconds("90s"), 999'910);
  EXPECT_EQ(seconds("1970-01-02"), 82'800);
  EXPECT_EQ(seconds("1970-01-02 01:01"), 86'460);
  EXPECT_EQ(seconds("1970-01-02T00:00:05Z"), 86'405);
  EXPECT_EQ(seconds("15"), -1);
}

TEST(CliText, RoundsWithoutMisleading) {
  EXPECT_EQ(cli::DurationText(999), "999ns");
  EXPECT_EQ(cli::DurationText(999'999), "1.00ms");
  EXPECT_EQ(cli::DurationText(12'345'678), "12.3ms");
  EXPECT_EQ(cli::ShareText(0.99999), ">99.9%");
  EXPECT_EQ(cli::CountText(1'000'000), "1,000,000");
}

}  // namespace
}  // namespace frametap::synthetic
