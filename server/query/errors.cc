// The answer that is made from error reports.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "proto/model/value_display.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/selection.h"
#include "server/query/snapshot_view.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

// A process that has run for this long has sent a report, if it sends any.
constexpr int64_t kFirstReportNs = 3'000'000'000;

// How much of its time one process saw.
struct Coverage {
  // What its counts are multiplied by.
  double Scale() const { return accounted_ns > 0 ? covered_ns / accounted_ns : 1; }

  double covered_ns = 0;
  double accounted_ns = 0;  // The time that ErrorSum::scaled stands for.
  ErrorSight latest;
};

using Coverages = absl::flat_hash_map<uint64_t, Coverage>;  // By agent.
using CodeLine = std::pair<uint64_t, uint32_t>;             // A function and a line.

struct Group {
  v1::ErrorCount error;  // Its type and origin.
  uint64_t count = 0;
  double estimate = 0;
  int64_t first_unix_ns = kEndOfTime;
  int64_t last_unix_ns = 0;
  std::map<std::optional<CodeLine>, uint64_t> catch_sites;
};

CodeLine CodeLineOf(const v1::StackFrame& frame) { return {frame.function_id(), frame.line()}; }

absl::StatusOr<Coverages> ReadCoverages(Store& store, const Filter& filter, Interrupt interrupt,
                                        v1::ListErrorsResponse& response) {
  Coverages coverages;
  double covered_ns = 0;
  double observed_ns = 0;
  std::set<v1::Blindness> causes;
  size_t seen = 0;
  const auto add = [&](const ErrorSight& sight) -> absl::StatusOr<bool> {
    if (++seen % 1024 == 0) FRAMETAP_TRY(interrupt());
    Coverage& coverage = coverages[sight.agent_id];
    const bool scaled = sight.blindness == v1::BLINDNESS_BUDGET && sight.observed_ns > 0;
    coverage.covered_ns += sight.covered_ns;
    coverage.accounted_ns += scaled ? sight.covered_ns : sight.observed_ns;
    if (sight.end_unix_ns >= coverage.latest.end_unix_ns) coverage.latest = sight;
    covered_ns += sight.covered_ns;
    observed_ns += sight.observed_ns;
    if (sight.observed_ns < sight.covered_ns) causes.insert(sight.blindness);
    return true;
  };
  FRAMETAP_TRY(store.ScanErrorSight(filter, add));
  response.mutable_quality()->set_estimated(!causes.empty());
  response.mutable_quality()->set_recorded_share(causes.empty() ? 1 : observed_ns / covered_ns);
  response.mutable_blindness()->Add(causes.begin(), causes.end());
  return coverages;
}

absl::Status CountProcesses(Store& store, const Filter& filter, const Coverages& coverages,
                            v1::ListErrorsResponse& response) {
  response.set_reporting_processes(coverages.size());
  response.set_processes_without_application(
      std::count_if(coverages.begin(), coverages.end(),
                    [](const auto& entry) { return entry.second.latest.no_application_code; }));
  FRAMETAP_ASSIGN(const std::vector<Agent> agents, ReadProcesses(store, filter));
  response.set_unwatched_processes(
      std::count_if(agents.begin(), agents.end(), [&](const Agent& agent) {
        const int64_t lived_ns = std::min(agent.made_unix_ns, filter.until_unix_ns) -
                                 std::max(agent.process.start_unix_ns(), filter.since_unix_ns);
        return lived_ns > kFirstReportNs && !coverages.contains(agent.process.agent_id());
      }));
  return absl::OkStatus();
}

