#include "server/ingest/validation.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "proto/model/function_id.h"
#include "proto/model/histogram.h"
#include "proto/model/limits.h"
#include "proto/model/values.h"
#include "proto/wire/profile_codec.h"
#include "proto/wire/status.h"
#include "proto/wire/trace_codec.h"
#include "server/ingest/parts.h"
#include "server/store/store.h"

namespace frametap {
namespace {

// Of each of a batch's lists.
constexpr size_t kMaxItems = size_t{1} << 20;
// Events compress so well that the size of a message does not bound the work of reading them.
constexpr uint64_t kMaxBatchEvents = uint64_t{1} << 30;
constexpr size_t kMaxValuesBytes = size_t{4} << 20;
// In one report. It leaves room to add them up.
constexpr uint64_t kMaxErrorsOfOneSite = uint64_t{1} << 40;
constexpr size_t kMaxShortTextBytes = 256;
constexpr size_t kUsualWindowBytes = size_t{1} << 18;
// Of a crash's threads, of its calls in flight, and of one thread's last calls.
constexpr size_t kMaxCrashItems = 1024;

absl::Status Require(bool holds, absl::string_view fault) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(fault);
}

absl::Status AtMost(size_t size, size_t limit, absl::string_view what) {
  if (size <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(size, " ", what, "; the limit is ", limit));
}

absl::Status CheckTimes(int64_t start, int64_t end) {
  return Require(0 <= start && start <= end && end < kEndOfTime,
                 "times are out of range or out of order");
}

template <typename Item>
absl::Status CheckEach(const google::protobuf::RepeatedPtrField<Item>& items,
                       absl::string_view name, absl::Status (*check)(const Item&),
                       size_t limit = kMaxItems) {
  FRAMETAP_TRY(AtMost(items.size(), limit, name));
  for (int index = 0; index < items.size(); ++index) {
    if (const absl::Status status = check(items[index]); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(name, "[", index, "]: ", status.message()));
    }
  }
  return absl::OkStatus();
}

bool IsAscending(auto first, auto last) {
  return std::adjacent_find(first, last, std::greater_equal<>()) == last;
}

absl::Status CheckFunction(const v1::Function& function) {
  FRAMETAP_TRY(AtMost(function.name().size(), kMaxFunctionTextBytes, "bytes of name"));
  FRAMETAP_TRY(AtMost(function.file().size(), kMaxFunctionTextBytes, "bytes of file name"));
  FRAMETAP_TRY(Require(v1::FunctionKind_IsValid(function.kind()), "unknown kind"));
  return Require(function.id() == FunctionId(function.name(), function.file(),
                                             function.first_line(), function.kind()),
                 "the id is not the hash of the other fields");
}

absl::Status CheckProcess(const v1::Process& process) {
  FRAMETAP_TRY(Require(process.agent_id() != 0, "the agent id is zero"));
  FRAMETAP_TRY(Require(!process.service().empty(), "the service has no name"));
  FRAMETAP_TRY(AtMost(process.service().size(), kMaxServiceNameBytes, "bytes of service name"));
  FRAMETAP_TRY(AtMost(process.labels().size(), kMaxLabels, "labels"));
  for (const auto& [key, value] : process.labels()) {
    FRAMETAP_TRY(AtMost(std::max(key.size(), value.size()), kMaxLabelBytes, "bytes of label"));
  }
  FRAMETAP_TRY(
      AtMost(std::max({process.host().size(), process.python().size(), process.calls().size()}),
             kMaxShortTextBytes, "bytes of host, Python version or call mode"));
  return CheckTimes(process.start_unix_ns(), process.start_unix_ns());
}

