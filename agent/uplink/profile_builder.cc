#include "agent/uplink/profile_builder.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "proto/model/limits.h"

namespace frametap::uplink {
namespace {

// Each kept node may get an "(other)" child, as may the root.
constexpr size_t kKeptNodes = kMaxWindowNodes / 2 - 1;
constexpr uint32_t kAbsent = UINT32_MAX;

// Scaled, for a node or a function.
struct Figures {
  uint64_t calls = 0;
  uint64_t recorded_calls = 0;
  uint64_t self_ns = 0;
  uint64_t total_ns = 0;
  bool active = false;
};

std::vector<Figures> SumNodes(const CallTree& tree, Scaler counts, Scaler times) {
  std::vector<Figures> nodes(tree.nodes().size());
  for (size_t index = nodes.size() - 1; index > CallTree::kRoot; --index) {
    const CallTree::Sums& sums = tree.sums()[index];
    Figures& node = nodes[index];
    if (!node.active && sums.calls == 0 && sums.self_ticks == 0) continue;
    node.active = true;
    node.calls = counts(sums.calls);
    node.recorded_calls = sums.calls;
    node.self_ns = times(sums.self_ticks);
    node.total_ns += node.self_ns;
    Figures& parent = nodes[tree.nodes()[index].parent];
    parent.active = true;
    parent.total_ns += node.total_ns;
  }
  return nodes;
}

std::vector<Figures> SumRows(const CallTree& tree, const std::vector<Figures>& nodes) {
  std::vector<Figures> rows(tree.rows().size());
  for (size_t index = CallTree::kRoot + 1; index < nodes.size(); ++index) {
    const Figures& node = nodes[index];
    if (!node.active) continue;
    Figures& row = rows[tree.nodes()[index].row];
    row.active = true;
    row.calls += node.calls;
    row.recorded_calls += node.recorded_calls;
    row.self_ns += node.self_ns;
    if (tree.nodes()[index].outermost) row.total_ns += node.total_ns;
  }
  return rows;
}

// Nodes are kept if their total is at least this. A parent's total is never below its child's.
uint64_t SmallestKeptTotal(const std::vector<Figures>& nodes) {
  std::vector<uint64_t> totals;
  for (const Figures& node : nodes) {
    if (node.active) totals.push_back(node.total_ns);
  }
  if (totals.size() <= kKeptNodes) return 0;
  std::ranges::nth_element(totals, totals.begin() + kKeptNodes, std::greater());
  return totals[kKeptNodes] + 1;
}

void AddHistogram(const uint32_t* buckets, Scaler counts, v1::Histograms& histograms) {
  const int before = histograms.buckets_size();
  for (uint32_t bucket = 0; buckets != nullptr && bucket < kBucketCount; ++bucket) {
    if (buckets[bucket] == 0) continue;
    histograms.add_buckets(bucket);
    histograms.add_counts(counts(buckets[bucket]));
  }
  histograms.add_sizes(histograms.buckets_size() - before);
}

// Returns each row's position in the table.
std::vector<uint32_t> FillTable(const CallTree& tree, const std::vector<Figures>& rows,
                                Scaler counts, Scaler times, v1::FunctionTable& table) {
  std::vector<std::pair<uint64_t, uint32_t>> order;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (rows[row].active || tree.rows()[row].touched) {
      order.emplace_back(tree.functions().id(tree.rows()[row].function), row);
    }
  }
  std::ranges::sort(order);
  std::vector<uint32_t> positions(rows.size());
  for (const auto& [id, row] : order) {
    positions[row] = table.ids_size();
    table.add_ids(id);
    table.add_calls(rows[row].calls);
    table.add_recorded_calls(rows[row].recorded_calls);
    table.add_errors(counts(tree.rows()[row].errors));
    table.add_total_ns(rows[row].total_ns);
    table.add_self_ns(rows[row].self_ns);
    table.add_awaited_ns(times(tree.rows()[row].awaited_ticks));
    AddHistogram(tree.durations(row), counts, *table.mutable_durations());
    const std::vector<uint32_t>* cut = tree.cut_durations(row);
    AddHistogram(cut != nullptr ? cut->data() : nullptr, counts, *table.mutable_cut_durations());
  }
  return positions;
}

void FillTree(const CallTree& tree, const std::vector<Figures>& nodes, uint64_t smallest_total,
              const std::vector<uint32_t>& positions, v1::CallTree& out) {
  const auto add = [&out](uint32_t parent, uint32_t function, uint64_t calls, uint64_t self_ns) {
    out.add_parents(parent);
    out.add_functions(function);
    out.add_calls(calls);
    out.add_self_ns(self_ns);
    return static_cast<uint32_t>(out.parents_size());
  };
  // Each node's row in `out` plus one, and the same for its "(other)" child.
  std::vector<uint32_t> kept(nodes.size(), kAbsent);
  std::vector<uint32_t> other(nodes.size(), kAbsent);
  kept[CallTree::kRoot] = 0;
  for (size_t index = CallTree::kRoot + 1; index < nodes.size(); ++index) {
    const Figures& node = nodes[index];
    const uint32_t parent = tree.nodes()[index].parent;
    if (!node.active || kept[parent] == kAbsent) continue;
    if (node.total_ns >= smallest_total) {
      kept[index] = add(kept[parent], positions[tree.nodes()[index].row], node.calls, node.self_ns);
      continue;
    }
    if (other[parent] == kAbsent) other[parent] = add(kept[parent], positions[0], 0, 0);
    const int row = static_cast<int>(other[parent]) - 1;
    out.set_calls(row, out.calls(row) + node.calls);
    out.set_self_ns(row, out.self_ns(row) + node.total_ns);
  }
}

}  // namespace

