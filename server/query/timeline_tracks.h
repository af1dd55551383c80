#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frametap/v1/timeline.pb.h"
#include "server/query/function_directory.h"
#include "server/query/timeline_rows.h"

namespace frametap {

// Lays trace blocks and probed calls out on tracks. Not thread-safe.
class TimelineTracks {
 public:
  // `response` takes the result. All three must outlive this. Times count from `origin_unix_ns`.
  TimelineTracks(Store& store, const v1::GetTimelineRequest& request, int64_t origin_unix_ns,
                 v1::GetTimelineResponse& response);

  // Blocks come thread by thread, and in order within a thread.
  absl::Status AddBlock(uint64_t agent_id, const v1::TraceBlock& block);
  // Call it after the last block, in any order.
  absl::Status AddProbedCall(const StoredSnapshot& call);
  // `processes` is by agent id.
  void Finish(absl::flat_hash_map<uint64_t, v1::Process> processes);

 private:
  // The agent, the thread, the kind and the coroutine.
  using TrackKey = std::tuple<uint64_t, uint64_t, v1::TrackKind, uint32_t>;
  struct Track {
    std::vector<TimelineRows::Row*> rows;
    std::vector<std::pair<TimelineSpan, std::string>> probed_calls;  // With their snapshots' ids.
  };
  struct Frame {
    uint64_t start_ns;
    uint32_t function;
    uint32_t marks;
    Track* track;  // Null past the limit.
    uint32_t depth;
    bool in_task;
  };

  uint32_t PositionOf(uint64_t function_id);
  Track* TrackOf(const TrackKey& key);
  uint64_t Offset(int64_t unix_ns) const;
  bool IsInView(const TimelineSpan& span) const;
  void Open(uint32_t function, uint32_t marks);
  void Close(uint32_t marks);
  void LoseSightDownTo(size_t depth);

  const v1::GetTimelineRequest& request_;
  const int64_t origin_unix_ns_;
  v1::GetTimelineResponse& response_;
  FunctionDirectory functions_;
  absl::flat_hash_map<uint64_t, uint32_t> positions_;  // By function id.
  TimelineRows rows_;
  std::map<TrackKey, Track> tracks_;

  // Of the thread being read.
  uint64_t agent_id_ = 0;
  uint64_t thread_id_ = 0;
  uint64_t now_ns_ = 0;
  std::vector<Frame> stack_;
};

}  // namespace frametap