absl::Status CheckHistograms(const v1::Histograms& histograms, int rows) {
  const auto& buckets = histograms.buckets();
  if (histograms.sizes().empty() && buckets.empty() && histograms.counts().empty()) {
    return absl::OkStatus();
  }
  FRAMETAP_TRY(
      Require(histograms.sizes_size() == rows, "histograms are not one for each function"));
  uint64_t entries = 0;
  for (const uint32_t size : histograms.sizes()) entries += size;
  FRAMETAP_TRY(Require(entries == static_cast<uint64_t>(buckets.size()) &&
                           buckets.size() == histograms.counts_size(),
                       "histogram sizes, buckets and counts do not agree"));
  const uint32_t* first = buckets.data();
  for (const uint32_t size : histograms.sizes()) {
    if (size != 0 && (first[size - 1] >= kBucketCount || !IsAscending(first, first + size))) {
      return absl::InvalidArgumentError("histogram buckets are out of range or out of order");
    }
    first += size;
  }
  return absl::OkStatus();
}

absl::Status CheckTable(const v1::FunctionTable& table) {
  const int rows = table.ids_size();
  FRAMETAP_TRY(AtMost(rows, kMaxFunctionsPerProcess + 1, "functions"));
  for (const int size : {table.calls_size(), table.recorded_calls_size(), table.errors_size(),
                         table.total_ns_size(), table.self_ns_size(), table.awaited_ns_size()}) {
    FRAMETAP_TRY(Require(size == rows, "the function table's columns differ in length"));
  }
  for (const auto* column :
       {&table.calls_variance(), &table.total_variance(), &table.self_variance()}) {
    FRAMETAP_TRY(Require(
        column->size() == (table.estimated_windows() > 0 ? rows : 0) &&
            std::all_of(column->begin(), column->end(), [](float each) { return each >= 0; }),
        "the function table's variances are malformed"));
  }
  FRAMETAP_TRY(Require(IsAscending(table.ids().begin(), table.ids().end()),
                       "function ids are not ascending"));
  FRAMETAP_TRY(CheckHistograms(table.durations(), rows));
  return CheckHistograms(table.cut_durations(), rows);
}

absl::Status CheckTree(const v1::CallTree& tree, uint32_t functions) {
  const int nodes = tree.parents_size();
  FRAMETAP_TRY(AtMost(nodes, kMaxWindowNodes, "nodes"));
  for (const int size : {tree.functions_size(), tree.calls_size(), tree.self_ns_size()}) {
    FRAMETAP_TRY(Require(size == nodes, "the call tree's columns differ in length"));
  }
  bool parents_first = true;
  bool functions_known = true;
  for (int node = 0; node < nodes; ++node) {
    parents_first &= tree.parents(node) <= static_cast<uint32_t>(node);
    functions_known &= tree.functions(node) < functions;
  }
  FRAMETAP_TRY(Require(parents_first, "a node comes before its parent"));
  return Require(functions_known, "a node names no row of the function table");
}

absl::Status CheckWindow(const v1::ProfileWindow& window) {
  // Growing its columns anew for each window would take a tenth of a collector's time.
  thread_local v1::Profile usual;
  v1::Profile large;
  const v1::EncodedProfile& encoded = window.profile();
  const bool is_usual = encoded.functions().size() + encoded.tree().size() < kUsualWindowBytes;
  v1::Profile& profile = is_usual ? usual : large;
  FRAMETAP_TRY(CountParts(encoded.functions(), *v1::FunctionTable::descriptor()));
  FRAMETAP_TRY(CountParts(encoded.tree(), *v1::CallTree::descriptor()));
  FRAMETAP_TRY(Require(DecodeProfile(encoded, profile), "the profile is malformed"));
  FRAMETAP_TRY(CheckTimes(window.start_unix_ns(), window.end_unix_ns()));
  FRAMETAP_TRY(Require(profile.recorded_ns() <= profile.elapsed_ns(),
                       "more time is recorded than has elapsed"));
  FRAMETAP_TRY(CheckTable(profile.functions()));
  return CheckTree(profile.tree(), profile.functions().ids_size());
}

absl::Status CheckValues(const std::string& values) {
  FRAMETAP_TRY(AtMost(values.size(), kMaxValuesBytes, "bytes of values"));
  return Require(Validate(values), "values are malformed");
}

absl::Status CheckCaller(const v1::StackFrame& frame) { return CheckValues(frame.locals()); }

absl::Status CheckLineStep(const v1::LineStep& step) { return CheckValues(step.changed()); }

