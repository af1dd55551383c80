// The answers that are made from snapshots.
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/str_cat.h"
#include "proto/model/value_display.h"
#include "proto/model/value_quoting.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/function_directory.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

// Paths repeat their keys, so a listing can be far larger than the values that it lists.
constexpr size_t kMaxValueListBytes = kMaxListBytes / 4;
constexpr size_t kMaxPatternBytes = 4096;

// One of a snapshot's lists of values, as it is stored and as it is shown.
struct Scope {
  Value root;
  v1::ValueList* list;
};

// In the order in which Python looks for a name.
std::array<Scope, 4> ScopesOf(const v1::Snapshot& snapshot, v1::SnapshotView& view) {
  return {{{ReadValues(snapshot.locals()), view.mutable_locals()},
           {ReadValues(snapshot.result()), view.mutable_result()},
           {ReadValues(snapshot.globals()), view.mutable_globals()},
           {ReadValues(snapshot.builtins()), view.mutable_builtins()}}};
}

// Lists the values at and below `prefix`, and those above it that were cut or redacted if `above`.
void ListValues(const Scope& scope, std::span<const StepView> prefix, bool above) {
  if (prefix.empty() || above) {
    scope.list->set_omission(std::string(ReasonName(scope.root.omission)));
  }
  size_t bytes = 0;
  Walk(scope.root, [&](std::span<const StepView> path, const Value& value) {
    if (path.size() <= prefix.size() && path.back() != prefix[path.size() - 1]) return false;
    if (!IsListed(value) || (path.size() < prefix.size() && !above)) return true;
    if (bytes > kMaxValueListBytes) {
      scope.list->set_omission("too large to list; ask for a path");
      return false;
    }
    v1::ListedValue& listed = *scope.list->add_values();
    listed.set_path(PathText(path));
    AppendValid(TypeName(value), *listed.mutable_type());
    listed.set_text(DisplayText(value));
    listed.set_json(JsonText(value));
    listed.set_omission(std::string(ReasonName(value.omission)));
    listed.set_redaction(std::string(ReasonName(value.redaction)));
    bytes += listed.ByteSizeLong();
    return true;
  });
}

// Returns false if the call is known to have had nothing at `path`.
bool ListValuesAt(const std::array<Scope, 4>& scopes, const AccessPath& path) {
  std::vector<StepView> prefix;
  for (const AccessStep* step : path.Steps()) prefix.push_back(step->view());
  // The scope that has the name decides. Failing that, it is one that may have lost the name.
  for (const Found::State wanted : {Found::State::kPresent, Found::State::kUnknown}) {
    for (const Scope& scope : scopes) {
      if (FindChild(scope.root, prefix.front()).state != wanted) continue;
      const Found::State state = Find(scope.root, path).state;
      if (state == Found::State::kMissing) return false;
      ListValues(scope, prefix, /*above=*/state == Found::State::kUnknown);
      return true;
    }
  }
  return false;
}

