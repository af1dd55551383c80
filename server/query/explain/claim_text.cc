#include "server/query/explain/claim_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/model/value_display.h"
#include "proto/model/value_quoting.h"

namespace frametap::explain {
namespace {

constexpr int kExamples = 3;
constexpr size_t kDistributionRows = 8;

std::string Quoted(std::string_view text) {
  std::string quoted;
  AppendQuoted(text, quoted);
  return quoted;
}

std::string OperandText(const PathIndex& index, const Sighting& operand, Aspect aspect) {
  if (aspect == Aspect::kLength) return std::to_string(operand.length);
  const Value value = index.ValueOf(operand);
  if (aspect == Aspect::kValue) return DisplayText(value);
  std::string text;
  if (aspect == Aspect::kType) AppendPrintable(TypeName(value), text);
  return aspect == Aspect::kType ? text : PlainText(value);
}

bool IsAboutNone(const Claim& claim) {
  return claim.operands.size() == 1 && claim.operands.front()->kind == ValueKind::kNone;
}

// `== 1`, `!= 1` or `in (1, 2)`.
std::string Comparison(const Claim& claim, auto text_of) {
  const std::string operands =
      absl::StrJoin(claim.operands, ", ",
                    [&](std::string* out, const Sighting* each) { *out += text_of(*each); });
  if (claim.operands.size() > 1) return "in (" + operands + ")";
  const bool is_bound = claim.aspect == Aspect::kNumber || claim.aspect == Aspect::kLength;
  if (is_bound) return (claim.inverted ? "<= " : ">= ") + operands;
  return (claim.inverted ? "!= " : "== ") + operands;
}

std::string Words(const PathIndex& index, const Claim& claim) {
  if (claim.aspect == Aspect::kPresence) return claim.inverted ? "missing" : "present";
  if (IsAboutNone(claim)) return claim.inverted ? "is not None" : "is None";
  const std::string comparison = Comparison(
      claim, [&](const Sighting& each) { return OperandText(index, each, claim.aspect); });
  if (claim.aspect == Aspect::kType) return "type " + comparison;
  return claim.aspect == Aspect::kLength ? "length " + comparison : comparison;
}

std::string ValueCondition(const PathIndex& index, const Claim& claim, const std::string& path) {
  const auto all = [&](auto passes) {
    return std::ranges::all_of(claim.operands,
                               [&](const Sighting* each) { return passes(index.ValueOf(*each)); });
  };
  if (all([](const Value& value) {
        return value.type.empty() && value.kind <= ValueKind::kNumber && std::isfinite(value.real);
      })) {
    return path + " " + Words(index, claim);
  }
  if (!all([](const Value& value) { return value.kind >= ValueKind::kNumber; })) return "";
  return "text(" + path + ") " +
         Comparison(claim, [&](const Sighting& each) { return Quoted(index.ValueOf(each).text); });
}

std::string ConditionOf(const PathIndex& index, const Claim& claim, const std::string& path) {
  if (claim.aspect == Aspect::kPresence) {
    if (claim.inverted) return "missing(" + path + ")";
    return claim.node->repeats ? "type(" + path + ") != ''" : "not missing(" + path + ")";
  }
  if (IsAboutNone(claim)) return path + " " + Words(index, claim);
  switch (claim.aspect) {
    case Aspect::kType:
      return "type(" + path + ") " + Comparison(claim, [&](const Sighting& each) {
               return Quoted(TypeName(index.ValueOf(each)));
             });
    case Aspect::kLength:
      return "len(" + path + ")" + Words(index, claim).substr(std::string_view("length").size());
    case Aspect::kNumber:
      return std::isfinite(claim.operands.front()->Number().value_or(0))
                 ? path + " " + Words(index, claim)
                 : "";
    default:
      return ValueCondition(index, claim, path);
  }
}

v1::FindingKind KindOf(const Claim& claim) {
  switch (claim.aspect) {
    case Aspect::kPresence:
      return claim.inverted ? v1::FINDING_KIND_MISSING : v1::FINDING_KIND_PRESENT;
    case Aspect::kType:
      return v1::FINDING_KIND_TYPE;
    case Aspect::kNumber:
      return v1::FINDING_KIND_THRESHOLD;
    case Aspect::kLength:
      return v1::FINDING_KIND_LENGTH;
    default:
      return v1::FINDING_KIND_VALUE;
  }
}

void AddRow(const PathIndex& index, std::string label, const RowSet& rows, v1::Finding& finding) {
  const Contingency counts = index.Tabulate(rows, index.all());
  if (counts.chosen + counts.others == 0) return;
  v1::DistributionRow& row = *finding.add_distribution();
  row.set_label(std::move(label));
  row.set_chosen(counts.chosen);
  row.set_others(counts.others);
}

// These two return the rows that they have accounted for.
RowSet AddCategories(const PathIndex& index, const Claim& claim, v1::Finding& finding) {
  // Each group weighs the same, however small it is.
  const Contingency sizes = index.Tabulate(index.all(), index.all());
  absl::flat_hash_map<uint64_t, std::pair<double, const Sighting*>> weights;
  for (const Sighting& sighting : claim.node->sightings) {
    const std::optional<uint64_t> key = CategoryOf(sighting, claim.aspect);
    if (!key) continue;
    weights.try_emplace(*key, 0, &sighting).first->second.first +=
        1.0 / (index.IsChosen(sighting.row) ? sizes.chosen : sizes.others);
  }
  std::vector<std::pair<double, const Sighting*>> heaviest;
  for (const auto& [key, weight] : weights) heaviest.push_back(weight);
  const size_t shown = std::min(heaviest.size(), kDistributionRows);
  std::partial_sort(heaviest.begin(), heaviest.begin() + shown, heaviest.end(), std::greater());

  std::vector<RowSet> rows(shown + 1, RowSet(index.rows().size()));
  for (const Sighting& sighting : claim.node->sightings) {
    const std::optional<uint64_t> key = CategoryOf(sighting, claim.aspect);
    size_t at = 0;
    while (at < shown && CategoryOf(*heaviest[at].second, claim.aspect) != key) ++at;
    if (key) rows[at].Add(sighting.row);
  }
  RowSet counted(index.rows().size());
  for (size_t at = 0; at <= shown; ++at) {
    AddRow(index, at < shown ? OperandText(index, *heaviest[at].second, claim.aspect) : "(other)",
           rows[at], finding);
    counted = counted | rows[at];
  }
  return counted;
}

RowSet AddRanges(const PathIndex& index, const Claim& claim, v1::Finding& finding) {
  std::vector<std::pair<double, const Sighting*>> points;
  ForEachRow(claim.node->sightings, [&](std::span<const Sighting> row) {
    if (const Sighting* extreme = Extreme(row, claim.aspect, claim.inverted)) {
      points.emplace_back(MeasureOf(*extreme, claim.aspect).value_or(0), extreme);
    }
  });
  std::ranges::sort(points);
  const auto matches = [&](size_t at) { return claim.matching.Has(points[at].second->row); };
  const size_t matching = claim.counts.chosen + claim.counts.others;
  RowSet counted(index.rows().size());
  for (size_t first = 0, end = 0; first < points.size(); first = end) {
    // Half of the ranges lie on each side of the bound.
    const size_t side = matches(first) ? matching : points.size() - matching;
    const size_t size = side / (kDistributionRows / 2) + 1;
    RowSet rows(index.rows().size());
    do {
      rows.Add(points[end++].second->row);
    } while (end < points.size() && matches(end) == matches(first) &&
             (end - first < size || points[end].first == points[end - 1].first));
    std::string label = OperandText(index, *points[first].second, claim.aspect);
    if (points[end - 1].first != points[first].first) {
      label += " to " + OperandText(index, *points[end - 1].second, claim.aspect);
    }
    AddRow(index, std::move(label), rows, finding);
    counted = counted | rows;
  }
  return counted;
}

void AddDistribution(const PathIndex& index, const Claim& claim, v1::Finding& finding) {
  if (claim.aspect == Aspect::kPresence) {
    AddRow(index, claim.inverted ? "missing" : "present", claim.matching, finding);
    AddRow(index, claim.inverted ? "present" : "missing", claim.judged - claim.matching, finding);
  } else {
    const bool is_bound = claim.aspect == Aspect::kNumber || claim.aspect == Aspect::kLength;
    const RowSet counted =
        is_bound ? AddRanges(index, claim, finding) : AddCategories(index, claim, finding);
    AddRow(index, "(missing)", claim.judged - counted, finding);
  }
  AddRow(index, "(not judged)", index.all() - claim.judged, finding);
}

}  // namespace

std::string ClaimText(const PathIndex& index, const Claim& claim) {
  return index.PathOf(*claim.node) + " " + Words(index, claim);
}

void DescribeClaim(const PathIndex& index, const Claim& claim, v1::Finding& finding) {
  finding.set_path(index.PathOf(*claim.node));
  finding.set_kind(KindOf(claim));
  finding.set_claim(Words(index, claim));
  finding.set_condition(ConditionOf(index, claim, finding.path()));
  finding.mutable_chosen()->set_matching(claim.counts.chosen);
  finding.mutable_chosen()->set_judged(claim.counts.chosen_judged);
  finding.mutable_others()->set_matching(claim.counts.others);
  finding.mutable_others()->set_judged(claim.counts.others_judged);
  for (uint32_t row = 0; row < index.rows().size(); ++row) {
    const bool is_chosen = index.IsChosen(row);
    v1::Evidence& evidence = is_chosen ? *finding.mutable_chosen() : *finding.mutable_others();
    if (evidence.example_ids_size() < kExamples && claim.judged.Has(row) &&
        claim.matching.Has(row) == is_chosen) {
      evidence.add_example_ids(FormatSnapshotId(index.rows()[row]->id));
    }
  }
  AddDistribution(index, claim, finding);
}

}  // namespace frametap::explain