absl::Status CheckCallTrace(const v1::CallTrace& trace) {
  const int rows = trace.parents_size();
  FRAMETAP_TRY(AtMost(rows, kMaxTraceNodes, "rows of trace"));
  for (const int size : {trace.function_ids_size(), trace.calls_size(), trace.errors_size(),
                         trace.running_ns_size(), trace.awaited_ns_size()}) {
    FRAMETAP_TRY(Require(size == rows, "the trace's columns differ in length"));
  }
  for (int row = 0; row < rows; ++row) {
    const uint32_t parent = trace.parents(row);
    FRAMETAP_TRY(Require(parent <= static_cast<uint32_t>(row) && (parent == 0) == (row == 0),
                         "a row of the trace has no parent before it"));
  }
  return absl::OkStatus();
}

absl::Status CheckSnapshot(const v1::Snapshot& snapshot) {
  // A huge duration wraps to an end before the start.
  const uint64_t end = static_cast<uint64_t>(snapshot.start_unix_ns()) + snapshot.duration_ns();
  FRAMETAP_TRY(CheckTimes(snapshot.start_unix_ns(), static_cast<int64_t>(end)));
  FRAMETAP_TRY(Require(v1::Outcome_IsValid(snapshot.outcome()), "unknown outcome"));
  FRAMETAP_TRY(AtMost(snapshot.stack_size(), kMaxSnapshotStackFrames, "stack frames"));
  FRAMETAP_TRY(AtMost(snapshot.options().size(), kMaxShortTextBytes, "bytes of options"));
  FRAMETAP_TRY(Require(v1::Trigger_IsValid(snapshot.trigger()), "unknown trigger"));
  FRAMETAP_TRY(AtMost(snapshot.error_type().size(), kMaxFunctionTextBytes, "bytes of error type"));
  for (const std::string* values :
       {&snapshot.locals(), &snapshot.globals(), &snapshot.builtins(), &snapshot.result(),
        &snapshot.exit_locals(), &snapshot.request()}) {
    FRAMETAP_TRY(CheckValues(*values));
  }
  FRAMETAP_TRY(CheckEach(snapshot.stack(), "stack", CheckCaller));
  FRAMETAP_TRY(CheckEach(snapshot.lines(), "lines", CheckLineStep, kMaxLineSteps));
  return CheckCallTrace(snapshot.trace());
}

absl::Status CheckErrorCount(const v1::ErrorCount& error) {
  FRAMETAP_TRY(AtMost(error.count(), kMaxErrorsOfOneSite, "exceptions"));
  return AtMost(error.type().size(), kMaxFunctionTextBytes, "bytes of type");
}

absl::Status CheckErrorReport(const v1::ErrorReport& report) {
  FRAMETAP_TRY(CheckTimes(report.start_unix_ns(), report.end_unix_ns()));
  const auto length = static_cast<uint64_t>(report.end_unix_ns() - report.start_unix_ns());
  FRAMETAP_TRY(Require(report.observed_ns() <= length, "more time is observed than has elapsed"));
  FRAMETAP_TRY(Require(v1::Blindness_IsValid(report.blindness()), "unknown blindness"));
  return CheckEach(report.counts(), "counts", CheckErrorCount, kMaxErrorCounts);
}

absl::Status CheckShare(double share) {
  return Require(std::isfinite(share) && share >= 0, "a share is negative or not finite");
}

absl::Status CheckProbeStatus(const v1::ProbeStatus& status) {
  FRAMETAP_TRY(Require(v1::ProbeState_IsValid(status.state()), "unknown state"));
  FRAMETAP_TRY(AtMost(status.target().size(), kMaxProbeTextBytes, "bytes of target"));
  FRAMETAP_TRY(AtMost(status.detail().size(), kMaxProbeDetailBytes, "bytes of detail"));
  return CheckShare(status.examined_share());
}

absl::Status CheckTraceBlock(const v1::TraceBlock& block) {
  FRAMETAP_TRY(CheckTimes(block.start_unix_ns(), block.end_unix_ns()));
  FRAMETAP_TRY(AtMost(block.function_ids_size(), kMaxFunctionsPerProcess + 1, "functions"));
  return ValidateTraceBlock(block);
}