uint64_t Scaler::operator()(uint64_t value) const {
  if (value == 0 || factor_ == 1) return value;
  constexpr double kLargest = 0x1p62;
  const double fraction = static_cast<double>((*random_)()) / (std::minstd_rand::max() + 1.0);
  return static_cast<uint64_t>(std::min(static_cast<double>(value) * factor_ + fraction, kLargest));
}

void BuildProfile(const CallTree& tree, Scaler counts, Scaler times, v1::Profile& profile) {
  const std::vector<Figures> nodes = SumNodes(tree, counts, times);
  std::vector<Figures> rows = SumRows(tree, nodes);
  const uint64_t smallest_total = SmallestKeptTotal(nodes);
  if (smallest_total > 0) rows[0].active = true;  // The first row is "(other)".
  const std::vector<uint32_t> positions =
      FillTable(tree, rows, counts, times, *profile.mutable_functions());
  FillTree(tree, nodes, smallest_total, positions, *profile.mutable_tree());
}

void AddVariances(const v1::Profile* before, v1::Profile& profile) {
  v1::FunctionTable& table = *profile.mutable_functions();
  const v1::FunctionTable& old = (before ? *before : v1::Profile::default_instance()).functions();
  const auto elapsed_ns = static_cast<double>(profile.elapsed_ns());
  const double unrecorded = 1 - static_cast<double>(profile.recorded_ns()) / elapsed_ns;
  const double stretch = before ? elapsed_ns / static_cast<double>(before->elapsed_ns()) : 0;
  const auto add = [&](const auto& figures, const auto& old_figures, auto& variances) {
    variances.Clear();
    for (int row = 0, match = 0; row < table.ids_size(); ++row) {
      while (match < old.ids_size() && old.ids(match) < table.ids(row)) ++match;
      const auto figure = static_cast<double>(figures[row]);
      // A function's coming counts twice, since no row is left to count its going.
      double square = 2 * figure * figure;
      if (match < old.ids_size() && old.ids(match) == table.ids(row)) {
        square = std::pow(figure - static_cast<double>(old_figures[match]) * stretch, 2);
      }
      variances.Add(static_cast<float>(unrecorded * square / 2));
    }
  };
  add(table.calls(), old.calls(), *table.mutable_calls_variance());
  add(table.total_ns(), old.total_ns(), *table.mutable_total_variance());
  add(table.self_ns(), old.self_ns(), *table.mutable_self_variance());
  table.set_estimated_windows(1);
}

void Extrapolate(Scaler scale, v1::Profile& profile) {
  v1::FunctionTable& table = *profile.mutable_functions();
  v1::CallTree& tree = *profile.mutable_tree();
  for (auto* column : {table.mutable_calls(), table.mutable_errors(), table.mutable_total_ns(),
                       table.mutable_self_ns(), table.mutable_awaited_ns(), tree.mutable_calls(),
                       tree.mutable_self_ns()}) {
    std::ranges::transform(*column, column->begin(), scale);
  }
  std::ranges::fill(*table.mutable_recorded_calls(), 0);
  for (v1::Histograms* histograms : {table.mutable_durations(), table.mutable_cut_durations()}) {
    histograms->Clear();
    for (int row = 0; row < table.ids_size(); ++row) histograms->add_sizes(0);
  }
}

}  // namespace frametap::uplink
