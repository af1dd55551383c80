// Writes and reads the columns of a v1::TraceBlock.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "frametap/v1/trace.pb.h"

namespace frametap {

inline constexpr uint32_t kTraceStepNs = 10;

constexpr bool OpensFrame(v1::EventKind kind) {
  return kind == v1::EVENT_KIND_CALL || kind == v1::EVENT_KIND_RESUME ||
         kind == v1::EVENT_KIND_ENTER || kind == v1::EVENT_KIND_C_CALL;
}

constexpr bool ClosesFrame(v1::EventKind kind) {
  return !OpensFrame(kind) && kind != v1::EVENT_KIND_LINE && kind != v1::EVENT_KIND_EXCEPTION;
}

// Builds one thread's blocks, one after another. Not thread-safe.
//
// The caller keeps to what trace.proto asks: a frame is closed only in a block that opened it, and
// a block has at most kMaxTraceBlockEvents. A time before the last one is taken as the last one.
class TraceBlockWriter {
 public:
  TraceBlockWriter() = default;
  TraceBlockWriter(TraceBlockWriter&&) = default;
  TraceBlockWriter& operator=(TraceBlockWriter&&) = default;

  // An event that opens a frame. `function_number` is any small number that stands for
  // `function_id` throughout the block; it indexes a table, which saves a hash lookup.
  void AddOpen(v1::EventKind kind, uint32_t function_number, uint64_t function_id,
               int64_t unix_ns) {
    if (function_number >= positions_.size() || positions_[function_number] == 0) [[unlikely]] {
      Introduce(function_number, function_id);
    }
    Put(kind, positions_[function_number] - 1, unix_ns);
  }
  // An event with no operand: one that closes a frame, or EXCEPTION.
  void Add(v1::EventKind kind, int64_t unix_ns) { Put(kind, 0, unix_ns); }
  void AddLine(uint32_t line, int64_t unix_ns) { Put(v1::EVENT_KIND_LINE, line, unix_ns); }

  uint32_t event_count() const { return event_count_; }

  // Fills all of `block` but `recording_id`, `thread_id` and `continues`, and starts a new one.
  // There must be at least one event.
  void Finish(v1::TraceBlock* block);

 private:
  static char* PutVarint(uint64_t value, char* out) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out = static_cast<char>(value);
    return out + 1;
  }

  void Put(v1::EventKind kind, uint64_t operand, int64_t unix_ns) {
    // Rounding the time, not the difference, keeps errors from adding up.
    const uint64_t step = static_cast<uint64_t>(unix_ns) / kTraceStepNs;
    if (event_count_ == room_) [[unlikely]] {
      MakeRoom(step);
    }
    const uint64_t before = last_step_;
    const uint64_t now = std::max(step, before);
    last_step_ = now;
    ++event_count_;
    events_end_ = PutVarint(operand * 16 + kind, events_end_);
    times_end_ = PutVarint(now - before, times_end_);
  }

  void Introduce(uint32_t function_number, uint64_t function_id);
  void MakeRoom(uint64_t step);

  uint32_t event_count_ = 0;
  uint32_t room_ = 0;  // The columns have room until `event_count_` reaches this.
  uint64_t first_step_ = 0;
  uint64_t last_step_ = 0;
  std::vector<char> events_;
  std::vector<char> times_;
  char* events_end_ = nullptr;
  char* times_end_ = nullptr;
  std::vector<uint32_t> positions_;  // By function number: the position plus one, or zero.
  std::vector<uint32_t> function_numbers_;
  std::vector<uint64_t> function_ids_;
};

struct TraceEvent {
  v1::EventKind kind;
  // A position in the block's `function_ids` if the event opens a frame; a line number; or zero.
  uint32_t operand;
  int64_t unix_ns;
};

// Reads a block that may hold anything. The events that it gives have known kinds and valid
// positions, nest, and lie in order within the block's times. `block` must outlive it.
class TraceBlockReader {
 public:
  explicit TraceBlockReader(const v1::TraceBlock& block);

  // False at the end, or at the first fault; status() then says which.
  bool Next(TraceEvent* event);
  const absl::Status& status() const { return status_; }

 private:
  absl::Status Open();
  bool Fail(const char* fault);

  const v1::TraceBlock& block_;
  absl::Status status_;
  std::string events_;
  std::string times_;
  size_t events_offset_ = 0;
  size_t times_offset_ = 0;
  uint32_t events_left_ = 0;
  uint32_t depth_ = 0;
  uint64_t steps_left_ = 0;
  int64_t unix_ns_ = 0;
};

// Reads the whole block, for its status alone.
absl::Status ValidateTraceBlock(const v1::TraceBlock& block);

}  // namespace frametap
