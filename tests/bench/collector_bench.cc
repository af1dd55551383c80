// collector_bench STORE PROCESSES UNIX_SECONDS: adds a day of profiles that ends then, as the
// service `shop`, and prints what queries cost with no transport. queries.py runs it.
#include <ctime>
#include <deque>
#include <functional>

#include "absl/strings/str_format.h"
#include "proto/model/values.h"
#include "server/query/answers.h"
#include "server/query/explain/call_groups.h"
#include "tests/bench/real_data.h"

namespace frametap::synthetic {
namespace {

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// Prints the least CPU time of several runs.
void Time(const std::string& name, const std::function<absl::Status()>& work) {
  double least = 1e9;
  for (int run = 0; run < 7; ++run) {
    const double start = CpuSeconds();
    Check(work());
    least = std::min(least, CpuSeconds() - start);
  }
  absl::PrintF("%s %f\n", name, least * 1e3);
}

// A day. A query reads raw windows only at the ends of its range, so only those
// have every window. In between there are just enough to fill every slot that is read.
void MeasureProfiles(Store& store, int processes, int64_t now) {
  Windows windows(store);
  constexpr int64_t kDay = 86'400;
  for (int64_t second = now - kDay - 10; second < now; ++second) {
    const int64_t from_end = std::min(
        {std::abs(second - now), std::abs(second - now + 600), std::abs(second - now + kDay)});
    const int64_t period = from_end < 70 ? 10 : (from_end < 700 ? 60 : 600);
    const int agents = from_end < 7 ? processes : (second % period == 0 ? 4 : 0);
    std::deque<v1::ConnectRequest> requests;
    std::vector<const v1::ConnectRequest*> pointers;
    for (int agent = 1; agent <= agents; ++agent) {
      pointers.push_back(&requests.emplace_back(
          windows.Next(agent, second * kSecond + agent * (900'000'000L / agents))));
      requests.back().mutable_batch()->mutable_status()->set_ended(true);
    }
    if (agents > 0) Check(store.Append(pointers));
  }
  Check(store.Maintain(now * kSecond - kSecond / 2, kNeverStop));
  for (const int64_t range : {int64_t{600}, kDay}) {
    v1::TopRequest top;
    top.mutable_selection()->set_service("shop");
    top.mutable_selection()->set_since_unix_ns((now - range) * kSecond);
    v1::FlameRequest flame;
    *flame.mutable_selection() = top.selection();
    v1::TopRequest compared = top;
    *compared.mutable_baseline() = top.selection();
    v1::GetFunctionRequest function;
    *function.mutable_selection() = top.selection();
    function.set_name("pricing.checkout");
    const std::string over = "/" + std::to_string(range);
    Time("top" + over, [&] { return Top(store, top, kNeverStop).status(); });
    Time("flame" + over, [&] { return Flame(store, flame, kNeverStop).status(); });
    Time("baseline" + over, [&] { return Top(store, compared, kNeverStop).status(); });
    Time("function" + over, [&] { return GetFunction(store, function, kNeverStop).status(); });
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
  if (count != 4) return 2;
  const auto store = frametap::OpenSqliteStore(arguments[1]).value();
  frametap::synthetic::MeasureExplain(*store);
  frametap::synthetic::MeasureProfiles(*store, std::stoi(arguments[2]), std::stoll(arguments[3]));
}