// Most frequent first.
absl::StatusOr<std::vector<Group>> ReadGroups(Store& store, const Filter& filter,
                                              Coverages& coverages, Interrupt interrupt) {
  std::map<std::pair<std::string, CodeLine>, Group> by_origin;
  const auto add = [&](const ErrorSum& sum) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    const v1::ErrorCount& seen = sum.seen;
    Group& group = by_origin[{seen.type(), CodeLineOf(seen.origin())}];
    group.error = seen;
    Accumulate(group.count, seen.count());
    group.estimate += static_cast<double>(sum.scaled) * coverages[sum.agent_id].Scale();
    group.first_unix_ns = std::min(group.first_unix_ns, sum.first_unix_ns);
    group.last_unix_ns = std::max(group.last_unix_ns, sum.last_unix_ns);
    std::optional<CodeLine> catch_site;
    if (seen.has_catch_site()) catch_site = CodeLineOf(seen.catch_site());
    Accumulate(group.catch_sites[catch_site], seen.count());
    return true;
  };
  FRAMETAP_TRY(store.ScanErrorSums(filter, add));
  std::vector<Group> groups;
  groups.reserve(by_origin.size());
  for (auto& [key, group] : by_origin) groups.push_back(std::move(group));
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.estimate > b.estimate; });
  return groups;
}

// Its arguments, much as str() would give them.
std::string MessageOf(const v1::Snapshot& snapshot) {
  const Found found =
      Find(ReadValues(snapshot.result()), AccessPath().Attr("@exception").Attr("args"));
  if (found.state == Found::State::kMissing) return {};
  if (found.value.encoded_children.empty()) {
    return found.value.IsWhole() ? "" : DisplayText(found.value);
  }
  std::string message;
  for (const Value& argument : found.value) {
    if (!message.empty()) message += ", ";
    message += found.value.length == 1 ? PlainText(argument) : DisplayText(argument);
  }
  return found.value.IsWhole() ? message : message + ", ...";
}

absl::Status DescribeGroup(const Group& group, FunctionDirectory& functions, v1::ErrorGroup& view) {
  view.set_type(group.error.type());
  FRAMETAP_TRY(DescribeFrame(group.error.origin(), functions, *view.mutable_origin()));
  view.set_count(group.count);
  view.set_estimated_count(
      std::max<uint64_t>(group.count, std::llround(std::min(group.estimate, 0x1p62))));
  view.set_first_unix_ns(group.first_unix_ns);
  view.set_last_unix_ns(group.last_unix_ns);
  for (const auto& [place, count] : group.catch_sites) {
    v1::CatchSite& site = *view.add_catch_sites();
    site.set_count(count);
    if (!place) continue;
    v1::StackFrame frame;
    frame.set_function_id(place->first);
    frame.set_line(place->second);
    FRAMETAP_TRY(DescribeFrame(frame, functions, *site.mutable_frame()));
  }
  auto& sites = *view.mutable_catch_sites();
  std::stable_sort(sites.pointer_begin(), sites.pointer_end(),
                   [](const auto* a, const auto* b) { return a->count() > b->count(); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListErrorsResponse> ListErrors(Store& store,
                                                  const v1::ListErrorsRequest& request,
                                                  Interrupt interrupt) {
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, request.selection()));
  v1::ListErrorsResponse response;
  FRAMETAP_ASSIGN(*response.mutable_quality(), Assess(store, filter, Subject::kErrors, interrupt));
  FRAMETAP_ASSIGN(Coverages coverages, ReadCoverages(store, filter, interrupt, response));
  FRAMETAP_TRY(CountProcesses(store, filter, coverages, response));
  FRAMETAP_ASSIGN(const std::vector<Group> groups, ReadGroups(store, filter, coverages, interrupt));
  response.set_group_count(groups.size());

  FunctionDirectory functions(store);
  size_t bytes = 0;
  for (const Group& group : groups) {
    FRAMETAP_TRY(interrupt());
    v1::ErrorGroup& view = *response.add_groups();
    FRAMETAP_TRY(DescribeGroup(group, functions, view));
    const auto describe = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
      view.set_message(MessageOf(stored.snapshot));
      FRAMETAP_TRY(Describe(stored, AccessPath(), functions, *view.mutable_example()));
      return false;
    };
    FRAMETAP_TRY(store.FindErrorExample(filter, group.error, describe));
    bytes += view.ByteSizeLong();
    if (bytes > kMaxListBytes || std::cmp_equal(response.groups_size(), request.limit())) break;
  }
  return response;
}

}  // namespace frametap
