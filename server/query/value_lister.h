#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "frametap/v1/snapshot_view.pb.h"
#include "proto/model/values.h"

namespace frametap {

// Fills in all but the path.
void ListValue(const Value& value, v1::ListedValue& listed);

// Lists the values of one snapshot by path. Paths repeat their keys, so a listing can be far larger
// than the values; each list, and all of them together, stop at a size and say so.
class ValueLister {
 public:
  // The values at and below `prefix`, and those above it that were cut or redacted if `above`.
  void List(const Value& root, v1::ValueList& list, std::span<const StepView> prefix = {},
            bool above = false);

  // What differs in one named tree. `before` is null if it is new.
  void ListChanges(const Value* before, const Value& after, v1::Changes& changes);
  // The same for whole lists.
  void ListChangesOfAll(const Value& before, const Value& after, v1::Changes& changes);

 private:
  void CompareChildren(const Value* before, const Value& after, v1::Changes& changes);
  bool HasRoom(v1::ValueList& list);
  void Add(std::span<const StepView> path, const Value& value, v1::ValueList& list);

  size_t bytes_ = 0;
  const v1::ValueList* current_list_ = nullptr;
  size_t current_list_start_ = 0;
  std::vector<StepView> path_;  // Of what is being compared.
};

}  // namespace frametap
