// Turns what agents send into rows of the tables.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "server/store/clickhouse/cluster.h"
#include "server/store/records.h"
#include "server/store/runs.h"

namespace frametap::clickhouse {

// What a row of `pointers` finds a run of snapshots by. The numbers are stored.
enum class Pointer : uint8_t {
  kBatch = 1,  // Its batch's key.
  kHits = 2,   // A probe. `stamp` is when it was stored, and `number` how many hits it has.
  kRank = 3,   // The same, with its place among the probe's runs as `stamp`.
  kError = 4,  // ErrorTopic. `stamp` is when that snapshot ended, and `number` its index.
};

uint64_t ErrorTopic(std::string_view service, uint64_t function_id, uint32_t line,
                    std::string_view type);

// A hash of the service and its labels. Never zero.
uint64_t SeriesOf(const v1::Process& process);

// What names a row of data, beside its time.
struct Key {
  std::string_view service;
  uint64_t series = 0;
  uint64_t agent = 0;
  uint64_t sequence = 0;
  uint64_t position = 0;
};

class Rows {
 public:
  // Windows that end before `closed_ns` can no longer be counted, and become gaps.
  absl::Status AddBatch(const v1::Batch& batch, int64_t closed_ns, int64_t now_ns);

  void AddSeries(const v1::Process& process, int64_t time_ns);
  void AddFunction(uint64_t id, std::string_view function, int64_t time_ns);
  void AddAgent(const Agent& agent, uint64_t sequence);
  void AddWindow(const Key& key, int64_t end_ns, const PackedProfile& profile);
  void AddRun(const SnapshotRun& run, std::string_view packed, int64_t stored_ns);
  void AddTraceBlock(const Key& key, const v1::TraceBlock& block, std::string_view bytes);
  void AddRecordingPart(const Key& key, int64_t time_ns, uint64_t id, const RecordingPart& part);
  void AddCrash(const Key& key, int64_t time_ns, std::string_view record);
  void AddGap(const Key& key, const v1::Gap& gap);
  // Of `sum.seen` it takes the count alone.
  void AddErrors(const Key& key, std::string_view site, const ErrorSum& sum);
  void AddSight(const Key& key, const v1::ErrorReport& report);

  size_t size() const;
  // Leaves it empty.
  absl::Status Send(Cluster& cluster);

 private:
  // In the order of sending: a row follows those that it names or vouches for.
  enum Target : uint8_t {
    kLabelSets,
    kFunctions,
    kGaps,
    kWindows,
    kSlots,
    kSnapshots,
    kPointers,
    kTraceBlocks,
    kRecordingParts,
    kSight,
    kErrors,
    kCrashes,
    kAgents,
    kTargets
  };

  void Add(Target target, const Key& key, int64_t time_ns, const auto&... columns) {
    rows_[target].Add(key.service, time_ns, key.agent, key.sequence, key.position, key.series,
                      columns...);
  }

  std::array<RowWriter, kTargets> rows_;
  std::map<std::tuple<int, int64_t, std::string>, uint64_t> arrivals_;  // By slot.
};

}  // namespace frametap::clickhouse
