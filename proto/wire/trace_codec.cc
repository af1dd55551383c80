#include "proto/wire/trace_codec.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "proto/model/limits.h"
#include "proto/wire/compression.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr size_t kMaxVarintBytes = 10;
constexpr uint32_t kEventsPerGrowth = 1024;

// Makes room for kEventsPerGrowth more varints after `end`, and returns where `end` now is.
char* Grow(std::vector<char>& column, const char* end) {
  const size_t used = end - column.data();
  column.resize(std::max(column.size(), used + kEventsPerGrowth * kMaxVarintBytes));
  return column.data() + used;
}

inline bool TakeVarint(const std::string& column, size_t& offset, uint64_t& value) {
  // One byte and two alternate unpredictably, so this does not branch on which it is.
  if (offset + 1 < column.size()) [[likely]] {
    const uint64_t first = static_cast<uint8_t>(column[offset]);
    const uint64_t second = static_cast<uint8_t>(column[offset + 1]) & -(first >> 7);
    if (second < 0x80) [[likely]] {
      value = (first & 0x7fU) | second << 7;
      offset += 1 + (first >> 7);
      return true;
    }
  }
  value = 0;
  for (unsigned shift = 0; shift < 63 && offset < column.size(); shift += 7) {
    const auto byte = static_cast<uint8_t>(column[offset++]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) [[likely]] {
      return true;
    }
  }
  return false;
}

}  // namespace

void TraceBlockWriter::Introduce(uint32_t function_number, uint64_t function_id) {
  if (function_number >= positions_.size()) positions_.resize(size_t{function_number} + 1);
  function_numbers_.push_back(function_number);
  function_ids_.push_back(function_id);
  positions_[function_number] = function_ids_.size();
}

void TraceBlockWriter::MakeRoom(uint64_t step) {
  if (event_count_ == 0) first_step_ = last_step_ = std::max(step, last_step_);
  events_end_ = Grow(events_, events_end_);
  times_end_ = Grow(times_, times_end_);
  room_ += kEventsPerGrowth;
}

void TraceBlockWriter::Finish(v1::TraceBlock* block) {
  block->set_start_unix_ns(static_cast<int64_t>(first_step_ * kTraceStepNs));
  block->set_end_unix_ns(static_cast<int64_t>(last_step_ * kTraceStepNs));
  block->set_step_ns(kTraceStepNs);
  block->set_event_count(event_count_);
  block->mutable_function_ids()->Assign(function_ids_.begin(), function_ids_.end());
  block->set_events(Compress({events_.data(), events_end_}, Texture::kRepetitive));
  block->set_times(Compress({times_.data(), times_end_}, Texture::kNoisy));

  for (const uint32_t number : function_numbers_) positions_[number] = 0;
  function_numbers_.clear();
  function_ids_.clear();
  events_end_ = events_.data();
  times_end_ = times_.data();
  event_count_ = room_ = 0;
}

TraceBlockReader::TraceBlockReader(const v1::TraceBlock& block) : block_(block) {
  status_ = Open();
}

absl::Status TraceBlockReader::Open() {
  const uint32_t count = block_.event_count();
  if (count == 0 || count > kMaxTraceBlockEvents) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has ", count, " events, not 1 to ", kMaxTraceBlockEvents));
  }
  if (block_.step_ns() == 0) return absl::InvalidArgumentError("its step is zero");
  if (block_.start_unix_ns() < 0 || block_.end_unix_ns() < block_.start_unix_ns()) {
    return absl::InvalidArgumentError("its times are negative or out of order");
  }
  FRAMETAP_ASSIGN(events_, Decompress(block_.events(), count * kMaxVarintBytes));
  FRAMETAP_ASSIGN(times_, Decompress(block_.times(), count * kMaxVarintBytes));
  events_left_ = count;
  unix_ns_ = block_.start_unix_ns();
  steps_left_ = (block_.end_unix_ns() - unix_ns_) / block_.step_ns();
  return absl::OkStatus();
}

[[gnu::cold]] bool TraceBlockReader::Fail(const char* fault) {
  if (status_.ok()) status_ = absl::InvalidArgumentError(fault);
  events_left_ = 0;
  return false;
}

bool TraceBlockReader::Next(TraceEvent* event) {
  if (events_left_ == 0) {
    if (events_offset_ == events_.size() && times_offset_ == times_.size()) return false;
    return Fail("a column holds more events than it counts");
  }
  --events_left_;
  uint64_t code = 0;
  uint64_t steps = 0;
  if (!TakeVarint(events_, events_offset_, code) || !TakeVarint(times_, times_offset_, steps)) {
    return Fail("a column holds fewer events than it counts");
  }
  if (steps > steps_left_) return Fail("an event lies after its end");
  steps_left_ -= steps;
  unix_ns_ += static_cast<int64_t>(steps * block_.step_ns());

  const auto kind = static_cast<v1::EventKind>(code % 16);
  if (kind == v1::EVENT_KIND_UNSPECIFIED || kind > v1::EventKind_MAX) {
    return Fail("an event is of no known kind");
  }
  // Calls and returns alternate unpredictably, so this does not branch on them.
  const bool opens = OpensFrame(kind);
  const uint64_t no_function = kind == v1::EVENT_KIND_LINE ? uint64_t{1} << 32 : 1;
  const uint64_t operand_limit = opens ? block_.function_ids_size() : no_function;
  if (code / 16 >= operand_limit) return Fail("an event's operand is out of range");
  depth_ += static_cast<uint32_t>(opens) - static_cast<uint32_t>(ClosesFrame(kind));
  if (depth_ == std::numeric_limits<uint32_t>::max()) {
    return Fail("an event closes a frame that is not open");
  }
  *event = {.kind = kind, .operand = static_cast<uint32_t>(code / 16), .unix_ns = unix_ns_};
  return true;
}

[[gnu::flatten]] absl::Status ValidateTraceBlock(const v1::TraceBlock& block) {
  TraceBlockReader reader(block);
  for (TraceEvent event{}; reader.Next(&event);) {
  }
  return reader.status();
}

}  // namespace frametap
