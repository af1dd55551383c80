#include "agent/uplink/raw_trace.h"

namespace frametap::uplink {

RawTrace::Thread& RawTrace::Prepare(uint64_t thread_id, int64_t unix_ns) {
  Thread& thread = threads_[thread_id];
  if (thread.writer.event_count() >= kBlockEvents) EndBlock(thread_id, thread);
  if (thread.writer.event_count() == 0) {
    thread.continues = !thread.stack.empty();
    for (const FunctionIndex function : thread.stack) {
      thread.writer.AddOpen(v1::EVENT_KIND_ENTER, function, functions_.id(function), unix_ns);
    }
  }
  current_id_ = thread_id;
  current_ = &thread;
  return thread;
}

void RawTrace::EndBlock(uint64_t thread_id, Thread& thread) {
  v1::TraceBlock& block = *batch_.add_trace_blocks();
  thread.writer.Finish(&block);
  block.set_recording_id(recording_id_);
  block.set_thread_id(thread_id);
  block.set_continues(thread.continues);
}

void RawTrace::Flush() {
  for (auto& [id, thread] : threads_) {
    if (thread.writer.event_count() > 0) EndBlock(id, thread);
  }
  absl::erase_if(threads_, [](const auto& entry) { return entry.second.stack.empty(); });
  current_ = nullptr;
}

}  // namespace frametap::uplink
