#include "server/query/named_profile.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/model/function_id.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

// Time would not do: a saturated service that has got slower serves fewer requests in it, and every
// function that has not changed would seem to have got faster.
double ScaleOf(const v1::Profile& baseline, const v1::Profile& current) {
  const v1::FunctionTable& before = baseline.functions();
  const v1::FunctionTable& now = current.functions();
  std::vector<std::pair<double, double>> ratios;  // Each with its weight.
  for (int row = 0, match = 0; row < before.ids_size(); ++row) {
    while (match < now.ids_size() && now.ids(match) < before.ids(row)) ++match;
    if (match == now.ids_size() || now.ids(match) != before.ids(row)) continue;
    const auto calls = static_cast<double>(now.calls(match));
    const auto calls_before = static_cast<double>(before.calls(row));
    if (calls == 0 || calls_before == 0) continue;
    ratios.emplace_back(calls / calls_before, std::min(calls, calls_before));
  }
  // The hottest two weigh no more than the third, since they may be the very ones that changed.
  std::ranges::sort(ratios, std::greater(), &std::pair<double, double>::second);
  double half = 0;
  for (size_t at = 0; at < ratios.size(); ++at) {
    if (at < 2) ratios[at].second = ratios[std::min<size_t>(2, ratios.size() - 1)].second;
    half += ratios[at].second / 2;
  }
  std::ranges::sort(ratios);
  for (const auto& [ratio, weight] : ratios) {
    half -= weight;
    if (half <= 0) return ratio;
  }
  if (baseline.elapsed_ns() == 0 || current.elapsed_ns() == 0) return 1;
  return static_cast<double>(current.elapsed_ns()) / static_cast<double>(baseline.elapsed_ns());
}

void Scale(double scale, v1::Profile& profile) {
  v1::FunctionTable& table = *profile.mutable_functions();
  v1::CallTree& tree = *profile.mutable_tree();
  for (auto* column : {table.mutable_calls(), table.mutable_errors(), table.mutable_total_ns(),
                       table.mutable_self_ns(), table.mutable_awaited_ns(), tree.mutable_calls(),
                       tree.mutable_self_ns()}) {
    for (uint64_t& figure : *column) figure = Rounded(static_cast<double>(figure) * scale);
  }
  table.clear_estimated_windows();  // Which takes away the intervals.
}

// A selection that lacks a label of its baseline would hold the baseline too. It gets the one other
// value that the label has.
absl::Status SetApart(Store& store, const v1::Selection& baseline, v1::Selection& selection) {
  if (baseline.until_unix_ns() != selection.until_unix_ns() ||
      (!baseline.service().empty() && baseline.service() != selection.service())) {
    return absl::OkStatus();
  }
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, selection));
  for (const auto& [key, value] : baseline.labels()) {
    if (filter.labels.contains(key)) continue;
    FRAMETAP_ASSIGN(const std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kAll));
    std::set<std::string> others;
    bool is_known = false;
    for (const Agent& agent : agents) {
      const auto label = agent.process.labels().find(key);
      if (label == agent.process.labels().end()) continue;
      is_known |= label->second == value;
      if (label->second != value) others.insert(label->second);
    }
    if (!is_known || others.empty()) {
      return absl::NotFoundError(absl::StrCat(
          "no process in this range has ", is_known ? "another " + key + " than " : key + "=",
          value, ". `frametap ps` shows their labels, which `frametap run --label` sets"));
    }
    if (others.size() > 1) {
      return absl::InvalidArgumentError(absl::StrCat("say which ", key, " to compare with ", value,
                                                     ": add --label ", key, "= and one of ",
                                                     absl::StrJoin(others, ", ")));
    }
    (*selection.mutable_labels())[key] = *others.begin();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Profile> ProfileReader::Sum(const Filter& filter, ProfileParts parts) {
  FRAMETAP_ASSIGN(v1::Profile sum, store_.MergeProfile(filter, parts, interrupt_));
  v1::FunctionTable& table = *sum.mutable_functions();
  FRAMETAP_TRY(functions_.Load(table.ids()));
  FRAMETAP_TRY(functions_.Load({&kOtherFunctionId, 1}));
  absl::flat_hash_map<std::string_view, int> most_called;
  for (int row = 0; row < table.ids_size(); ++row) {
    int& best = most_called.try_emplace(functions_[table.ids(row)].name(), row).first->second;
    if (table.calls(row) > table.calls(best)) best = row;
  }
  for (const auto& [name, row] : most_called) ids_by_name_.try_emplace(name, table.ids(row));
  bool renamed = false;
  for (uint64_t& id : *table.mutable_ids()) {
    const uint64_t named = ids_by_name_[functions_[id].name()];
    renamed |= std::exchange(id, named) != named;
  }
  if (!renamed) return sum;
  ProfileMerger merger;
  merger.Add(sum);
  return std::move(merger).Finish();
}

absl::StatusOr<NamedProfile> ProfileReader::Read(const v1::Selection& selection,
                                                 ProfileParts parts) {
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store_, selection));
  NamedProfile named;
  FRAMETAP_ASSIGN(named.profile, Sum(filter, parts));
  FRAMETAP_ASSIGN(named.quality, Assess(store_, filter, Subject::kCalls, interrupt_));
  const auto recorded_ns = static_cast<double>(named.profile.recorded_ns());
  const auto elapsed_ns = static_cast<double>(named.profile.elapsed_ns());
  named.quality.set_estimated(named.profile.recorded_ns() < named.profile.elapsed_ns());
  named.quality.set_recorded_share(named.quality.estimated() ? recorded_ns / elapsed_ns : 1);
  return named;
}

absl::StatusOr<std::vector<v1::Profile>> ProfileReader::ReadSides(v1::Selection selection,
                                                                  const v1::Selection* baseline,
                                                                  ProfileParts parts,
                                                                  v1::Quality& quality,
                                                                  v1::Baseline* about) {
  std::vector<v1::Profile> sides;
  if (baseline != nullptr) FRAMETAP_TRY(SetApart(store_, *baseline, selection));
  FRAMETAP_ASSIGN(NamedProfile now, Read(selection, parts));
  quality = now.quality;
  sides.push_back(std::move(now.profile));
  if (baseline == nullptr) return sides;

  v1::Selection earlier = *baseline;
  if (earlier.service().empty()) earlier.set_service(selection.service());
  FRAMETAP_ASSIGN(NamedProfile before, Read(earlier, parts));
  if (sides[0].functions().ids().empty() || before.profile.functions().ids().empty()) {
    return absl::NotFoundError(absl::StrCat(
        "the ", sides[0].functions().ids().empty() ? "selection" : "baseline",
        " has no recorded calls, so there is nothing to compare. `frametap ps` shows each "
        "process's labels and start"));
  }
  *about->mutable_quality() = before.quality;
  about->set_scale(ScaleOf(before.profile, sides[0]));
  Scale(about->scale(), before.profile);
  sides.push_back(std::move(before.profile));
  return sides;
}

std::optional<uint64_t> ProfileReader::IdOf(std::string_view name) const {
  const auto found = ids_by_name_.find(name);
  return found == ids_by_name_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace frametap
