#include "server/store/profile_merger.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "proto/model/function_id.h"

namespace frametap {
namespace {

// Marks, by node number, as many of the heaviest nodes as leave room for an `(other)` child under
// each one that loses children. Number 0 is the root.
std::vector<bool> ChooseNodes(const v1::CallTree& tree, const std::vector<uint64_t>& times,
                              size_t max_nodes) {
  std::vector<int> heaviest(times.size());
  std::iota(heaviest.begin(), heaviest.end(), 0);
  // Stable, so that a parent stays before a child with the same time.
  std::stable_sort(heaviest.begin(), heaviest.end(),
                   [&](int a, int b) { return times[a] > times[b]; });
  std::vector<uint32_t> children_left(times.size() + 1);
  for (const uint32_t parent : tree.parents()) ++children_left[parent];

  std::vector<bool> kept(times.size() + 1);
  kept[0] = true;
  size_t size = 1;
  for (const int node : heaviest) {
    size += children_left[node + 1] > 0 ? 2 : 1;
    if (--children_left[tree.parents(node)] == 0) --size;
    if (size > max_nodes) break;
    kept[node + 1] = true;
  }
  return kept;
}

}  // namespace

std::vector<uint64_t> SubtreeTimes(const v1::CallTree& tree) {
  std::vector<uint64_t> times(tree.self_ns().begin(), tree.self_ns().end());
  for (int node = tree.parents_size() - 1; node >= 0; --node) {
    if (tree.parents(node) != 0) Accumulate(times[tree.parents(node) - 1], times[node]);
  }
  return times;
}

void ProfileMerger::Histogram::Add(std::span<const uint32_t> buckets, const uint64_t* counts) {
  if (counts_.empty()) first_bucket_ = buckets.front();
  if (buckets.front() < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - buckets.front(), 0);
    first_bucket_ = buckets.front();
  }
  const size_t size = buckets.back() - first_bucket_ + 1;
  if (size > counts_.size()) counts_.resize(size);
  for (const uint32_t bucket : buckets) Accumulate(counts_[bucket - first_bucket_], *counts++);
}

void ProfileMerger::Histogram::AppendTo(v1::Histograms& histograms) const {
  const int before = histograms.buckets_size();
  for (uint32_t offset = 0; offset < counts_.size(); ++offset) {
    if (counts_[offset] == 0) continue;
    histograms.add_buckets(first_bucket_ + offset);
    histograms.add_counts(counts_[offset]);
  }
  histograms.add_sizes(histograms.buckets_size() - before);
}

void ProfileMerger::Add(const v1::Profile& profile) {
  Accumulate(elapsed_ns_, profile.elapsed_ns());
  Accumulate(recorded_ns_, profile.recorded_ns());
  AddFunctions(profile.functions());

  const v1::CallTree& tree = profile.tree();
  added_nodes_.assign(tree.parents_size() + 1, 0);
  for (int node = 0; node < tree.parents_size(); ++node) {
    added_nodes_[node + 1] =
        AddNode(added_nodes_[tree.parents(node)], added_rows_[tree.functions(node)],
                tree.calls(node), tree.self_ns(node));
  }
  if (node_by_edge_.size() > 4 * kMaxMergedNodes) Prune(2 * kMaxMergedNodes);
}

uint32_t ProfileMerger::RowOf(uint64_t id) {
  if (next_row_ < rows_.size() && rows_[next_row_].id == id) return next_row_++;
  if (rows_.size() >= kMaxMergedFunctions && !row_by_id_.contains(id)) id = kOtherFunctionId;
  const auto [entry, added] = row_by_id_.try_emplace(id, rows_.size());
  if (added) rows_.push_back({.id = id});
  next_row_ = entry->second + 1;
  return entry->second;
}

void ProfileMerger::AddFunctions(const v1::FunctionTable& table) {
  added_rows_.resize(table.ids_size());
  for (int source = 0; source < table.ids_size(); ++source) {
    added_rows_[source] = RowOf(table.ids(source));
    Row& row = rows_[added_rows_[source]];
    Accumulate(row.calls, table.calls(source));
    Accumulate(row.recorded_calls, table.recorded_calls(source));
    Accumulate(row.errors, table.errors(source));
    Accumulate(row.total_ns, table.total_ns(source));
    Accumulate(row.self_ns, table.self_ns(source));
    Accumulate(row.awaited_ns, table.awaited_ns(source));
    if (table.estimated_windows() == 0) continue;
    row.calls_variance += table.calls_variance(source);
    row.total_variance += table.total_variance(source);
    row.self_variance += table.self_variance(source);
  }
  Accumulate(estimated_windows_, table.estimated_windows());
  AddHistograms(table.durations(), &Row::durations);
  AddHistograms(table.cut_durations(), &Row::cut_durations);
}

