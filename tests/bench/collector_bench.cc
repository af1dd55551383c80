// What ingest and long queries cost. Each window has 2,000 nodes of 700 functions, and varies.
#include <ctime>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "server/query/answers.h"
#include "server/store/sqlite/sqlite_store.h"
#include "tests/unit/server/live_collector.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {
namespace {

constexpr auto kNeverStop = [] { return absl::OkStatus(); };

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}

double CpuSeconds(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

class Windows {
 public:
  Windows() {
    std::mt19937_64 random(1);
    std::vector<Node> tree = RandomTree(random, 2000, 700);
    for (v1::ConnectRequest& variant : variants_) {
      for (Node& node : tree) node.self_ns = random() % 1'000'000;
      AddWindow(variant, kSecond, tree);
    }
  }

  v1::ConnectRequest Next(uint64_t agent, int64_t end_ns) {
    v1::ConnectRequest request = Request(agent, ++sequences_[agent]);
    const v1::ConnectRequest& variant = variants_[made_ % variants_.size()];
    if (made_++ == 0) *request.mutable_functions() = variant.functions();
    v1::ProfileWindow& window = *request.mutable_batch()->add_windows();
    window.set_start_unix_ns(end_ns - kSecond);
    window.set_end_unix_ns(end_ns);
    *window.mutable_profile() = variant.batch().windows(0).profile();
    return request;
  }

 private:
  std::vector<v1::ConnectRequest> variants_{61};
  std::map<uint64_t, uint64_t> sequences_;
  size_t made_ = 0;
};

// 1,000 agents behind 100 uplinks, at their real pace, against a real collector.
void MeasureIngest() {
  constexpr int kAgents = 1000;
  constexpr int kWindows = 12 * kAgents;
  const TemporaryHome home;
  Check(EnsureLocalCollector());
  Windows windows;
  std::vector<FakeUplink> uplinks(100);
  const absl::Time start = absl::Now();
  for (int index = 0; index < kWindows; ++index) {
    absl::SleepFor(start + absl::Seconds(index) / kAgents - absl::Now());
    uplinks[index % uplinks.size()].Write(
        windows.Next(1 + index % kAgents, absl::GetCurrentTimeNanos()));
  }
  for (int index = 0; index < kWindows; ++index) {
    const auto response = uplinks[index % uplinks.size()].Read();
    if (!response || !response->acknowledgement().rejection().empty()) {
      Check(absl::InternalError("a batch was not stored"));
    }
  }
  const absl::Duration taken = absl::Now() - start;
  absl::SleepFor(absl::Seconds(4));  // For the last tiers.
  absl::PrintF("ingest: %d windows in %.1f s, %.0f us of collector CPU and %d bytes for each\n",
               kWindows, absl::ToDoubleSeconds(taken),
               CpuSeconds(TemporaryHome::CollectorPid()) * 1e6 / kWindows,
               std::filesystem::file_size(HomeFile(kStoreFile)) / kWindows);
}

// A day of 100 processes. A query reads raw windows only at the ends of its range, so only those
// have every window. In between there are just enough to fill every slot that is read.
void MeasureQueries() {
  const TemporaryHome home;
  const std::unique_ptr<Store> store = OpenSqliteStore(home.folder() + "/store.sqlite").value();
  Windows windows;
  constexpr int64_t kDay = 86'400;
  constexpr int64_t kNow = 20'000 * kDay + 2135;  // 35 min 35 s into an hour.
  for (int64_t second = kNow - kDay - 10; second < kNow; ++second) {
    const int64_t from_end = std::min(
        {std::abs(second - kNow), std::abs(second - kNow + 600), std::abs(second - kNow + kDay)});
    const int64_t period = from_end < 70 ? 10 : (from_end < 700 ? 60 : 600);
    const int agents = from_end < 7 ? 100 : (second % period == 0 ? 4 : 0);
    for (int agent = 1; agent <= agents; ++agent) {
      const v1::ConnectRequest request = windows.Next(agent, second * kSecond + agent * 9'000'000L);
      const v1::ConnectRequest* pointer = &request;
      Check(store->Append({&pointer, 1}));
    }
  }
  Check(store->Maintain(kNow * kSecond - kSecond / 2, kNeverStop));
  for (const int64_t range : {int64_t{600}, kDay}) {
    v1::TopRequest top;
    top.mutable_selection()->set_service("shop");
    top.mutable_selection()->set_since_unix_ns((kNow - range) * kSecond);
    v1::FlameRequest flame;
    *flame.mutable_selection() = top.selection();
    const double start = CpuSeconds(getpid());
    Check(Top(*store, top, kNeverStop).status());
    const double middle = CpuSeconds(getpid());
    Check(Flame(*store, flame, kNeverStop).status());
    absl::PrintF("100 processes over %d s: top %.0f ms, flame %.0f ms\n", range,
                 (middle - start) * 1e3, (CpuSeconds(getpid()) - middle) * 1e3);
  }
}

}  // namespace
}  // namespace frametap::synthetic

int main() {
  frametap::synthetic::MeasureQueries();
  frametap::synthetic::MeasureIngest();
}
