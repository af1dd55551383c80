#include "agent/uplink/call_tree.h"

#include <algorithm>
#include <utility>

namespace frametap::uplink {

CallTree::CallTree(const FunctionTable& functions)
    : functions_(&functions), slots_(1024), nodes_(1), sums_(1) {
  RowOf(buffer::kOtherFunction);
}

CallTree::View CallTree::view() {
  View view{};
  view.slots_ = slots_.data();
  view.mask_ = slots_.size() - 1;
  view.sums_ = sums_.data();
  view.durations_ = durations_.data();
  return view;
}

CallTree::Place CallTree::Child(uint32_t parent, FunctionIndex function) {
  if (const Place* known = view().Find(parent, function)) return *known;
  const Node& above = nodes_[parent];
  const Place place = above.depth > kExactDepth && !above.outermost ? Child(above.parent, function)
                                                                    : AddNode(parent, function);
  Insert(parent, function, place);
  return place;
}

CallTree::Place CallTree::AddNode(uint32_t parent, FunctionIndex function) {
  const uint32_t name = functions_->name_number(function);
  uint32_t same = parent;
  while (same != kRoot && functions_->name_number(rows_[nodes_[same].row].function) != name) {
    same = nodes_[same].parent;
  }
  const Place place{static_cast<uint32_t>(nodes_.size()), RowOf(function)};
  nodes_.push_back({parent, place.row, nodes_[parent].depth + 1, same == kRoot});
  sums_.push_back({});
  return place;
}

void CallTree::Insert(uint32_t parent, FunctionIndex function, Place place) {
  // A sparse table, since each collision is a mispredicted branch in the inner loop.
  if (++slots_used_ * 4 > slots_.size()) {
    const auto old = std::exchange(slots_, std::vector<View::Slot>(2 * slots_.size()));
    const View grown = view();
    for (const View::Slot& slot : old) {
      if (slot.key != 0) slots_[grown.SlotIndex(slot.key)] = slot;
    }
  }
  const uint64_t key = View::Key(parent, function);
  slots_[view().SlotIndex(key)] = {key, place};
}

uint32_t CallTree::RowOf(FunctionIndex function) {
  const auto [found, added] = rows_by_function_.try_emplace(function, rows_.size());
  if (added) {
    rows_.push_back({.function = function});
    durations_.resize(rows_.size() * kBucketCount);
  }
  return found->second;
}

uint32_t CallTree::TouchRow(FunctionIndex function) {
  const uint32_t row = RowOf(function);
  rows_[row].touched = true;
  return row;
}

void CallTree::AddCutDuration(FunctionIndex function, uint64_t ns) {
  ++cut_durations_.try_emplace(TouchRow(function), kBucketCount).first->second[BucketOf(ns)];
}

const std::vector<uint32_t>* CallTree::cut_durations(uint32_t row) const {
  const auto found = cut_durations_.find(row);
  return found != cut_durations_.end() ? &found->second : nullptr;
}

size_t CallTree::Clear() {
  size_t active = 0;
  for (size_t node = kRoot + 1; node < nodes_.size(); ++node) {
    const Sums sums = std::exchange(sums_[node], {});
    if (sums.calls == 0 && sums.self_ticks == 0) continue;
    ++active;
    rows_[nodes_[node].row].touched = true;
  }
  for (size_t row = 0; row < rows_.size(); ++row) {
    if (!rows_[row].touched) continue;
    rows_[row] = {.function = rows_[row].function};
    std::fill_n(&durations_[row * kBucketCount], kBucketCount, 0);
  }
  cut_durations_.clear();
  return active;
}

}  // namespace frametap::uplink
