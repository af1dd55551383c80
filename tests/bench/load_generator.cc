// load_generator STORE fleet|snapshots|events: sends the data of a real service to the collector of
// FRAMETAP_HOME, as uplinks do. Prints how many windows, snapshots or events were acknowledged,
// their bytes, and the seconds that took. ingest.py runs it.
#include <thread>

#include "tests/bench/real_data.h"
#include "tests/unit/server/live_collector.h"

namespace frametap::synthetic {
namespace {

struct Load {
  int uplinks = 4;
  int batches = 0;         // Of all uplinks together.
  absl::Duration spacing;  // Zero for as fast as they are taken.
  std::function<v1::ConnectRequest(int index)> make;
};

void Send(const Load& load) {
  std::vector<FakeUplink> uplinks(load.uplinks);
  const absl::Time start = absl::Now();
  uint64_t items = 0;
  uint64_t bytes = 0;
  {
    std::vector<std::jthread> readers;
    for (FakeUplink& uplink : uplinks) {
      readers.emplace_back([&] {
        for (int left = load.batches / load.uplinks; left > 0; --left) {
          const auto response = uplink.Read();
          if (response && response->acknowledgement().rejection().empty()) continue;
          Check(absl::InternalError(response ? response->DebugString() : "a stream has ended"));
        }
      });
    }
    for (int index = 0; index < load.batches; ++index) {
      absl::SleepFor(start + index * load.spacing - absl::Now());
      const v1::ConnectRequest request = load.make(index);
      const v1::Batch& batch = request.batch();
      items += batch.windows_size() + batch.snapshots_size();
      for (const v1::TraceBlock& block : batch.trace_blocks()) items += block.event_count();
      bytes += batch.ByteSizeLong();
      uplinks[index % load.uplinks].Write(request);
    }
  }
  std::cout << items << " " << bytes << " " << absl::ToDoubleSeconds(absl::Now() - start) << '\n';
}

// Sends `bodies` again and again, each time as a batch of its own that was made just now.
void Repeat(const std::vector<v1::Batch>& bodies, int batches) {
  const auto make = [&bodies](int index) {
    v1::ConnectRequest request = Request(1 + index % 4, 1 + index / 4);
    request.mutable_batch()->MergeFrom(bodies[index % bodies.size()]);
    for (v1::Snapshot& snapshot : *request.mutable_batch()->mutable_snapshots()) {
      snapshot.set_start_unix_ns(request.batch().made_unix_ns());
    }
    return request;
  };
  Send({.batches = batches, .make = make});
}

// 1,000 agents behind 100 uplinks, at their real pace, for long enough to sum a whole minute.
void SendFleet(Store& real) {
  constexpr int kAgents = 1000;
  Windows windows(real);
  Send({.uplinks = 100,
        .batches = 60 * kAgents,
        .spacing = absl::Seconds(1) / kAgents,
        .make = [&](int index) {
          return windows.Next(1 + index % kAgents, absl::GetCurrentTimeNanos());
        }});
}

void SendSnapshots(Store& real) {
  std::vector<v1::Batch> bodies(1);
  const auto is_watched = [](const v1::Snapshot& kind) {
    return kind.trigger() != v1::TRIGGER_ERROR;
  };
  const auto keep = [&bodies](const StoredSnapshot& stored) {
    if (bodies.back().snapshots_size() == 200) bodies.emplace_back();
    *bodies.back().add_snapshots() = stored.snapshot;
    return true;
  };
  Check(real.ScanSnapshots({.service = "bench"}, is_watched, keep));
  Repeat(bodies, 4000);
}

void SendEvents(Store& real) {
  std::vector<v1::Batch> bodies(1);
  const auto keep = [&bodies](uint64_t /*agent*/, const v1::TraceBlock& block) {
    if (bodies.back().ByteSizeLong() > size_t{1} << 18) bodies.emplace_back();
    *bodies.back().add_trace_blocks() = block;
    return true;
  };
  Check(real.ScanTraceBlocks({.service = "bench"}, 0, keep));
  Repeat(bodies, 2000);
}

}  // namespace
}  // namespace frametap::synthetic

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const auto real = frametap::OpenSqliteStore(arguments[1]).value();
  const std::string_view work = arguments[2];
  if (work == "fleet") frametap::synthetic::SendFleet(*real);
  if (work == "snapshots") frametap::synthetic::SendSnapshots(*real);
  if (work == "events") frametap::synthetic::SendEvents(*real);
}
