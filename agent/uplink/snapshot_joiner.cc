#include "agent/uplink/snapshot_joiner.h"

#include "agent/buffer/reader.h"
#include "proto/model/utf8.h"
#include "proto/model/values.h"

namespace frametap::uplink {
namespace {

// Generators that are never finished would otherwise add up without end.
constexpr size_t kMostBytesInFlight = size_t{32} << 20;

bool TakeValues(std::string_view& body, size_t size, std::string& values) {
  if (size > body.size() || (size > 0 && !Validate(body.substr(0, size)))) return false;
  values = body.substr(0, size);
  body.remove_prefix(size);
  return true;
}

}  // namespace

bool SnapshotJoiner::Read(buffer::MessageType type, std::string_view body) {
  switch (type) {
    case buffer::MessageType::kWatchEntry:
      return ReadEntry(body);
    case buffer::MessageType::kWatchExit:
      return ReadExit(body);
  }
  return false;
}

bool SnapshotJoiner::ReadEntry(std::string_view body) {
  const auto entry = buffer::Take<buffer::WatchEntry>(body);
  if (!entry || !functions_.Has(entry->function) || entry->callers > kMaxSnapshotStackFrames) {
    return false;
  }
  v1::Snapshot snapshot;
  for (uint32_t count = 0; count < entry->callers; ++count) {
    const auto caller = buffer::Take<buffer::Caller>(body);
    if (!caller || !functions_.Has(caller->function)) return false;
    v1::StackFrame& frame = *snapshot.add_stack();
    frame.set_function_id(functions_.id(caller->function));
    frame.set_line(caller->line);
  }
  if (!TakeValues(body, entry->locals_bytes, *snapshot.mutable_locals()) ||
      !TakeValues(body, entry->globals_bytes, *snapshot.mutable_globals()) ||
      !TakeValues(body, entry->builtins_bytes, *snapshot.mutable_builtins()) || !IsUtf8(body)) {
    return false;
  }
  snapshot.set_options(std::string(body));
  snapshot.set_function_id(functions_.id(entry->function));
  snapshot.set_line(entry->line);
  snapshot.set_start_unix_ns(scale_.UnixNs(entry->ticks));
  snapshot.set_thread_id(entry->thread_id);
  snapshot.set_outcome(v1::OUTCOME_UNFINISHED);

  if (in_flight_bytes_ > kMostBytesInFlight) Finish();
  // The key is in use again, so the end of the call that had it was not seen.
  if (auto earlier = in_flight_.extract(entry->call)) {
    in_flight_bytes_ -= earlier.mapped().snapshot.ByteSizeLong();
    *batch_.add_snapshots() = std::move(earlier.mapped().snapshot);
  }
  in_flight_bytes_ += snapshot.ByteSizeLong();
  in_flight_.emplace(entry->call, InFlight{entry->ticks, std::move(snapshot)});
  return true;
}

bool SnapshotJoiner::ReadExit(std::string_view body) {
  const auto exit = buffer::Take<buffer::WatchExit>(body);
  std::string result;
  if (!exit || !TakeValues(body, body.size(), result)) return false;
  auto call = in_flight_.extract(exit->call);
  if (!call) return true;  // Already reported as unfinished, or begun before a fork.
  v1::Snapshot& snapshot = *batch_.add_snapshots() = std::move(call.mapped().snapshot);
  in_flight_bytes_ -= snapshot.ByteSizeLong();
  snapshot.set_duration_ns(scale_.Ns(exit->ticks - std::min(call.mapped().start_ticks, exit->ticks)));
  snapshot.set_line(exit->line);
  snapshot.set_outcome(exit->raised != 0 ? v1::OUTCOME_RAISED : v1::OUTCOME_RETURNED);
  snapshot.set_result(std::move(result));
  return true;
}

void SnapshotJoiner::Finish() {
  for (auto& [key, call] : in_flight_) *batch_.add_snapshots() = std::move(call.snapshot);
  in_flight_.clear();
  in_flight_bytes_ = 0;
}

}  // namespace frametap::uplink
