// Turns two groups of calls into columns: for each access path, the values seen there.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "proto/model/values.h"
#include "server/query/explain/call_sample.h"
#include "server/query/explain/contingency.h"
#include "server/query/explain/row_set.h"

namespace frametap::explain {

// One value at one path in one call. An aspect that was cut or redacted is absent.
struct Sighting {
  // The same for equal values of one type.
  std::optional<uint64_t> Identity() const {
    return has_identity ? key + type * uint64_t{0x9e3779b97f4a7c15} : std::optional<uint64_t>();
  }
  std::optional<uint64_t> Type() const { return type != 0 ? type : std::optional<uint64_t>(); }
  std::optional<double> Number() const {
    if (!has_identity) return std::nullopt;
    if (kind == ValueKind::kInt) return static_cast<double>(static_cast<int64_t>(key));
    const auto real = std::bit_cast<double>(key);
    const bool is_real = kind == ValueKind::kFloat || kind == ValueKind::kNumber;
    return is_real && !std::isnan(real) ? real : std::optional<double>();
  }
  std::optional<double> Length() const { return has_length ? length : std::optional<double>(); }

  uint64_t key = 0;
  uint32_t row = 0;
  uint32_t offset = 0;  // In the call's `values`.
  uint32_t length = 0;
  uint16_t type = 0;
  ValueKind kind = ValueKind::kUnknown;
  bool has_identity : 1 = false;
  bool has_length : 1 = false;
  // It may have children that were not captured.
  bool may_hide : 1 = false;
};

struct PathNode {
  bool IsAny() const { return !step; }

  uint32_t parent = 0;
  std::optional<StepView> step;  // Absent for `[*]`.
  uint8_t scope = 0;
  uint8_t depth = 0;
  // A call may have several values here, since the path has a `[*]`.
  bool repeats = false;
  // It names one of the items that a `[*]` beside it, or beside a step above it, stands for.
  bool is_one_of_many = false;
  // Some values here were cut or redacted.
  bool is_hidden = false;
  // False for a path that is too rare, or too constant, to set anything apart.
  bool is_indexed = true;
  std::vector<uint32_t> children;
  std::vector<Sighting> sightings;  // By row.
};

// Rows are the chosen calls and then the others. Nodes below kScopes stand for whole lists.
// It borrows from the samples, which must stay as they are.
class PathIndex {
 public:
  PathIndex(const CallSample& chosen, const CallSample& others);

  const std::vector<PathNode>& nodes() const { return nodes_; }
  const std::vector<const Call*>& rows() const { return rows_; }
  bool IsChosen(uint32_t row) const { return row < chosen_count_; }
  const RowSet& all() const { return all_; }

  Contingency Tabulate(const RowSet& matching, const RowSet& judged) const;
  Value ValueOf(const Sighting& sighting) const;
  std::string PathOf(const PathNode& node) const;

 private:
  // What a look at a few calls shows of a path.
  struct Survey {
    uint32_t calls = 0;
    uint32_t sightings = 0;
    bool varies = false;
    uint64_t most_items = 0;
    Sighting last;
  };
  struct Branches {
    uint32_t any = 0;  // The `[*]` child.
    // Its keys are data, such as ids, and not names.
    bool has_data_keys = false;
    uint32_t position = 0;  // Among its parent's children.
  };

  void ChoosePaths();
  bool MarkDataKeys();
  void AddRow(uint32_t row);
  void Visit(uint32_t node, const Value& value, const char* encoded);
  bool VisitChildren(uint32_t node, const Value& value);
  uint32_t NamedChild(uint32_t parent, StepView step, uint32_t& expected, bool has_any);
  uint32_t AnyChild(uint32_t parent);
  uint32_t AddNode(uint32_t parent, std::optional<StepView> step, bool has_any);
  uint16_t TypeNumber(const Value& value);
  void Note(uint32_t node, const Value& value, const Sighting& sighting);

  std::vector<const Call*> rows_;
  size_t chosen_count_;
  RowSet all_;
  RowSet chosen_;
  std::vector<PathNode> nodes_;
  std::vector<Branches> branches_;
  std::vector<Survey> surveys_;  // Empty once the paths are chosen.
  absl::flat_hash_map<std::tuple<uint32_t, StepForm, int64_t, std::string_view>, uint32_t> by_step_;
  absl::flat_hash_map<std::string_view, uint16_t> type_numbers_;
  uint32_t row_ = 0;
};

// Calls `visit(std::span<const Sighting>)` for each row that has any.
void ForEachRow(std::span<const Sighting> sightings, auto visit) {
  for (size_t first = 0, end = 0; first < sightings.size(); first = end) {
    while (end < sightings.size() && sightings[end].row == sightings[first].row) ++end;
    visit(sightings.subspan(first, end - first));
  }
}

}  // namespace frametap::explain