absl::Status UnknownPath(const std::array<Scope, 4>& scopes, const AccessPath& path) {
  std::vector<std::string> known;
  for (const Scope& scope : scopes) {
    Walk(scope.root, [&](std::span<const StepView> steps, const Value& /*value*/) {
      if (known.size() >= 10'000) return false;
      if (steps.size() == path.depth()) known.push_back(PathText(steps));
      return steps.size() < path.depth();
    });
  }
  return UnknownName("the call had nothing at " + path.ToString(), path.ToString(), known,
                     "leave the path out to see what it had");
}

absl::Status Describe(const StoredSnapshot& stored, const AccessPath& path,
                      FunctionDirectory& functions, v1::SnapshotView& view) {
  const v1::Snapshot& snapshot = stored.snapshot;
  std::vector<uint64_t> ids = {snapshot.function_id()};
  for (const v1::StackFrame& frame : snapshot.stack()) ids.push_back(frame.function_id());
  FRAMETAP_TRY(functions.Load(ids));

  view.set_id(FormatSnapshotId(stored.id));
  *view.mutable_process() = stored.process;
  *view.mutable_frame()->mutable_function() = functions[snapshot.function_id()];
  view.mutable_frame()->set_line(snapshot.line());
  for (const v1::StackFrame& frame : snapshot.stack()) {
    v1::Frame& caller = *view.add_callers();
    *caller.mutable_function() = functions[frame.function_id()];
    caller.set_line(frame.line());
  }
  view.set_start_unix_ns(snapshot.start_unix_ns());
  view.set_duration_ns(snapshot.duration_ns());
  view.set_thread_id(snapshot.thread_id());
  view.set_outcome(snapshot.outcome());
  view.set_options(snapshot.options());

  const std::array<Scope, 4> scopes = ScopesOf(snapshot, view);
  if (path.depth() > 0) {
    return ListValuesAt(scopes, path) ? absl::OkStatus() : UnknownPath(scopes, path);
  }
  for (const Scope& scope : scopes) ListValues(scope, {}, /*above=*/false);
  return absl::OkStatus();
}

// Decides, once for each function, whether a target names it.
class TargetMatcher {
 public:
  TargetMatcher(const std::string& target, FunctionDirectory& functions)
      : target_(target), functions_(functions) {}

  absl::StatusOr<bool> Matches(uint64_t function_id) {
    if (target_.empty()) return true;
    if (const auto known = verdicts_.find(function_id); known != verdicts_.end()) {
      return known->second;
    }
    FRAMETAP_TRY(functions_.Load({&function_id, 1}));
    const std::string& name = functions_[function_id].name();
    const bool matches = name == target_ || fnmatch(target_.c_str(), name.c_str(), 0) == 0;
    any_matched_ |= matches;
    names_.push_back(name);
    return verdicts_[function_id] = matches;
  }

  // Fails if there were snapshots, and the target named none of their functions.
  absl::Status Verdict() {
    if (any_matched_ || names_.empty()) return absl::OkStatus();
    std::sort(names_.begin(), names_.end());
    names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
    return UnknownName("no function with snapshots in this range matches '" + target_ + "'",
                       target_, names_, "leave the target out to see those that have some");
  }

 private:
  const std::string& target_;
  FunctionDirectory& functions_;
  absl::flat_hash_map<uint64_t, bool> verdicts_;
  std::vector<std::string> names_;
  bool any_matched_ = false;
};

}  // namespace

absl::Status ListSnapshots(Store& store, const v1::ListSnapshotsRequest& request,
                           Interrupt interrupt, Sink<v1::ListSnapshotsResponse> sink) {
  if (request.target().size() > kMaxPatternBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a target has at most ", kMaxPatternBytes, " bytes"));
  }
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, request.selection()));
  FunctionDirectory functions(store);
  TargetMatcher matcher(request.target(), functions);
  const auto wanted = [&](uint64_t function_id) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    return matcher.Matches(function_id);
  };

  v1::ListSnapshotsResponse last;
  v1::SnapshotsSummary& summary = *last.mutable_summary();
  uint64_t sent = 0;
  const auto send = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    summary.set_more(request.limit() != 0 && sent++ == request.limit());
    if (summary.more()) return false;
    v1::ListSnapshotsResponse response;
    FRAMETAP_TRY(Describe(stored, AccessPath(), functions, *response.mutable_snapshot()));
    FRAMETAP_TRY(sink(response));
    return true;
  };
  FRAMETAP_TRY(store.ScanSnapshots(filter, wanted, send));
  FRAMETAP_TRY(matcher.Verdict());
  FRAMETAP_ASSIGN(*summary.mutable_quality(),
                  Assess(store, filter, Subject::kSnapshots, interrupt));
  return sink(last);
}

absl::StatusOr<v1::GetSnapshotResponse> GetSnapshot(Store& store,
                                                    const v1::GetSnapshotRequest& request) {
  std::string error;
  const std::optional<AccessPath> path = AccessPath::Parse(request.path(), &error);
  if (!path) return absl::InvalidArgumentError("that is not an access path: " + error);

  v1::GetSnapshotResponse response;
  FunctionDirectory functions(store);
  const auto describe = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    if (response.has_snapshot()) {
      return absl::FailedPreconditionError(
          "two snapshots happen to have this id; `frametap snapshots` shows both");
    }
    FRAMETAP_TRY(Describe(stored, *path, functions, *response.mutable_snapshot()));
    return true;
  };
  if (const std::optional<SnapshotId> id = ParseSnapshotId(request.id())) {
    FRAMETAP_TRY(store.FindSnapshot(*id, describe));
  }
  if (response.has_snapshot()) return response;
  return absl::NotFoundError("no snapshot has the id '" + request.id() +
                             "'; `frametap snapshots SERVICE` lists them");
}

}  // namespace frametap
