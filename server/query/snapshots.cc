// The answers that are made from snapshots.
#include <array>
#include <optional>
#include <set>

#include "proto/model/condition.h"
#include "proto/model/suggest.h"
#include "proto/model/target.h"
#include "proto/model/values.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/selection.h"
#include "server/query/snapshot_view.h"

namespace frametap {
namespace {

constexpr size_t kMaxKnownNames = 10'000;

// Decides, once for each line of a function, whether a target names it.
class TargetMatcher {
 public:
  explicit TargetMatcher(FunctionDirectory& functions) : functions_(functions) {}

  // With no text, everything matches.
  absl::Status Parse(const std::string& text) {
    if (text.empty()) return absl::OkStatus();
    text_ = text;
    std::string error;
    target_ = Target::Parse(text, &error);
    return target_ ? absl::OkStatus() : absl::InvalidArgumentError(error);
  }

  absl::StatusOr<bool> Matches(const v1::Snapshot& snapshot) {
    if (!target_) return true;
    const uint64_t id = snapshot.function_id();
    const auto [verdict, is_new] = verdicts_.try_emplace({id, snapshot.line()});
    if (!is_new) return verdict->second;
    FRAMETAP_TRY(functions_.Load({&id, 1}));
    const v1::Function& function = functions_[id];
    if (target_->line() == 0) {
      verdict->second = target_->MatchesName(function.name());
      names_.insert(function.name());
    } else if (target_->MatchesFile(function.file())) {
      verdict->second = snapshot.line() == target_->line();
      names_.insert(target_->pattern() + ":" + std::to_string(snapshot.line()));
    }
    any_matched_ |= verdict->second;
    return verdict->second;
  }

  // Fails if there were snapshots, and the target named none of them.
  absl::Status Conclude() const {
    if (any_matched_ || verdicts_.empty()) return absl::OkStatus();
    return UnknownName("no code with snapshots in this range matches '" + text_ + "'", text_,
                       std::vector(names_.begin(), names_.end()),
                       "leave the target out to see those that have some");
  }

 private:
  FunctionDirectory& functions_;
  std::string text_;
  std::optional<Target> target_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, bool> verdicts_;
  std::set<std::string> names_;
  bool any_matched_ = false;
};

// Judges a condition on stored values, in which what was cut or redacted is unknown.
class Where {
 public:
  // With no text, everything passes.
  absl::Status Parse(const std::string& text) {
    if (text.empty()) return absl::OkStatus();
    std::string error;
    condition_ = Condition::Parse(text, &error);
    return condition_ ? absl::OkStatus() : absl::InvalidArgumentError(error);
  }

  bool Passes(const v1::Snapshot& snapshot) {
    if (!condition_) return true;
    const std::array<std::string_view, 5> lists = {snapshot.locals(), snapshot.result(),
                                                   snapshot.request(), snapshot.exit_locals(),
                                                   snapshot.globals()};
    const bool timed = snapshot.trigger() == v1::TRIGGER_UNSPECIFIED &&
                       snapshot.outcome() != v1::OUTCOME_UNFINISHED;
    const Verdict verdict =
        condition_->Judge(lists, timed ? std::optional(snapshot.duration_ns()) : std::nullopt);
    unjudged_ += verdict == Verdict::kUnknown;
    any_passed_ |= verdict == Verdict::kTrue;
    if (!any_passed_) NoteNames(lists);
    return verdict == Verdict::kTrue;
  }

  void Conclude(v1::SnapshotsSummary& summary) const {
    summary.set_unjudged(unjudged_);
    if (any_passed_ || names_.empty() || names_.size() >= kMaxKnownNames) return;
    for (const std::string& root : condition_->roots()) {
      if (root.starts_with('@') || names_.contains(root)) continue;
      const std::string near = DidYouMean(root, std::vector(names_.begin(), names_.end()));
      summary.set_hint("none of them has '" + root + "'" + (near.empty() ? "" : "; " + near));
    }
  }

 private:
  void NoteNames(std::span<const std::string_view> lists) {
    for (const std::string_view list : lists) {
      for (const Value& root : ReadValues(list)) {
        if (names_.size() < kMaxKnownNames) names_.insert(PathText({&root.step, 1}));
      }
    }
  }

  std::optional<Condition> condition_;
  uint64_t unjudged_ = 0;
  bool any_passed_ = false;
  std::set<std::string> names_;
};

}  // namespace

absl::Status ListSnapshots(Store& store, const v1::ListSnapshotsRequest& request,
                           Interrupt interrupt, Sink<v1::ListSnapshotsResponse> sink) {
  FunctionDirectory functions(store);
  TargetMatcher matcher(functions);
  FRAMETAP_TRY(matcher.Parse(request.target()));
  Where where;
  FRAMETAP_TRY(where.Parse(request.where()));
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, request.selection()));
  const auto wanted = [&](const v1::Snapshot& kind) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    if ((kind.trigger() == v1::TRIGGER_ERROR) != request.errors()) return false;
    if (request.probe_id() != 0 && kind.probe_id() != request.probe_id()) return false;
    return matcher.Matches(kind);
  };

  v1::ListSnapshotsResponse last;
  v1::SnapshotsSummary& summary = *last.mutable_summary();
  uint64_t sent = 0;
  const auto send = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    if (!where.Passes(stored.snapshot)) return true;
    summary.set_more(request.limit() != 0 && sent++ == request.limit());
    if (summary.more()) return false;
    v1::ListSnapshotsResponse response;
    FRAMETAP_TRY(Describe(stored, AccessPath(), functions, *response.mutable_snapshot()));
    FRAMETAP_TRY(sink(response));
    return true;
  };
  FRAMETAP_TRY(store.ScanSnapshots(filter, wanted, send));
  FRAMETAP_TRY(matcher.Conclude());
  where.Conclude(summary);
  const Subject subject = request.errors() ? Subject::kErrorSnapshots : Subject::kSnapshots;
  FRAMETAP_ASSIGN(*summary.mutable_quality(), Assess(store, filter, subject, interrupt));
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
