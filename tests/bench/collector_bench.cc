// collector_bench explain|profiles|ingest STORE [PROCESSES]: what the collector's work costs, on
// the data of a real service named `bench`. queries.py runs it.
#include <ctime>
#include <deque>
#include <functional>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "proto/model/values.h"
#include "server/query/answers.h"
#include "server/query/explain/call_groups.h"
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

// Prints the least CPU time of several runs.
void Time(const std::string& name, const std::function<absl::Status()>& work) {
  double least = 1e9;
  for (int run = 0; run < 7; ++run) {
    const double start = CpuSeconds(getpid());
    Check(work());
    least = std::min(least, CpuSeconds(getpid()) - start);
  }
  absl::PrintF("%s %f\n", name, least * 1e3);
}

// The service's whole profile as each window, with times that vary.
class Windows {
 public:
  explicit Windows(Store& real) {
    v1::Profile profile =
        real.MergeProfile({.service = "bench"}, ProfileParts::kFunctionsAndTree, kNeverStop)
            .value();
    const auto& ids = profile.functions().ids();
    const auto functions = real.ReadFunctions(std::vector(ids.begin(), ids.end())).value();
    for (const auto& [id, function] : functions) {
      *variants_[0].add_functions() = function;
    }
    profile.set_elapsed_ns(kSecond);
    profile.set_recorded_ns(kSecond);
    std::mt19937_64 random(1);
    for (v1::ConnectRequest& variant : variants_) {
      v1::Profile& varied = *variant.mutable_batch()->add_windows()->mutable_profile() = profile;
      v1::FunctionTable& table = *varied.mutable_functions();
      for (auto* column : {varied.mutable_tree()->mutable_self_ns(), table.mutable_self_ns(),
                           table.mutable_total_ns(), table.mutable_durations()->mutable_counts()}) {
        for (uint64_t& figure : *column) figure += random() % (figure + 1);
      }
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
void MeasureIngest(Store& real) {
  constexpr int kAgents = 1000;
  constexpr int kWindows = 12 * kAgents;
  const TemporaryHome home;
  Check(EnsureLocalCollector());
  Windows windows(real);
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

// A day. A query reads raw windows only at the ends of its range, so only those
// have every window. In between there are just enough to fill every slot that is read.
void MeasureProfiles(Store& real, int processes) {
  const TemporaryHome home;
  const std::unique_ptr<Store> store = OpenSqliteStore(home.folder() + "/store.sqlite").value();
  Windows windows(real);
  constexpr int64_t kDay = 86'400;
  constexpr int64_t kNow = 20'000 * kDay + 2135;  // 35 min 35 s into an hour.
  for (int64_t second = kNow - kDay - 10; second < kNow; ++second) {
    const int64_t from_end = std::min(
        {std::abs(second - kNow), std::abs(second - kNow + 600), std::abs(second - kNow + kDay)});
    const int64_t period = from_end < 70 ? 10 : (from_end < 700 ? 60 : 600);
    const int agents = from_end < 7 ? processes : (second % period == 0 ? 4 : 0);
    std::deque<v1::ConnectRequest> requests;
    std::vector<const v1::ConnectRequest*> pointers;
    for (int agent = 1; agent <= agents; ++agent) {
      pointers.push_back(&requests.emplace_back(
          windows.Next(agent, second * kSecond + agent * (900'000'000L / agents))));
    }
    if (agents > 0) Check(store->Append(pointers));
  }
  Check(store->Maintain(kNow * kSecond - kSecond / 2, kNeverStop));
  for (const int64_t range : {int64_t{600}, kDay}) {
    v1::TopRequest top;
    top.mutable_selection()->set_service("shop");
    top.mutable_selection()->set_since_unix_ns((kNow - range) * kSecond);
    v1::FlameRequest flame;
    *flame.mutable_selection() = top.selection();
    v1::TopRequest compared = top;
    *compared.mutable_baseline() = top.selection();
    v1::GetFunctionRequest function;
    *function.mutable_selection() = top.selection();
    function.set_name("pricing.checkout");
    const std::string over = "/" + std::to_string(range);
    Time("top" + over, [&] { return Top(*store, top, kNeverStop).status(); });
    Time("flame" + over, [&] { return Flame(*store, flame, kNeverStop).status(); });
    Time("baseline" + over, [&] { return Top(*store, compared, kNeverStop).status(); });
    Time("function" + over, [&] { return GetFunction(*store, function, kNeverStop).status(); });
  }
}

void MeasureExplain(Store& store) {
  const Filter filter{.service = "bench"};
  uint64_t values = 0;
  const auto wanted = [](const v1::Snapshot& kind) -> absl::StatusOr<bool> {
    return kind.trigger() == v1::TRIGGER_UNSPECIFIED;
  };
  const auto decode = [&values](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    const v1::Snapshot& snapshot = stored.snapshot;
    for (const std::string* list : {&snapshot.locals(), &snapshot.request(), &snapshot.globals()}) {
      Walk(ReadValues(*list),
           [&values](auto /*path*/, const Value& /*value*/) { return ++values; });
    }
    return true;
  };
  Time("decode", [&] { return store.ScanSnapshots(filter, wanted, decode); });
  v1::ExplainRequest request;
  request.set_target("pricing.checkout");
  request.set_failed(true);
  Time("explain", [&] {
    explain::CallGroups groups(store, request);
    Check(groups.Start());
    Check(groups.AddStored(filter, explain::CallGroups::Sources::kFair, kNeverStop));
    return groups.Explain(kNeverStop).status();
  });
}

}  // namespace
}  // namespace frametap::synthetic

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const std::string_view work = arguments[1];
  const auto real = frametap::OpenSqliteStore(arguments[2]).value();
  if (work == "explain") frametap::synthetic::MeasureExplain(*real);
  if (work == "ingest") frametap::synthetic::MeasureIngest(*real);
  if (work == "profiles" && count > 3) {
    frametap::synthetic::MeasureProfiles(*real, std::stoi(arguments[3]));
  }
}
