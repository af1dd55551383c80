// A real collector process, over real gRPC.
#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <thread>

#include "client/cpp/client.h"
#include "server/store/sqlite/connection.h"
#include "tests/unit/server/live_collector.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {
namespace {

using testing::HasSubstr;

const int64_t kAnHourAgo = absl::GetCurrentTimeNanos() - 3600 * kSecond;

class DaemonTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(EnsureLocalCollector(), absl::OkStatus()); }

  static uint64_t CallsOfMain() {
    v1::TopRequest request;
    request.mutable_selection()->set_service("shop");
    request.mutable_selection()->set_since_unix_ns(1);
    const absl::StatusOr<v1::TopResponse> top = Client::Connect("").value().Top(request);
    if (absl::IsNotFound(top.status())) return 0;
    for (const v1::FunctionStatistics& row : top.value().functions()) {
      if (row.function().name() == "shop.main") return row.calls();
    }
    return 0;
  }

  static void Signal(int signal) {
    const pid_t pid = TemporaryHome::CollectorPid();
    ASSERT_GT(pid, 0);
    kill(pid, signal);
    while (TemporaryHome::CollectorPid() == pid) absl::SleepFor(absl::Milliseconds(1));
  }

  // Sends from `acknowledged + 1` on, each with one call of main, until the stream breaks.
  static void Stream(uint64_t& acknowledged, uint64_t& sent) {
    FakeUplink uplink;
    const std::jthread writer([&uplink, &sent, sequence = acknowledged + 1]() mutable {
      for (;; ++sequence) {
        v1::ConnectRequest request = Request(1, sequence);
        // Past, so that tiers are built and torn down all the time.
        AddWindow(request, kAnHourAgo + static_cast<int64_t>(sequence % 5000) * kSecond / 4,
                  {{0, Function("shop.main"), 1, 1000}});
        sent = std::max(sent, sequence);
        if (!uplink.Write(request)) return;
      }
    });
    while (const std::optional<v1::ConnectResponse> response = uplink.Read()) {
      EXPECT_EQ(response->acknowledgement().sequence(), ++acknowledged);
      EXPECT_EQ(response->acknowledgement().rejection(), "");
    }
  }

  TemporaryHome home_;
};

TEST_F(DaemonTest, SigkillLosesNoAcknowledgedBatchAndDoublesNone) {
  uint64_t acknowledged = 0;
  uint64_t sent = 0;
  // Tiers are first built half a second after the start.
  for (const int lifetime_ms : {30, 520, 100, 550, 600, 510}) {
    std::jthread uplink([&] { Stream(acknowledged, sent); });
    absl::SleepFor(absl::Milliseconds(lifetime_ms));
    Signal(SIGKILL);
    uplink.join();
    const uint64_t stored = CallsOfMain();
    EXPECT_GE(stored, acknowledged);
    EXPECT_LE(stored, sent);
  }
  FakeUplink uplink;
  for (uint64_t sequence = acknowledged + 1; sequence <= sent; ++sequence) {
    uplink.Write(FullRequest(1, sequence));
  }
  for (; acknowledged < sent; ++acknowledged) ASSERT_TRUE(uplink.Read());
  const auto store = sqlite::Connection::Open(HomeFile(kStoreFile)).value();
  const char* const stale = "SELECT count(*) FROM stale_slots WHERE tier < 5 AND time_ns < ?";
  while (store->Integer(stale, kAnHourAgo + 1250 * kSecond).value() > 0) {
    absl::SleepFor(absl::Milliseconds(20));
  }
  EXPECT_GT(sent, 0);
  EXPECT_EQ(CallsOfMain(), sent);
}

TEST_F(DaemonTest, SigtermAcknowledgesAllThatItStores) {
  FakeUplink uplink;
  ASSERT_EQ(uplink.Deliver(FullRequest(1, 1)), "");
  for (uint64_t sequence = 2; sequence < 100; ++sequence) uplink.Write(FullRequest(1, sequence));
  const std::jthread stopper([] { Signal(SIGTERM); });
  uint64_t acknowledged = 1;
  while (uplink.Read()) ++acknowledged;
  EXPECT_EQ(uplink.Finish().error_code(), grpc::StatusCode::UNAVAILABLE);
  EXPECT_EQ(CallsOfMain(), acknowledged);
}

