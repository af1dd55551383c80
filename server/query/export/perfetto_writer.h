#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/query/answers.h"
#include "server/query/export/perfetto.pb.h"
#include "server/query/slice_reader.h"

namespace frametap {

// Writes slices as a Perfetto trace with a track for each process and thread. It holds one
// piece of the file at a time. Not thread-safe.
class PerfettoWriter final : public SliceVisitor {
 public:
  explicit PerfettoWriter(Sink<std::string> sink);

  absl::Status StartProcess(const v1::Process& process) override;
  void StartThread(uint64_t thread_id) override;
  void Open(const v1::Function& function, v1::EventKind how, int64_t unix_ns) override;
  void Close(v1::EventKind how, int64_t unix_ns) override;
  void Mark(const std::string& what, int64_t unix_ns) override;
  absl::Status Flush(bool at_end) override;

 private:
  void Append();
  void Describe(const perfetto::TrackDescriptor& track);
  perfetto::TrackEvent& NewEvent(perfetto::TrackEvent::Type type, int64_t unix_ns);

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
};

}  // namespace frametap
