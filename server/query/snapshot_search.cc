#include "server/query/snapshot_search.h"

#include "proto/model/suggest.h"
#include "proto/model/values.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

constexpr size_t kMaxKnownNames = 10'000;

}  // namespace

std::array<std::string_view, 5> ListsOf(const v1::Snapshot& snapshot) {
  return {snapshot.locals(), snapshot.result(), snapshot.request(), snapshot.exit_locals(),
          snapshot.globals()};
}

std::optional<uint64_t> DurationOf(const v1::Snapshot& snapshot) {
  const bool timed =
      snapshot.trigger() == v1::TRIGGER_UNSPECIFIED && snapshot.outcome() != v1::OUTCOME_UNFINISHED;
  return timed ? std::optional(snapshot.duration_ns()) : std::nullopt;
}

absl::Status TargetMatcher::Parse(const std::string& text) {
  if (text.empty()) return absl::OkStatus();
  text_ = text;
  std::string error;
  target_ = Target::Parse(text, &error);
  return target_ ? absl::OkStatus() : absl::InvalidArgumentError(error);
}

absl::StatusOr<bool> TargetMatcher::Matches(const v1::Snapshot& snapshot) {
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

absl::Status TargetMatcher::Conclude() const {
  if (any_matched_ || verdicts_.empty()) return absl::OkStatus();
  return UnknownName("no code with snapshots in this range matches '" + text_ + "'", text_,
                     std::vector(names_.begin(), names_.end()),
                     "`frametap snapshots SERVICE` shows the code that has some");
}

void KnownNames::Note(const v1::Snapshot& snapshot) {
  for (const std::string_view list : ListsOf(snapshot)) {
    for (const Value& root : ReadValues(list)) {
      if (names_.size() < kMaxKnownNames) names_.insert(PathText({&root.step, 1}));
    }
  }
}

std::string KnownNames::HintFor(const std::string& name) const {
  if (names_.empty() || names_.size() >= kMaxKnownNames || name.starts_with('@') ||
      names_.contains(name)) {
    return "";
  }
  const std::string near = DidYouMean(name, std::vector(names_.begin(), names_.end()));
  return "none of them has '" + name + "'" + (near.empty() ? "" : "; " + near);
}

absl::Status Where::Parse(const std::string& text) {
  if (text.empty()) return absl::OkStatus();
  std::string error;
  condition_ = Condition::Parse(text, &error);
  return condition_ ? absl::OkStatus() : absl::InvalidArgumentError(error);
}

Verdict Where::Judge(const v1::Snapshot& snapshot) {
  if (!condition_) return Verdict::kTrue;
  const Verdict verdict = condition_->Judge(ListsOf(snapshot), DurationOf(snapshot));
  unjudged_ += verdict == Verdict::kUnknown;
  any_passed_ |= verdict == Verdict::kTrue;
  if (!any_passed_) names_.Note(snapshot);
  return verdict;
}

std::string Where::Hint() const {
  if (any_passed_ || !condition_) return "";
  for (const std::string& root : condition_->roots()) {
    if (std::string hint = names_.HintFor(root); !hint.empty()) return hint;
  }
  return "";
}

absl::StatusOr<v1::SnapshotsSummary> SearchSnapshots(
    Store& store, const v1::ListSnapshotsRequest& request, int64_t until_unix_ns,
    FunctionDirectory& functions, Interrupt interrupt, Store::Visitor<StoredSnapshot> visit) {
  TargetMatcher matcher(functions);
  FRAMETAP_TRY(matcher.Parse(request.target()));
  Where where;
  FRAMETAP_TRY(where.Parse(request.where()));
  FRAMETAP_ASSIGN(Filter filter, ToServiceFilter(store, request.selection()));
  filter.until_unix_ns = std::min(filter.until_unix_ns, until_unix_ns);
  const auto wanted = [&](const v1::Snapshot& kind) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    if ((kind.trigger() == v1::TRIGGER_ERROR) != request.errors()) return false;
    if (request.probe_id() != 0 && kind.probe_id() != request.probe_id()) return false;
    return matcher.Matches(kind);
  };
  const auto judge = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    return where.Judge(stored.snapshot) == Verdict::kTrue ? visit(stored) : true;
  };
  FRAMETAP_TRY(store.ScanSnapshots(filter, wanted, judge));
  FRAMETAP_TRY(matcher.Conclude());

  v1::SnapshotsSummary summary;
  summary.set_unjudged(where.unjudged());
  summary.set_hint(where.Hint());
  const Subject subject = request.errors() ? Subject::kErrorSnapshots : Subject::kSnapshots;
  FRAMETAP_ASSIGN(*summary.mutable_quality(), Assess(store, filter, subject, interrupt));
  return summary;
}

absl::Status WithSnapshot(Store& store, const std::string& id,
                          absl::FunctionRef<absl::Status(const StoredSnapshot&)> visit) {
  bool found = false;
  const auto once = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    if (std::exchange(found, true)) {
      return absl::FailedPreconditionError(
          "two snapshots happen to have this id; `frametap snapshots` shows both");
    }
    FRAMETAP_TRY(visit(stored));
    return true;
  };
  if (const std::optional<SnapshotId> parsed = ParseSnapshotId(id)) {
    FRAMETAP_TRY(store.FindSnapshot(*parsed, once));
  }
  if (found) return absl::OkStatus();
  return absl::NotFoundError("no snapshot has the id '" + id +
                             "'; `frametap snapshots SERVICE` lists them");
}

}  // namespace frametap