absl::Status CheckGap(const v1::Gap& gap) {
  FRAMETAP_TRY(
      Require(gap.reason() != v1::GAP_REASON_UNSPECIFIED && v1::GapReason_IsValid(gap.reason()),
              "unknown reason"));
  return CheckTimes(gap.start_unix_ns(), gap.end_unix_ns());
}

absl::Status CheckCrashThread(const v1::CrashThread& thread) {
  FRAMETAP_TRY(Require(v1::StackSource_IsValid(thread.stack_source()), "unknown source of stack"));
  FRAMETAP_TRY(AtMost(thread.last_calls_size(), kMaxCrashItems, "last calls"));
  return CheckEach(thread.stack(), "stack", CheckCaller, kMaxSnapshotStackFrames);
}

absl::Status CheckEnd(const v1::Batch& batch) {
  const v1::ProcessEnd& end = batch.status().end();
  FRAMETAP_TRY(Require(v1::EndCause_IsValid(end.cause()), "unknown cause of the process's end"));
  FRAMETAP_TRY(AtMost(std::max(end.signal_name().size(), end.detail().size()), kMaxShortTextBytes,
                      "bytes about the process's end"));
  FRAMETAP_TRY(Require(batch.status().ended() || !batch.has_crash(),
                       "there is a crash, but the process has not ended"));
  const v1::Crash& crash = batch.crash();
  FRAMETAP_TRY(CheckTimes(crash.unix_ns(), crash.unix_ns()));
  FRAMETAP_TRY(CheckEach(crash.threads(), "threads", CheckCrashThread, kMaxCrashItems));
  return CheckEach(crash.calls_in_flight(), "calls_in_flight", CheckSnapshot, kMaxCrashItems);
}

absl::Status CheckBatch(const v1::Batch& batch) {
  FRAMETAP_TRY(CheckProcess(batch.process()));
  FRAMETAP_TRY(Require(batch.sequence() != 0 && batch.sequence() < uint64_t{1} << 62,
                       "the sequence number is out of range"));
  FRAMETAP_TRY(CheckTimes(batch.made_unix_ns(), batch.made_unix_ns()));
  FRAMETAP_TRY(CheckShare(batch.status().overhead()));
  FRAMETAP_TRY(CheckShare(batch.status().recorded_share()));
  FRAMETAP_TRY(CheckEach(batch.status().probes(), "probes", CheckProbeStatus, 2 * kMaxProbes));
  uint64_t events = 0;
  for (const v1::TraceBlock& block : batch.trace_blocks()) events += block.event_count();
  FRAMETAP_TRY(AtMost(events, kMaxBatchEvents, "trace events"));
  FRAMETAP_TRY(AtMost(batch.finished_recordings_size(), kMaxItems, "finished recordings"));
  FRAMETAP_TRY(CheckEach(batch.windows(), "windows", CheckWindow));
  FRAMETAP_TRY(CheckEach(batch.snapshots(), "snapshots", CheckSnapshot));
  FRAMETAP_TRY(CheckEach(batch.error_reports(), "error_reports", CheckErrorReport));
  FRAMETAP_TRY(CheckEnd(batch));
  FRAMETAP_TRY(CheckEach(batch.gaps(), "gaps", CheckGap));
  return CheckEach(batch.trace_blocks(), "trace_blocks", CheckTraceBlock);
}

}  // namespace

absl::Status Screen(v1::ConnectRequest& request) {
  absl::Status status = CheckEach(request.functions(), "functions", CheckFunction);
  if (!status.ok()) {
    auto& functions = *request.mutable_functions();
    const auto is_bad = [](const v1::Function& function) { return !CheckFunction(function).ok(); };
    functions.erase(std::remove_if(functions.begin(), functions.end(), is_bad), functions.end());
  } else if (request.has_batch()) {
    status = CheckBatch(request.batch());
  }
  if (!status.ok()) request.clear_batch();
  return status;
}

}  // namespace frametap
