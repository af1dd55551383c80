// The answers that are made from profiles.
#include <algorithm>
#include <numeric>
#include <string_view>

#include "proto/model/function_id.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/function_directory.h"
#include "server/query/percentile.h"
#include "server/query/selection.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

// A selection's profile, with one row for each name.
struct NamedProfile {
  v1::Profile profile;
  FunctionDirectory functions;
  v1::Quality quality;
};

// Gives the functions of one name the id of the one that was called most.
void UnifyNames(v1::FunctionTable& table, const FunctionDirectory& functions) {
  absl::flat_hash_map<std::string_view, int> most_called;
  for (int row = 0; row < table.ids_size(); ++row) {
    int& best = most_called.try_emplace(functions[table.ids(row)].name(), row).first->second;
    if (table.calls(row) > table.calls(best)) best = row;
  }
  for (uint64_t& id : *table.mutable_ids()) id = table.ids(most_called[functions[id].name()]);
}

absl::StatusOr<NamedProfile> ReadProfile(Store& store, const v1::Selection& selection,
                                         ProfileParts parts, size_t max_nodes,
                                         Interrupt interrupt) {
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, selection));
  FRAMETAP_ASSIGN(v1::Profile sum, store.MergeProfile(filter, parts, interrupt));
  NamedProfile named{.functions = FunctionDirectory(store)};
  FRAMETAP_TRY(named.functions.Load(sum.functions().ids()));
  FRAMETAP_TRY(named.functions.Load({&kOtherFunctionId, 1}));
  UnifyNames(*sum.mutable_functions(), named.functions);
  ProfileMerger merger;
  merger.Add(sum);
  named.profile = std::move(merger).Finish(max_nodes);

  FRAMETAP_ASSIGN(named.quality, Assess(store, filter, Subject::kCalls, interrupt));
  const bool estimated = sum.recorded_ns() < sum.elapsed_ns();
  named.quality.set_estimated(estimated);
  named.quality.set_recorded_share(estimated ? static_cast<double>(sum.recorded_ns()) /
                                                   static_cast<double>(sum.elapsed_ns())
                                             : 1);
  return named;
}

std::vector<HistogramRow> SplitRows(const v1::Histograms& histograms) {
  std::vector<HistogramRow> rows;
  size_t entry = 0;
  for (const uint32_t size : histograms.sizes()) {
    rows.push_back(
        {{histograms.buckets().data() + entry, size}, {histograms.counts().data() + entry, size}});
    entry += size;
  }
  return rows;
}

std::vector<v1::FunctionStatistics> Tabulate(const NamedProfile& named) {
  const v1::FunctionTable& table = named.profile.functions();
  const std::vector<HistogramRow> ended = SplitRows(table.durations());
  const std::vector<HistogramRow> cut = SplitRows(table.cut_durations());
  std::vector<v1::FunctionStatistics> rows;
  for (int row = 0; row < table.ids_size(); ++row) {
    // Pruning a tree adds this row, with nothing in it.
    if (table.ids(row) == kOtherFunctionId && table.calls(row) == 0 && table.self_ns(row) == 0) {
      continue;
    }
    v1::FunctionStatistics& statistics = rows.emplace_back();
    *statistics.mutable_function() = named.functions[table.ids(row)];
    statistics.set_calls(table.calls(row));
    statistics.set_recorded_calls(table.recorded_calls(row));
    statistics.set_errors(table.errors(row));
    statistics.set_total_ns(table.total_ns(row));
    statistics.set_self_ns(table.self_ns(row));
    statistics.set_awaited_ns(table.awaited_ns(row));
    if (auto p50 = EstimatePercentile(ended[row], cut[row], 0.5)) *statistics.mutable_p50() = *p50;
    if (auto p99 = EstimatePercentile(ended[row], cut[row], 0.99)) *statistics.mutable_p99() = *p99;
  }
  return rows;
}

uint64_t Rank(const v1::FunctionStatistics& row, v1::TopOrder order) {
  switch (order) {
    case v1::TOP_ORDER_SELF:
      return row.self_ns();
    case v1::TOP_ORDER_CALLS:
      return row.calls();
    case v1::TOP_ORDER_ERRORS:
      return row.errors();
    case v1::TOP_ORDER_AWAITED:
      return row.awaited_ns();
    case v1::TOP_ORDER_P50:
      return row.p50().ns();
    case v1::TOP_ORDER_P99:
      return row.p99().ns();
    default:
      return row.total_ns();
  }
}

}  // namespace

absl::StatusOr<v1::TopResponse> Top(Store& store, const v1::TopRequest& request,
                                    Interrupt interrupt) {
  if (!v1::TopOrder_IsValid(request.order())) return absl::InvalidArgumentError("unknown order");
  FRAMETAP_ASSIGN(const NamedProfile named,
                  ReadProfile(store, request.selection(), ProfileParts::kFunctions, kMaxMergedNodes,
                              interrupt));
  std::vector<v1::FunctionStatistics> rows = Tabulate(named);
  std::sort(rows.begin(), rows.end(), [order = request.order()](const auto& a, const auto& b) {
    if (Rank(a, order) != Rank(b, order)) return Rank(a, order) > Rank(b, order);
    return a.function().name() < b.function().name();
  });

  v1::TopResponse response;
  response.set_function_count(rows.size());
  *response.mutable_quality() = named.quality;
  if (request.limit() != 0 && request.limit() < rows.size()) rows.resize(request.limit());
  size_t bytes = 0;
  for (v1::FunctionStatistics& row : rows) {
    bytes += row.ByteSizeLong();
    if (bytes > kMaxListBytes) break;
    *response.add_functions() = std::move(row);
  }
  return response;
}

absl::StatusOr<v1::FlameResponse> Flame(Store& store, const v1::FlameRequest& request,
                                        Interrupt interrupt) {
  const size_t max_nodes = request.max_nodes() == 0 ? kMaxMergedNodes : request.max_nodes();
  FRAMETAP_ASSIGN(const NamedProfile named,
                  ReadProfile(store, request.selection(), ProfileParts::kFunctionsAndTree,
                              max_nodes, interrupt));
  const v1::CallTree& tree = named.profile.tree();
  const std::vector<uint64_t> times = SubtreeTimes(tree);
  const auto name_of = [&](int node) -> const std::string& {
    const auto row = static_cast<int>(tree.functions(node));
    return named.functions[named.profile.functions().ids(row)].name();
  };

  // Lightest first, as they are taken from the end. A tree can be too deep for recursion.
  std::vector<int> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    return times[a] != times[b] ? times[a] < times[b] : name_of(a) > name_of(b);
  });
  std::vector<std::vector<int>> children(times.size() + 1);
  for (const int node : order) children[tree.parents(node)].push_back(node);

  v1::FlameResponse response;
  *response.mutable_quality() = named.quality;
  absl::flat_hash_map<uint32_t, uint32_t> name_positions;
  for (std::vector<int> path = {0}; !path.empty();) {
    std::vector<int>& unvisited = children[path.back()];
    if (unvisited.empty()) {
      path.pop_back();
      continue;
    }
    const int node = unvisited.back();
    unvisited.pop_back();
    const auto [name, added] =
        name_positions.try_emplace(tree.functions(node), response.function_names_size());
    if (added) response.add_function_names(name_of(node));
    v1::FlameNode& listed = *response.add_nodes();
    listed.set_depth(path.size() - 1);
    listed.set_function(name->second);
    listed.set_calls(tree.calls(node));
    listed.set_self_ns(tree.self_ns(node));
    listed.set_total_ns(times[node]);
    path.push_back(node + 1);
  }
  return response;
}

}  // namespace frametap
