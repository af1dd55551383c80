#include "agent/uplink/snapshot_joiner.h"

#include <algorithm>

#include "proto/model/utf8.h"
#include "proto/model/values.h"

namespace frametap::uplink {
namespace {

using buffer::MessageType;
using buffer::Take;

// The agent has fewer, but the last part of one can be lost.
constexpr size_t kMostInFlight = 8192;
constexpr size_t kLatestInFlight = 16;

bool SetValues(std::string_view encoded, std::string* field) {
  field->assign(encoded);
  return encoded.empty() || Validate(encoded);
}

bool SetText(std::string_view text, std::string* field) {
  field->assign(text);
  return IsUtf8(text);
}

bool ReadStart(std::string_view body, const FunctionTable& functions, v1::Snapshot& snapshot) {
  const auto start = Take<buffer::SnapshotStart>(body);
  if (!start || !functions.Has(start->place.function) || !functions.Has(start->error_type) ||
      start->trigger > buffer::Trigger::kError) {
    return false;
  }
  snapshot.set_probe_id(start->probe_id);
  snapshot.set_start_unix_ns(start->unix_ns);
  snapshot.set_thread_id(start->thread_id);
  snapshot.set_function_id(functions.id(start->place.function));
  snapshot.set_line(start->place.line);
  snapshot.set_trigger(static_cast<v1::Trigger>(start->trigger));
  if (start->trigger == buffer::Trigger::kCall) snapshot.set_outcome(v1::OUTCOME_UNFINISHED);
  if (start->trigger == buffer::Trigger::kError)
    snapshot.set_error_type(functions.name(start->error_type));
  return SetText(body, snapshot.mutable_options());
}

bool ReadCaller(std::string_view body, const FunctionTable& functions, v1::Snapshot& snapshot) {
  const auto place = Take<buffer::Place>(body);
  if (!place || std::cmp_equal(snapshot.stack_size(), kMaxSnapshotStackFrames)) return false;
  v1::StackFrame& frame = *snapshot.add_stack();
  return functions.Describe(*place, frame) &&
         (body.empty() || SetValues(body, frame.mutable_locals()));
}

bool ReadLineStep(std::string_view body, v1::Snapshot& snapshot) {
  const auto step = Take<buffer::LineStep>(body);
  if (!step || std::cmp_equal(snapshot.lines_size(), kMaxLineSteps)) return false;
  v1::LineStep& line = *snapshot.add_lines();
  line.set_line(step->line);
  line.set_offset_ns(step->offset_ns);
  return SetValues(body, line.mutable_changed());
}

bool ReadEnd(std::string_view body, v1::Snapshot& snapshot) {
  const auto end = Take<buffer::SnapshotEnd>(body);
  if (!end) return false;
  snapshot.set_duration_ns(end->duration_ns);
  snapshot.set_lines_omitted(end->lines_omitted);
  snapshot.set_line(end->line);
  snapshot.set_outcome(end->raised != 0 ? v1::OUTCOME_RAISED : v1::OUTCOME_RETURNED);
  return SetValues(body, snapshot.mutable_result());
}

bool ReadTrace(std::string_view body, const FunctionTable& functions, v1::CallTrace& trace) {
  const auto head = Take<buffer::TraceHead>(body);
  if (!head) return false;
  trace.set_calls_omitted(head->calls_omitted);
  trace.set_cut_short(head->cut_short != 0);
  while (const auto node = Take<buffer::TraceNode>(body)) {
    if (!functions.Has(node->function) || std::cmp_greater(node->parent, trace.parents_size()))
      return false;
    trace.add_parents(node->parent);
    trace.add_function_ids(functions.id(node->function));
    trace.add_calls(node->calls);
    trace.add_errors(node->errors);
    trace.add_running_ns(node->running_ns);
    trace.add_awaited_ns(node->awaited_ns);
  }
  return body.empty();
}

bool ReadSection(MessageType section, std::string_view body, const FunctionTable& functions,
                 v1::Snapshot& snapshot) {
  switch (section) {
    case MessageType::kStart:
      return ReadStart(body, functions, snapshot);
    case MessageType::kCaller:
      return ReadCaller(body, functions, snapshot);
    case MessageType::kLocals:
      return SetValues(body, snapshot.mutable_locals());
    case MessageType::kGlobals:
      return SetValues(body, snapshot.mutable_globals());
    case MessageType::kBuiltins:
      return SetValues(body, snapshot.mutable_builtins());
    case MessageType::kRequest:
      return SetValues(body, snapshot.mutable_request());
    case MessageType::kLineStep:
      return ReadLineStep(body, snapshot);
    case MessageType::kUnbound:
      return !snapshot.lines().empty() &&
             SetText(body, snapshot.mutable_lines()->rbegin()->add_unbound());
    case MessageType::kEnd:
      return ReadEnd(body, snapshot);
    case MessageType::kExitLocals:
      return SetValues(body, snapshot.mutable_exit_locals());
    case MessageType::kTrace:
      return ReadTrace(body, functions, *snapshot.mutable_trace());
    default:
      return false;
  }
}

}  // namespace

bool SnapshotJoiner::Read(std::string_view body) {
  const auto part = Take<buffer::SnapshotPart>(body);
  if (!part) return false;
  v1::Snapshot snapshot;
  if (auto earlier = in_flight_.extract(part->key)) snapshot = std::move(earlier.mapped());
  if (!buffer::ForEachMessage(body, [&](MessageType section, std::string_view content) {
        return ReadSection(section, content, functions_, snapshot);
      })) {
    return false;
  }
  // With no function, its start has already been reported as unfinished.
  if (part->fate == buffer::Fate::kDiscard || snapshot.function_id() == 0) return true;
  if (part->fate == buffer::Fate::kComplete) {
    *batch_.add_snapshots() = std::move(snapshot);
  } else {
    if (in_flight_.size() == kMostInFlight) Finish();
    in_flight_.emplace(part->key, std::move(snapshot));
  }
  return true;
}

std::vector<v1::Snapshot> SnapshotJoiner::LatestInFlight() const {
  std::vector<uint64_t> keys;
  for (const auto& [key, snapshot] : in_flight_) keys.push_back(key);
  std::ranges::sort(keys, std::greater());
  keys.resize(std::min(keys.size(), kLatestInFlight));
  std::vector<v1::Snapshot> latest;
  for (const uint64_t key : keys) latest.push_back(in_flight_.at(key));
  return latest;
}

void SnapshotJoiner::Finish() {
  for (auto& [key, snapshot] : std::exchange(in_flight_, {})) {
    *batch_.add_snapshots() = std::move(snapshot);
  }
}

}  // namespace frametap::uplink