void ProfileMerger::AddHistograms(const v1::Histograms& histograms, Histogram Row::* column) {
  size_t entry = 0;
  for (int source = 0; source < histograms.sizes_size(); ++source) {
    const uint32_t size = histograms.sizes(source);
    if (size == 0) continue;
    (rows_[added_rows_[source]].*column)
        .Add({histograms.buckets().data() + entry, size}, histograms.counts().data() + entry);
    entry += size;
  }
}

uint32_t ProfileMerger::NodeOf(uint32_t parent, uint32_t row) {
  const auto [entry, added] =
      node_by_edge_.try_emplace(uint64_t{parent} << 32 | row, tree_.parents_size());
  if (added) {
    tree_.add_parents(parent);
    tree_.add_functions(row);
    tree_.add_calls(0);
    tree_.add_self_ns(0);
  }
  return entry->second;
}

uint32_t ProfileMerger::AddNode(uint32_t parent, uint32_t row, uint64_t calls, uint64_t self_ns) {
  auto node = static_cast<int>(next_node_);
  if (node >= tree_.parents_size() || tree_.parents(node) != parent ||
      tree_.functions(node) != row) {
    node = static_cast<int>(NodeOf(parent, row));
  }
  Accumulate(*tree_.mutable_calls()->Mutable(node), calls);
  Accumulate(*tree_.mutable_self_ns()->Mutable(node), self_ns);
  return next_node_ = node + 1;
}

void ProfileMerger::Prune(size_t max_nodes) {
  const v1::CallTree whole = std::exchange(tree_, {});
  node_by_edge_.clear();
  const std::vector<uint64_t> times = SubtreeTimes(whole);
  const std::vector<bool> kept = ChooseNodes(whole, times, max_nodes);
  const uint32_t other = RowOf(kOtherFunctionId);
  added_nodes_.assign(kept.size(), 0);
  for (int node = 0; node < whole.parents_size(); ++node) {
    const uint32_t parent = added_nodes_[whole.parents(node)];
    if (kept[node + 1]) {
      added_nodes_[node + 1] =
          AddNode(parent, whole.functions(node), whole.calls(node), whole.self_ns(node));
    } else if (kept[whole.parents(node)]) {
      AddNode(parent, other, whole.calls(node), times[node]);
    }
  }
}

v1::Profile ProfileMerger::Finish(size_t max_nodes) && {
  if (node_by_edge_.size() > max_nodes) Prune(max_nodes);
  std::vector<std::pair<uint64_t, uint32_t>> by_id(row_by_id_.begin(), row_by_id_.end());
  std::sort(by_id.begin(), by_id.end());

  v1::Profile profile;
  profile.set_elapsed_ns(elapsed_ns_);
  profile.set_recorded_ns(recorded_ns_);
  v1::FunctionTable& table = *profile.mutable_functions();
  std::vector<uint32_t> final_rows(rows_.size());
  for (const auto& [id, position] : by_id) {
    const Row& row = rows_[position];
    final_rows[position] = table.ids_size();
    table.add_ids(id);
    table.add_calls(row.calls);
    table.add_recorded_calls(row.recorded_calls);
    table.add_errors(row.errors);
    table.add_total_ns(row.total_ns);
    table.add_self_ns(row.self_ns);
    table.add_awaited_ns(row.awaited_ns);
    row.durations.AppendTo(*table.mutable_durations());
    row.cut_durations.AppendTo(*table.mutable_cut_durations());
    if (estimated_windows_ == 0) continue;
    table.add_calls_variance(static_cast<float>(row.calls_variance));
    table.add_total_variance(static_cast<float>(row.total_variance));
    table.add_self_variance(static_cast<float>(row.self_variance));
  }
  table.set_estimated_windows(estimated_windows_);
  for (uint32_t& row : *tree_.mutable_functions()) row = final_rows[row];
  *profile.mutable_tree() = std::move(tree_);
  return profile;
}

}  // namespace frametap
