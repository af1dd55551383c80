// The collector without its transport: ingest, queries, probes and upkeep, all at once.
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <latch>
#include <thread>

#include "server/control/probe_board.h"
#include "server/control/probe_terms.h"
#include "server/ingest/committer.h"
#include "server/query/answers.h"
#include "server/store/sqlite/sqlite_store.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {
namespace {

constexpr uint64_t kAgents = 3;
constexpr uint64_t kBatches = 60;
constexpr auto kNeverStop = [] { return absl::OkStatus(); };

struct CountingLine : CommandLine {
  void Send(const v1::Command& /*command*/) override { ++commands; }
  std::atomic<int> commands = 0;
};

template <typename Query>
Query Ask() {
  Query query;
  query.mutable_selection()->set_service("shop");
  query.mutable_selection()->set_since_unix_ns(1);
  return query;
}

// Does `work` again and again, for as long as the result lives.
std::jthread Repeat(auto work) {
  return std::jthread([work](const std::stop_token& stop) {
    while (!stop.stop_requested()) work();
  });
}

class CollectorThreads : public testing::Test {
 protected:
  ~CollectorThreads() override { std::filesystem::remove_all(folder_); }

  // Sends each batch twice, as after a lost acknowledgement.
  void ActAsStream(uint64_t agent_id) {
    const auto line = std::make_shared<CountingLine>();
    for (uint64_t sequence = 1; sequence <= kBatches; ++sequence) {
      v1::ConnectRequest request = FullRequest(agent_id, sequence);
      AddErrorReport(request, request.batch().made_unix_ns());
      AddErrors(request, "KeyError", 1);
      if (switchboard_.Connect(request.batch().process(), line)) {
        board_.Greet(request.batch().process(), *line);
      }
      const auto stored = std::make_shared<std::latch>(2);
      for (int copy = 0; copy < 2; ++copy) {
        committer_.Submit({request, 1, [stored](const absl::Status& status) {
                             EXPECT_EQ(status, absl::OkStatus());
                             stored->count_down();
                           }});
      }
      stored->wait();
      if (sequence % 10 == 0) switchboard_.Disconnect(agent_id, line.get());
    }
    EXPECT_GT(line->commands, 0);
  }

  void Query() {
    const auto drop = [](const v1::ListSnapshotsResponse& /*response*/) {
      return absl::OkStatus();
    };
    for (const absl::Status& status : {
             Top(*store_, Ask<v1::TopRequest>(), kNeverStop).status(),
             Flame(*store_, Ask<v1::FlameRequest>(), kNeverStop).status(),
             ListErrors(*store_, Ask<v1::ListErrorsRequest>(), kNeverStop).status(),
             ListProcesses(*store_, Ask<v1::ListProcessesRequest>(), kNeverStop).status(),
             ListSnapshots(*store_, Ask<v1::ListSnapshotsRequest>(), kNeverStop, drop),
         }) {
      EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << status;
    }
  }

  void AddAndEndProbe() {
    v1::AddProbeRequest request;
    request.set_service("shop");
    request.mutable_probe()->set_target("shop.checkout");
    request.mutable_probe()->set_kind(v1::PROBE_KIND_WATCH);
    const v1::ProbeInfo info = NewProbe(request).value();
    EXPECT_EQ(board_.Add(info), absl::OkStatus());
    EXPECT_EQ(board_.SetPaused("shop", !board_.IsPaused("shop")), absl::OkStatus());
    EXPECT_FALSE(board_.ProbesOf("shop").empty());
    EXPECT_EQ(board_.End(info.probe().id(), v1::PROBE_END_EXPIRED), absl::OkStatus());
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }

  void KeepUp() {
    const int64_t soon = absl::GetCurrentTimeNanos() + 100 * kSecond;
    EXPECT_EQ(store_->Maintain(soon, kNeverStop), absl::OkStatus());
    EXPECT_EQ(store_->Expire({86'400 * kSecond, 1 << 30}, soon, kNeverStop), absl::OkStatus());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  std::string template_ = testing::TempDir() + "frametap-XXXXXX";
  const std::string folder_ = mkdtemp(template_.data());
  const std::unique_ptr<Store> store_ = OpenSqliteStore(folder_ + "/store.sqlite").value();
  Switchboard switchboard_;
  ProbeBoard board_{*store_, switchboard_};
  Committer committer_{*store_};
};

TEST_F(CollectorThreads, EveryBatchIsCountedOnce) {
  ASSERT_EQ(board_.Start(), absl::OkStatus());
  {
    const std::array others = {Repeat([this] { Query(); }), Repeat([this] { Query(); }),
                               Repeat([this] { AddAndEndProbe(); }), Repeat([this] { KeepUp(); })};
    std::vector<std::jthread> streams;
    for (uint64_t id = 1; id <= kAgents; ++id)
      streams.emplace_back([this, id] { ActAsStream(id); });
  }
  const Filter shop{.service = "shop"};
  const v1::Profile sum = store_->MergeProfile(shop, ProfileParts::kFunctions, kNeverStop).value();
  uint64_t calls = 0;
  for (const uint64_t more : sum.functions().calls()) calls += more;
  EXPECT_EQ(calls, kAgents * kBatches * 6);
}

}  // namespace
}  // namespace frametap::synthetic
