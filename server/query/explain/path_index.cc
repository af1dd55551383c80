#include "server/query/explain/path_index.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/hash/hash.h"
#include "absl/strings/numbers.h"
#include "proto/model/value_display.h"

namespace frametap::explain {
namespace {

// A path that so many calls of a group lack, or agree on, can explain only a sliver of it.
constexpr size_t kSurveyedCalls = 128;
// Each pass finds the dicts with data for keys one level further down.
constexpr int kMostSurveys = 4;
constexpr size_t kMaxNodes = 200'000;
// Up to this length, a sequence may be a record whose positions mean something.
constexpr uint64_t kLongestRecord = 8;
constexpr uint16_t kFirstTypeNumber = 32;  // Those below are ValueKinds.

Sighting Describe(const Value& value) {
  Sighting seen{.kind = value.kind};
  if (value.redaction != Redaction::kNone || value.omission == Omission::kCycle) return seen;
  seen.has_length = value.kind == ValueKind::kStr || value.kind == ValueKind::kBytes ||
                    (value.kind >= ValueKind::kList && value.kind <= ValueKind::kDict);
  seen.length = std::min<uint64_t>(value.length, UINT32_MAX);
  if (value.kind == ValueKind::kUnknown || value.kind >= ValueKind::kOpaque) return seen;
  seen.has_identity = true;
  double real = value.real;
  if (value.kind <= ValueKind::kInt) {
    seen.key = value.integer;
  } else if (value.kind == ValueKind::kFloat ||
             (value.kind == ValueKind::kNumber && value.IsWhole() &&
              absl::SimpleAtod({value.text.data(), value.text.size()}, &real))) {
    seen.key = std::bit_cast<uint64_t>(std::isnan(real) ? std::nan("") : real + 0.0);
  } else {
    // A text that was cut differs from every whole one, and is not known to equal any.
    seen.key = value.IsWhole() ? absl::Hash<std::string_view>()(value.text)
                               : std::bit_cast<uintptr_t>(value.text.data());
    if (value.kind == ValueKind::kNumber) seen.kind = ValueKind::kText;
  }
  return seen;
}

}  // namespace

PathIndex::PathIndex(const CallSample& chosen, const CallSample& others)
    : chosen_count_(chosen.size()),
      all_(chosen.size() + others.size()),
      chosen_(all_),
      nodes_(kScopes),
      branches_(kScopes) {
  for (const CallSample* sample : {&chosen, &others}) {
    for (const Call& call : sample->calls()) {
      all_.Add(rows_.size());
      if (sample == &chosen) chosen_.Add(rows_.size());
      rows_.push_back(&call);
    }
  }
  for (size_t scope = 0; scope < kScopes; ++scope) nodes_[scope].scope = scope;
  ChoosePaths();
  for (uint32_t row = 0; row < rows_.size(); ++row) AddRow(row);
}

void PathIndex::ChoosePaths() {
  std::vector<uint32_t> surveyed;
  for (const auto& [first, end] : {std::pair<size_t, size_t>(0, chosen_count_),
                                   std::pair<size_t, size_t>(chosen_count_, rows_.size())}) {
    const size_t count = std::min(end - first, kSurveyedCalls);
    for (size_t at = 0; at < count; ++at) surveyed.push_back(first + at * (end - first) / count);
  }
  for (int pass = 1;; ++pass) {
    surveys_.assign(nodes_.size(), {});
    for (const uint32_t row : surveyed) AddRow(row);
    if (pass == kMostSurveys || !MarkDataKeys()) break;
  }
  for (size_t at = 0; at < nodes_.size(); ++at) {
    PathNode& node = nodes_[at];
    const Survey& survey = surveys_[at];
    const bool is_constant = !survey.varies && node.children.empty() &&
                             survey.calls == surveyed.size() &&
                             (node.IsAny() || survey.sightings == surveys_[node.parent].sightings);
    node.is_indexed = at < kScopes || (survey.calls > 1 && !is_constant);
    if (node.is_indexed && !surveyed.empty()) {
      node.sightings.reserve(survey.sightings * rows_.size() / surveyed.size());
    }
  }
  surveys_ = {};
}

bool PathIndex::MarkDataKeys() {
  bool any_new = false;
  for (size_t at = kScopes; at < nodes_.size(); ++at) {
    const Survey& survey = surveys_[at];
    const bool keys_vary = survey.last.kind == ValueKind::kDict &&
                           nodes_[at].children.size() > survey.most_items * 3 / 2 + 2;
    if (keys_vary && !branches_[at].has_data_keys) any_new = branches_[at].has_data_keys = true;
  }
  return any_new;
}

void PathIndex::AddRow(uint32_t row) {
  row_ = row;
  const EntryValues lists = rows_[row]->lists();
  for (uint32_t scope = 0; scope < kScopes; ++scope) {
    Visit(scope, ReadValues(lists[scope]), std::to_address(lists[scope].begin()));
  }
}

void PathIndex::Visit(uint32_t node, const Value& value, const char* encoded) {
  Sighting seen = Describe(value);
  seen.row = row_;
  seen.offset = encoded - rows_[row_]->values.data();
  seen.type = TypeNumber(value);
  if (value.IsContainer()) {
    seen.may_hide = VisitChildren(node, value) || !value.IsWhole();
  } else {
    seen.may_hide = !value.type.empty() || MayHide(value, {});
  }
  if (surveys_.empty()) {
    nodes_[node].sightings.push_back(seen);
  } else {
    Note(node, value, seen);
  }
}

// Returns whether some key could not be shown.
bool PathIndex::VisitChildren(uint32_t node, const Value& value) {
  bool has_opaque_key = false;
  uint32_t expected = 0;
  // Below a step that doubles a `[*]`, nothing is doubled again, or work would be exponential.
  const bool may_double = !nodes_[node].is_one_of_many;
  std::string_view rest = value.encoded_children;
  Value child;
  for (const char* start = rest.data(); !rest.empty() && TakeValue(rest, child);
       start = rest.data()) {
    const StepForm form = child.step.form;
    bool any = form == StepForm::kIndex || form == StepForm::kOpaqueKey;
    bool named = !any;
    if (form == StepForm::kIndex) {
      named = may_double && value.length <= kLongestRecord &&
              (value.kind == ValueKind::kTuple ||
               (value.kind == ValueKind::kList && !child.IsContainer()));
    } else if (named && form != StepForm::kAttr) {
      any = may_double && branches_[node].has_data_keys;
    }
    has_opaque_key |= form == StepForm::kOpaqueKey;
    for (const uint32_t next :
         {any ? AnyChild(node) : 0, named ? NamedChild(node, child.step, expected, any) : 0}) {
      if (next != 0 && nodes_[next].is_indexed) Visit(next, child, start);
    }
  }
  return has_opaque_key;
}

// Children mostly come in the same order, so the one after the last is tried first.
uint32_t PathIndex::NamedChild(uint32_t parent, StepView step, uint32_t& expected, bool has_any) {
  const std::vector<uint32_t>& children = nodes_[parent].children;
  if (surveys_.empty() && expected < children.size() && nodes_[children[expected]].step == step) {
    return children[expected++];
  }
  const auto key = std::tuple(parent, step.form, step.index, step.text);
  const auto found = by_step_.find(key);
  const uint32_t child = found != by_step_.end() ? found->second : AddNode(parent, step, has_any);
  if (child == 0) return 0;
  if (!surveys_.empty()) {
    by_step_[key] = child;
    nodes_[child].is_one_of_many |= has_any || nodes_[parent].is_one_of_many;
  }
  expected = branches_[child].position + 1;
  return child;
}

uint32_t PathIndex::AnyChild(uint32_t parent) {
  if (branches_[parent].any == 0) {
    const uint32_t child = AddNode(parent, std::nullopt, false);
    branches_[parent].any = child;
  }
  return branches_[parent].any;
}

// Returns zero if there is to be no such node.
uint32_t PathIndex::AddNode(uint32_t parent, std::optional<StepView> step, bool has_any) {
  if (surveys_.empty()) return 0;
  PathNode& above = nodes_[parent];
  if (nodes_.size() == kMaxNodes || above.depth == kMaxValueDepth) {
    above.is_hidden = true;
    return 0;
  }
  const uint32_t child = nodes_.size();
  branches_.push_back({.position = static_cast<uint32_t>(above.children.size())});
  surveys_.emplace_back();
  above.children.push_back(child);
  nodes_.push_back({.parent = parent,
                    .step = step,
                    .scope = above.scope,
                    .depth = static_cast<uint8_t>(above.depth + 1),
                    .repeats = above.repeats || !step,
                    .is_one_of_many = above.is_one_of_many || has_any});
  return child;
}

uint16_t PathIndex::TypeNumber(const Value& value) {
  if (value.type.empty()) {
    const ValueKind kind = value.kind == ValueKind::kNumber ? ValueKind::kInt : value.kind;
    return kind <= ValueKind::kException ? static_cast<uint16_t>(kind) : 0;
  }
  if (const auto found = type_numbers_.find(value.type); found != type_numbers_.end()) {
    return found->second;
  }
  // A redacted value names its type even if that is a builtin one.
  for (auto kind = ValueKind::kNone; kind <= ValueKind::kException;
       kind = static_cast<ValueKind>(static_cast<int>(kind) + 1)) {
    if (TypeName({{.kind = kind}}) == value.type) {
      return type_numbers_[value.type] = static_cast<uint16_t>(kind);
    }
  }
  const size_t number = kFirstTypeNumber + type_numbers_.size();
  return number > UINT16_MAX ? 0 : type_numbers_[value.type] = number;
}

void PathIndex::Note(uint32_t node, const Value& value, const Sighting& sighting) {
  Survey& survey = surveys_[node];
  const Sighting& last = survey.last;
  const bool is_first = survey.sightings++ == 0;
  survey.calls += is_first || last.row != sighting.row ? 1 : 0;
  survey.varies |= !is_first && std::tie(last.key, last.type, last.length) !=
                                    std::tie(sighting.key, sighting.type, sighting.length);
  survey.most_items = std::max(survey.most_items, value.length);
  survey.last = sighting;
  nodes_[node].is_hidden |= !value.IsWhole() && value.omission != Omission::kCycle;
}

Contingency PathIndex::Tabulate(const RowSet& matching, const RowSet& judged) const {
  const RowSet counted = matching & judged;
  return {(counted & chosen_).Count(), (judged & chosen_).Count(), (counted - chosen_).Count(),
          (judged - chosen_).Count()};
}

Value PathIndex::ValueOf(const Sighting& sighting) const {
  std::string_view encoded = std::string_view(rows_[sighting.row]->values).substr(sighting.offset);
  Value value;
  TakeValue(encoded, value);
  return value;
}

std::string PathIndex::PathOf(const PathNode& node) const {
  if (node.depth == 0) return "";
  std::string text = PathOf(nodes_[node.parent]);
  if (!node.step) return text + "[*]";
  AppendStep(*node.step, text);
  return text;
}

}  // namespace frametap::explain
