#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/query/answers.h"
#include "server/query/function_directory.h"
#include "server/query/perfetto.pb.h"

namespace frametap {

// Turns trace blocks into a Perfetto trace with a track for each process and thread. It holds one
// piece of the file at a time. Not thread-safe.
class PerfettoWriter {
 public:
  PerfettoWriter(Store& store, Sink<std::string> sink);

  // A process's threads follow it, and a thread's blocks follow the thread, in order.
  void StartProcess(const v1::Process& process);
  void StartThread(uint64_t thread_id);
  absl::Status Add(const v1::TraceBlock& block);
  absl::Status Finish();

 private:
  void Append();
  void Describe(const perfetto::TrackDescriptor& track);
  std::vector<uint64_t> InternNames(const v1::TraceBlock& block);
  perfetto::TrackEvent& NewEvent(perfetto::TrackEvent::Type type);
  void Open(uint64_t name);
  void Mark(std::string name);
  void CloseDownTo(size_t depth);

  FunctionDirectory functions_;
  Sink<std::string> sink_;
  std::string piece_;
  perfetto::Trace trace_;  // Holds the one packet being written.
  perfetto::TracePacket& packet_;

  absl::flat_hash_map<uint64_t, uint64_t> names_;  // Interned ids, by function id.
  absl::flat_hash_set<int32_t> pids_;
  // Above any real pid. Thread ids don't fit Perfetto's, and hosts may use the same pid.
  int32_t next_made_up_id_ = 1 << 23;
  int32_t pid_ = 0;
  uint64_t track_ = 0;
  int64_t now_ns_ = 0;
  std::vector<uint64_t> open_;  // The names of the thread's open slices.
};

}  // namespace frametap