TEST_F(DaemonTest, BadInputHarmsNothingElse) {
  FakeUplink uplink;
  v1::ConnectRequest request = FullRequest(1, 1);
  request.mutable_batch()->mutable_windows(0)->mutable_profile()->mutable_tree()->append(
      "\x18\x01");  // One more of `calls`.
  EXPECT_THAT(uplink.Deliver(request), HasSubstr("columns differ"));

  FakeUplink garbled;
  request = FullRequest(2, 1);
  request.mutable_batch()->mutable_process()->set_host("\xff");
  EXPECT_EQ(garbled.Deliver(request), "no acknowledgement");
  EXPECT_THAT(garbled.Finish().error_message(), HasSubstr("UTF-8"));

  request = FullRequest(1, 2);
  request.clear_functions();  // They came with the batch that was rejected.
  EXPECT_EQ(uplink.Deliver(request), "");
  EXPECT_EQ(CallsOfMain(), 1);
}

TEST_F(DaemonTest, AFailingStoreEndsTheStreamWithNoAcknowledgement) {
  const auto store = sqlite::Connection::Open(HomeFile(kStoreFile)).value();
  ASSERT_TRUE(store->RunScript("ALTER TABLE gaps RENAME TO away").ok());
  FakeUplink uplink;
  EXPECT_EQ(uplink.Deliver(FullRequest(1, 1)), "no acknowledgement");
  EXPECT_EQ(uplink.Finish().error_code(), grpc::StatusCode::UNAVAILABLE);
  ASSERT_TRUE(store->RunScript("ALTER TABLE away RENAME TO gaps").ok());
  EXPECT_EQ(FakeUplink().Deliver(FullRequest(1, 1)), "");
  EXPECT_EQ(CallsOfMain(), 1);
}

TEST_F(DaemonTest, RecordingFollowsAnAgentToItsNewStream) {
  std::optional<FakeUplink> uplink(std::in_place);
  ASSERT_EQ(uplink->Deliver(Request(1, 1)), "");
  v1::RecordRequest request;
  request.set_service("shop");
  request.set_duration_ns(60 * kSecond);
  const Client client = Client::Connect("").value();
  auto answer = std::async(std::launch::async, [&] { return client.Record(request); });
  const v1::StartRecording first = uplink->Read().value().command().start_recording();
  EXPECT_THAT(client.Record(request).status().ToString(), HasSubstr("already"));

  uplink.emplace().Write(Request(1, 2));
  v1::ConnectResponse response;
  while (!response.has_command()) response = uplink->Read().value();
  EXPECT_EQ(response.command().start_recording().recording_id(), first.recording_id());
  EXPECT_LT(response.command().start_recording().duration_ns(), first.duration_ns());

  v1::ConnectRequest last = Request(1, 3);
  AddTraceBlock(last, first.recording_id(), last.batch().made_unix_ns(), "a)");
  last.mutable_batch()->mutable_status()->set_ended(true);
  uplink->Write(last);
  const v1::RecordedProcess process = answer.get().value().recording().processes(0);
  EXPECT_EQ(process.state(), v1::RECORDING_STATE_ENDED);
  EXPECT_EQ(process.events(), 2);
}

TEST_F(DaemonTest, ManyStartersShareOneCollectorThatOnlyItsUserCanReach) {
  Signal(SIGKILL);
  std::vector<std::future<absl::Status>> starters(8);
  for (auto& starter : starters) starter = std::async(std::launch::async, EnsureLocalCollector);
  for (auto& starter : starters) EXPECT_EQ(starter.get(), absl::OkStatus());
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(HomePath()).permissions(), perms::owner_all);
  for (const auto& file : std::filesystem::directory_iterator(HomePath())) {
    EXPECT_EQ(file.status().permissions() & ~perms::owner_all, perms::none) << file;
  }
  EXPECT_TRUE(StopLocalCollector().value());
  EXPECT_FALSE(StopLocalCollector().value());
}

TEST_F(DaemonTest, AStarterLearnsWhyTheCollectorFailed) {
  ASSERT_TRUE(StopLocalCollector().value());
  std::ofstream(HomeFile(kStoreFile)) << std::string(4096, 'x');
  EXPECT_THAT(EnsureLocalCollector().ToString(), HasSubstr("not a database"));
  std::filesystem::permissions(HomePath(), std::filesystem::perms::all);
  EXPECT_THAT(EnsureLocalCollector().ToString(), HasSubstr("every user can write"));
}

}  // namespace
}  // namespace frametap::synthetic
