#include "agent/uplink/batches.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "proto/wire/profile_codec.h"

namespace frametap::uplink {
namespace {

// The calls, exceptions and snapshots that it holds. Trace blocks only repeat the windows' calls.
uint64_t CountItems(const v1::Batch& batch) {
  uint64_t items = batch.snapshots_size();
  for (const v1::ProfileWindow& window : batch.windows()) {
    const v1::Profile profile = ProfileOf(window);
    for (const uint64_t calls : profile.functions().recorded_calls()) items += calls;
  }
  for (const v1::ErrorReport& report : batch.error_reports()) {
    for (const v1::ErrorCount& error : report.counts()) items += error.count();
  }
  return items;
}

}  // namespace

void AddGap(v1::GapReason reason, uint64_t count, int64_t start_unix_ns, int64_t end_unix_ns,
            v1::Batch& batch) {
  auto found = std::ranges::find(*batch.mutable_gaps(), reason, &v1::Gap::reason);
  v1::Gap* gap = found != batch.mutable_gaps()->end() ? &*found : nullptr;
  if (gap == nullptr) {
    gap = batch.add_gaps();
    gap->set_reason(reason);
    gap->set_start_unix_ns(end_unix_ns);
  }
  gap->set_start_unix_ns(std::min(gap->start_unix_ns(), start_unix_ns));
  gap->set_end_unix_ns(std::max(gap->end_unix_ns(), end_unix_ns));
  gap->set_count(gap->count() + count);
}

bool HasData(const v1::Batch& batch) {
  return batch.windows_size() + batch.snapshots_size() + batch.trace_blocks_size() +
             batch.error_reports_size() + batch.crash().threads_size() +
             batch.crash().calls_in_flight_size() >
         0;
}

void DropData(v1::Batch& batch) {
  batch.mutable_status()->set_dropped(batch.status().dropped() + CountItems(batch));
  int64_t start_unix_ns = batch.made_unix_ns();
  const auto drop = [&start_unix_ns](auto& items) {
    for (const auto& item : items) start_unix_ns = std::min(start_unix_ns, item.start_unix_ns());
    items.Clear();
  };
  drop(*batch.mutable_windows());
  drop(*batch.mutable_snapshots());
  drop(*batch.mutable_trace_blocks());
  drop(*batch.mutable_error_reports());
  if (batch.has_crash()) {
    batch.mutable_crash()->clear_threads();
    batch.mutable_crash()->clear_calls_in_flight();
  }
  AddGap(v1::GAP_REASON_BATCH_DROPPED, 1, start_unix_ns, batch.made_unix_ns(), batch);
}

std::vector<SharedFunction> DefinitionsFor(const v1::Batch& batch, const FunctionTable& functions) {
  absl::flat_hash_set<uint64_t> ids;
  for (const v1::ProfileWindow& window : batch.windows()) {
    const v1::Profile profile = ProfileOf(window);
    ids.insert(profile.functions().ids().begin(), profile.functions().ids().end());
  }
  for (const v1::TraceBlock& block : batch.trace_blocks()) {
    ids.insert(block.function_ids().begin(), block.function_ids().end());
  }
  for (const v1::Snapshot& snapshot : batch.snapshots()) {
    ids.insert(snapshot.function_id());
    for (const v1::StackFrame& frame : snapshot.stack()) ids.insert(frame.function_id());
    ids.insert(snapshot.trace().function_ids().begin(), snapshot.trace().function_ids().end());
  }
  // Its calls in flight are among the snapshots too.
  for (const v1::CrashThread& thread : batch.crash().threads()) {
    for (const v1::StackFrame& frame : thread.stack()) ids.insert(frame.function_id());
    for (const v1::LastCall& call : thread.last_calls()) ids.insert(call.function_id());
  }
  for (const v1::ErrorReport& report : batch.error_reports()) {
    for (const v1::ErrorCount& count : report.counts()) {
      ids.insert({count.origin().function_id(), count.catch_site().function_id()});
    }
  }
  std::vector<SharedFunction> definitions;
  for (const uint64_t id : ids) {
    if (SharedFunction found = functions.FindDefinition(id))
      definitions.push_back(std::move(found));
  }
  return definitions;
}

}  // namespace frametap::uplink
