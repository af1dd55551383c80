#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "agent/uplink/function_table.h"
#include "agent/uplink/tick_scale.h"
#include "frametap/v1/ingest.pb.h"
#include "proto/wire/trace_codec.h"

namespace frametap::uplink {

// Turns the events of one recording into trace blocks, which it adds to a batch.
class RawTrace {
 public:
  // One scale serves the whole recording, so that its times never jump.
  RawTrace(uint64_t recording_id, const FunctionTable& functions, TickScale scale, v1::Batch& batch)
      : recording_id_(recording_id), functions_(functions), scale_(scale), batch_(batch) {}

  uint64_t recording_id() const { return recording_id_; }

  // A thread's events must nest.
  [[gnu::always_inline]] void Open(uint64_t thread_id, v1::EventKind kind, FunctionIndex function,
                                   uint64_t ticks) {
    const int64_t unix_ns = scale_.UnixNs(ticks);
    Thread& thread = Ready(thread_id, unix_ns);
    thread.writer.AddOpen(kind, function, functions_.id(function), unix_ns);
    thread.stack.push_back(function);
  }
  [[gnu::always_inline]] void Close(uint64_t thread_id, v1::EventKind kind, uint64_t ticks) {
    const int64_t unix_ns = scale_.UnixNs(ticks);
    Thread& thread = Ready(thread_id, unix_ns);
    thread.writer.Add(kind, unix_ns);
    thread.stack.pop_back();
  }

  // Ends every thread's block.
  void Flush();

 private:
  struct Thread {
    TraceBlockWriter writer;
    std::vector<FunctionIndex> stack;
    bool continues = false;
  };
  // Large enough to compress well, and to leave room for the deepest stack under the limit.
  static constexpr uint32_t kBlockEvents = kMaxTraceBlockEvents / 2;

  Thread& Ready(uint64_t thread_id, int64_t unix_ns) {
    const bool ready = thread_id == current_id_ && current_ != nullptr &&
                       current_->writer.event_count() < kBlockEvents;
    return ready ? *current_ : Prepare(thread_id, unix_ns);
  }
  Thread& Prepare(uint64_t thread_id, int64_t unix_ns);
  void EndBlock(uint64_t thread_id, Thread& thread);

  const uint64_t recording_id_;
  const FunctionTable& functions_;
  const TickScale scale_;
  v1::Batch& batch_;
  absl::node_hash_map<uint64_t, Thread> threads_;
  uint64_t current_id_ = 0;
  Thread* current_ = nullptr;
};

}  // namespace frametap::uplink
