#include "server/query/explain/call_groups.h"

#include <bit>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/model/units.h"
#include "proto/wire/status.h"
#include "server/query/explain/compare.h"

namespace frametap::explain {
namespace {

constexpr size_t kDefaultFindings = 10;
constexpr size_t kMostFindings = 100;
// A probe thins the common group no further than leaves so many of those at hand.
constexpr size_t kEnoughOfTheCommon = 200;
constexpr int kMostHalvings = 24;

bool Chooses(const v1::Probe& probe) { return !probe.when().empty() && probe.others_one_in() != 1; }

double CallsBehind(const CallSample& sample) {
  return std::ldexp(static_cast<double>(sample.size()), sample.halvings());
}

}  // namespace

absl::Status RememberCondition(Store& store, const v1::ProbeInfo& info) {
  if (!Chooses(info.probe())) return absl::OkStatus();
  return store.PutEntry(Registry::kProbeConditions, info.service(), info.probe().id(),
                        info.SerializeAsString());
}

absl::Status CallGroups::Start() {
  if (request_.target().empty()) return absl::InvalidArgumentError("name a function");
  FRAMETAP_TRY(matcher_.Parse(request_.target()));
  FRAMETAP_TRY(where_.Parse(request_.where()));  // As it was typed, so that positions are right.
  std::vector<std::string> parts;
  if (request_.failed()) parts.emplace_back("@exception");
  if (request_.over_ns() != 0) {
    const std::chrono::nanoseconds over(std::min<uint64_t>(request_.over_ns(), kEndOfTime));
    parts.push_back("@duration > " + FormatDuration(over));
  }
  if (!request_.where().empty()) {
    parts.push_back(parts.empty() ? request_.where() : "(" + request_.where() + ")");
  }
  if (parts.empty()) {
    return absl::InvalidArgumentError("say which calls to explain: --failed, --over or --where");
  }
  condition_ = absl::StrJoin(parts, " and ");
  FRAMETAP_TRY(where_.Parse(condition_));
  for (const std::string& root : where_.condition().roots()) {
    needs_outcome_ |= root.starts_with('@') && root != "@request";
  }
  if (needs_outcome_ && matcher_.is_line()) {
    return absl::InvalidArgumentError("a line has no outcome or duration. Name its function");
  }
  for (const std::string& path : where_.condition().paths()) {
    if (std::optional<PathPattern> pattern = PathPattern::Parse(path)) given_.push_back(*pattern);
  }
  return absl::OkStatus();
}

bool CallGroups::IsFair(const v1::Probe& source) const {
  return !Chooses(source) || (std::has_single_bit(source.others_one_in()) &&
                              (source.when() == condition_ || source.when() == Negation()));
}

absl::Status CallGroups::AddStored(const Filter& filter, Sources sources, Interrupt interrupt) {
  FRAMETAP_ASSIGN(const auto entries,
                  store_.ReadEntries(Registry::kProbeConditions, filter.service));
  absl::flat_hash_map<uint64_t, v1::Probe> choosers;
  for (const std::string& entry : entries) {
    v1::ProbeInfo info;
    if (!info.ParseFromString(entry)) return absl::DataLossError("a stored probe is damaged");
    choosers[info.probe().id()] = info.probe();
  }
  const v1::Trigger trigger = matcher_.is_line() ? v1::TRIGGER_LINE : v1::TRIGGER_UNSPECIFIED;
  took_unfair_ = sources == Sources::kAny;
  const auto wanted = [&](const v1::Snapshot& kind) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    if (kind.trigger() != trigger) return false;
    FRAMETAP_ASSIGN(const bool matches, matcher_.Matches(kind));
    const v1::Probe& source = choosers[kind.probe_id()];
    if (!matches || IsFair(source)) return matches;
    conditions_.insert(source.when());
    return took_unfair_;
  };
  return store_.ScanSnapshots(filter, wanted,
                              [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
                                FRAMETAP_TRY(Add(stored, choosers[stored.snapshot.probe_id()]));
                                return true;
                              });
}

v1::Probe CallGroups::NextProbe() const {
  const bool chosen_are_rare = CallsBehind(chosen_) <= CallsBehind(others_);
  const CallSample& common = chosen_are_rare ? others_ : chosen_;
  const int halvings =
      common.halvings() + std::max<int>(std::bit_width(common.size() / kEnoughOfTheCommon), 1) - 1;
  v1::Probe probe;
  probe.set_kind(v1::PROBE_KIND_WATCH);
  probe.set_target(request_.target());
  probe.set_when(chosen_are_rare ? condition_ : Negation());
  probe.set_others_one_in(1U << std::min(halvings, kMostHalvings));
  *probe.mutable_capture() = request_.capture();
  return probe;
}

absl::Status CallGroups::Add(const StoredSnapshot& stored, const v1::Probe& source) {
  const v1::Snapshot& snapshot = stored.snapshot;
  if (const uint64_t before = std::exchange(function_id_, snapshot.function_id());
      before != function_id_) {
    FRAMETAP_TRY(functions_.Load({function_id_}));
    if (before != 0 && functions_[before].name() != functions_[function_id_].name()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", request_.target(), "' matches both ", functions_[before].name(), " and ",
          functions_[function_id_].name(), ". Calls are compared within one function: name it"));
    }
  }
  if (needs_outcome_ && snapshot.outcome() == v1::OUTCOME_UNFINISHED) {
    ++unfinished_;
    return absl::OkStatus();
  }
  const Verdict verdict = where_.Judge(snapshot);
  if (verdict == Verdict::kUnknown) return absl::OkStatus();
  const bool is_chosen = verdict == Verdict::kTrue;
  const bool was_thinned =
      Chooses(source) && IsFair(source) && is_chosen != (source.when() == condition_);
  (is_chosen ? chosen_ : others_)
      .Add(stored.id, stored.process.agent_id(), snapshot.start_unix_ns(),
           {snapshot.locals(), snapshot.request(), snapshot.globals()},
           was_thinned ? std::countr_zero(source.others_one_in()) : 0);
  return absl::OkStatus();
}

absl::StatusOr<v1::Explanation> CallGroups::Explain(Interrupt interrupt) const {
  const size_t limit = request_.limit() == 0 ? kDefaultFindings : request_.limit();
  FRAMETAP_ASSIGN(v1::Explanation explanation,
                  Compare(chosen_, others_, given_, std::min(limit, kMostFindings), interrupt));
  explanation.set_condition(condition_);
  explanation.set_unjudged(where_.unjudged() + unfinished_);
  if (took_unfair_) {
    explanation.mutable_conditions_of_snapshots()->Add(conditions_.begin(), conditions_.end());
  }
  if (const std::string hint = where_.Hint(); !hint.empty()) {
    explanation.set_advice("Of the snapshots there are, " + hint);
  }
  return explanation;
}

}  // namespace frametap::explain
