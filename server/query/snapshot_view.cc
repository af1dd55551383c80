#include "server/query/snapshot_view.h"

#include <algorithm>
#include <array>

#include "proto/model/value_display.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"
#include "server/query/value_lister.h"

namespace frametap {
namespace {

// One of a snapshot's lists of values, as it is stored and as it is shown.
struct Scope {
  Value root;
  v1::ValueList* list;
};

// In the order in which a name is looked for. The last is looked in as well as the others.
std::array<Scope, 6> ScopesOf(const v1::Snapshot& snapshot, v1::SnapshotView& view) {
  return {{{ReadValues(snapshot.locals()), view.mutable_locals()},
           {ReadValues(snapshot.result()), view.mutable_result()},
           {ReadValues(snapshot.request()), view.mutable_request()},
           {ReadValues(snapshot.globals()), view.mutable_globals()},
           {ReadValues(snapshot.builtins()), view.mutable_builtins()},
           {ReadValues(snapshot.exit_locals()), view.mutable_exit_locals()}}};
}

// Returns false if the scopes are known to have nothing at `path`.
bool ListValuesAt(std::span<const Scope> scopes, const AccessPath& path, ValueLister& lister) {
  std::vector<StepView> prefix;
  for (const AccessStep* step : path.Steps()) prefix.push_back(step->view());
  // The scope that has the name decides. Failing that, it is one that may have lost the name.
  for (const Found::State wanted : {Found::State::kPresent, Found::State::kUnknown}) {
    for (const Scope& scope : scopes) {
      if (FindChild(scope.root, prefix.front()).state != wanted) continue;
      const Found::State state = Find(scope.root, path).state;
      if (state == Found::State::kMissing) return false;
      lister.List(scope.root, *scope.list, prefix, /*above=*/state == Found::State::kUnknown);
      return true;
    }
  }
  return false;
}

absl::Status DescribePath(std::span<const Scope> scopes, const AccessPath& path) {
  ValueLister lister;
  const bool at_exit = ListValuesAt(scopes.last(1), path, lister);
  if (ListValuesAt(scopes.first(scopes.size() - 1), path, lister) || at_exit) {
    return absl::OkStatus();
  }
  std::vector<std::string> known;
  for (const Scope& scope : scopes) {
    Walk(scope.root, [&](std::span<const StepView> steps, const Value& /*value*/) {
      if (known.size() >= 10'000) return false;
      if (steps.size() == path.depth()) known.push_back(PathText(steps));
      return steps.size() < path.depth();
    });
  }
  std::sort(known.begin(), known.end());
  known.erase(std::unique(known.begin(), known.end()), known.end());
  return UnknownName("the call had nothing at " + path.ToString(), path.ToString(), known,
                     "leave the path out to see what it had");
}

void DescribeLines(const v1::Snapshot& snapshot, ValueLister& lister, v1::SnapshotView& view) {
  view.set_lines_omitted(snapshot.lines_omitted());
  if (snapshot.lines().empty()) return;
  absl::flat_hash_map<std::string_view, Value> locals;
  for (const Value& local : ReadValues(snapshot.locals())) locals[local.step.text] = local;
  for (const v1::LineStep& step : snapshot.lines()) {
    v1::LineView& line = *view.add_lines();
    line.set_line(step.line());
    line.set_offset_ns(step.offset_ns());
    v1::Changes& changes = *line.mutable_changes();
    const Value changed = ReadValues(step.changed());
    changes.mutable_values()->set_omission(std::string(ReasonName(changed.omission)));
    for (const Value& local : changed) {
      const auto [entry, is_new] = locals.try_emplace(local.step.text);
      lister.ListChanges(is_new ? nullptr : &entry->second, local, changes);
      entry->second = local;
    }
    for (const std::string& name : step.unbound()) {
      changes.add_removed(AccessPath().Attr(name).ToString());
      locals.erase(name);
    }
  }
}

absl::Status DescribeTrace(const v1::CallTrace& trace, FunctionDirectory& functions,
                           v1::TraceView& view) {
  FRAMETAP_TRY(functions.Load(trace.function_ids()));
  view.set_calls_omitted(trace.calls_omitted());
  view.set_cut_short(trace.cut_short());
  std::vector<std::vector<int>> children(trace.parents_size() + 1);
  for (int row = trace.parents_size() - 1; row >= 0; --row) {
    children[trace.parents(row)].push_back(row);
  }
  absl::flat_hash_map<uint64_t, uint32_t> positions;
  std::vector<std::pair<int, uint32_t>> waiting;  // Rows, each with its depth.
  for (const int root : children[0]) waiting.emplace_back(root, 0);
  while (!waiting.empty()) {
    const auto [row, depth] = waiting.back();
    waiting.pop_back();
    const uint64_t id = trace.function_ids(row);
    const auto [position, is_new] = positions.try_emplace(id, view.functions_size());
    if (is_new) *view.add_functions() = functions[id];
    uint64_t self_ns = trace.running_ns(row);
    for (const int child : children[row + 1]) {
      self_ns -= std::min(self_ns, trace.running_ns(child));
      waiting.emplace_back(child, depth + 1);
    }
    v1::TraceRow& shown = *view.add_rows();
    shown.set_depth(depth);
    shown.set_function(position->second);
    shown.set_calls(trace.calls(row));
    shown.set_errors(trace.errors(row));
    shown.set_total_ns(trace.running_ns(row));
    shown.set_self_ns(self_ns);
    shown.set_awaited_ns(trace.awaited_ns(row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DescribeFrame(const v1::StackFrame& frame, FunctionDirectory& functions,
                           v1::Frame& view) {
  FRAMETAP_TRY(functions.Load({frame.function_id()}));
  *view.mutable_function() = functions[frame.function_id()];
  view.set_line(frame.line());
  return absl::OkStatus();
}

absl::Status Describe(const StoredSnapshot& stored, const AccessPath& path,
                      FunctionDirectory& functions, v1::SnapshotView& view) {
  const v1::Snapshot& snapshot = stored.snapshot;
  view.set_id(FormatSnapshotId(stored.id));
  *view.mutable_process() = stored.process;
  v1::StackFrame own;
  own.set_function_id(snapshot.function_id());
  own.set_line(snapshot.line());
  FRAMETAP_TRY(DescribeFrame(own, functions, *view.mutable_frame()));
  for (const v1::StackFrame& frame : snapshot.stack()) {
    FRAMETAP_TRY(DescribeFrame(frame, functions, *view.add_callers()));
  }
  view.set_start_unix_ns(snapshot.start_unix_ns());
  view.set_duration_ns(snapshot.duration_ns());
  view.set_thread_id(snapshot.thread_id());
  view.set_outcome(snapshot.outcome());
  view.set_options(snapshot.options());
  view.set_trigger(snapshot.trigger());
  view.set_probe_id(snapshot.probe_id());
  view.set_error_type(snapshot.error_type());

  const auto scopes = ScopesOf(snapshot, view);
  if (path.depth() > 0) return DescribePath(scopes, path);
  ValueLister lister;
  for (const Scope& scope : scopes) lister.List(scope.root, *scope.list);
  if (!snapshot.exit_locals().empty()) {
    lister.ListChangesOfAll(scopes.front().root, scopes.back().root, *view.mutable_exit_changes());
  }
  for (int index = 0; index < snapshot.stack_size(); ++index) {
    const std::string& locals = snapshot.stack(index).locals();
    if (locals.empty()) continue;
    lister.List(ReadValues(locals), *view.mutable_callers(index)->mutable_locals());
  }
  DescribeLines(snapshot, lister, view);
  if (!snapshot.has_trace()) return absl::OkStatus();
  return DescribeTrace(snapshot.trace(), functions, *view.mutable_trace());
}

}  // namespace frametap
