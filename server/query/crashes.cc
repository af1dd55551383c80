#include "server/query/crashes.h"

#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/selection.h"
#include "server/query/snapshot_view.h"
#include "server/query/value_lister.h"

namespace frametap {
namespace {

absl::Status DescribeThread(const v1::CrashThread& thread, FunctionDirectory& functions,
                            ValueLister& lister, v1::CrashThreadView& view) {
  view.set_thread_id(thread.thread_id());
  view.set_faulted(thread.faulted());
  view.set_stack_source(thread.stack_source());
  for (const v1::StackFrame& frame : thread.stack()) {
    v1::Frame& shown = *view.add_stack();
    FRAMETAP_TRY(DescribeFrame(frame, functions, shown));
    if (!frame.locals().empty()) lister.List(ReadValues(frame.locals()), *shown.mutable_locals());
  }
  for (const v1::LastCall& call : thread.last_calls()) {
    FRAMETAP_TRY(functions.Load({call.function_id()}));
    v1::LastCallView& shown = *view.add_last_calls();
    *shown.mutable_function() = functions[call.function_id()];
    shown.set_age_ns(call.age_ns());
  }
  return absl::OkStatus();
}

absl::Status DescribeCrash(const v1::Batch& stored, FunctionDirectory& functions,
                           v1::CrashView& view) {
  *view.mutable_process() = stored.process();
  *view.mutable_end() = stored.status().end();
  view.set_unix_ns(stored.crash().unix_ns());
  ValueLister lister;
  for (const v1::CrashThread& thread : stored.crash().threads()) {
    FRAMETAP_TRY(DescribeThread(thread, functions, lister, *view.add_threads()));
  }
  size_t bytes = view.ByteSizeLong();
  for (const v1::Snapshot& call : stored.crash().calls_in_flight()) {
    v1::SnapshotView& shown = *view.add_calls_in_flight();
    FRAMETAP_TRY(Describe({{}, stored.process(), call}, AccessPath(), functions, shown));
    shown.clear_id();  // This is a copy; the snapshot itself is listed with the others.
    bytes += shown.ByteSizeLong();
    if (bytes > kMaxListBytes) {
      view.mutable_calls_in_flight()->RemoveLast();
      view.mutable_end()->mutable_detail()->append("; more calls were in flight than fit here");
      break;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListCrashesResponse> ListCrashes(Store& store,
                                                    const v1::ListCrashesRequest& request,
                                                    Interrupt interrupt) {
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, request.selection()));
  v1::ListCrashesResponse response;
  FunctionDirectory functions(store);
  size_t bytes = 0;
  const auto add = [&](const v1::Batch& stored) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    v1::CrashView view;
    FRAMETAP_TRY(DescribeCrash(stored, functions, view));
    bytes += view.ByteSizeLong();
    if (bytes > kMaxListBytes && !response.crashes().empty()) return false;
    *response.add_crashes() = std::move(view);
    return std::cmp_not_equal(response.crashes_size(), request.limit());
  };
  FRAMETAP_ASSIGN(const uint64_t count, store.ScanCrashes(filter, add));
  response.set_crash_count(count);
  FRAMETAP_ASSIGN(*response.mutable_quality(), Assess(store, filter, Subject::kCrashes, interrupt));
  return response;
}

}  // namespace frametap
