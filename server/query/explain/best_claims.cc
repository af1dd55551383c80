#include "server/query/explain/best_claims.h"

#include <algorithm>
#include <array>

namespace frametap::explain {
namespace {

// A category that no chosen call has matters only if it is common, and then it comes early.
constexpr size_t kMostOfOthers = 64;
constexpr size_t kMostOperands = 8;
constexpr size_t kMostBounds = 64;

struct Category {
  const Sighting* example = nullptr;
  // Rows that have it, and rows that have nothing else. Both are the others', then the chosen's.
  std::array<uint32_t, 2> having{};
  std::array<uint32_t, 2> only{};
  uint32_t last_row = UINT32_MAX;
};

// The rows with a sighting that passes.
RowSet RowsWhere(const PathIndex& index, const PathNode& node, auto passes) {
  RowSet rows(index.rows().size());
  for (const Sighting& sighting : node.sightings) {
    if (passes(sighting)) rows.Add(sighting.row);
  }
  return rows;
}

struct Census {
  absl::flat_hash_map<uint64_t, Category> categories;
  bool is_complete = true;
  RowSet known;
};

Census CountCategories(const PathIndex& index, const PathNode& node, Aspect aspect) {
  Census census{.known = RowSet(index.rows().size())};
  ForEachRow(node.sightings, [&](std::span<const Sighting> row) {
    const int group = index.IsChosen(row.front().row) ? 1 : 0;
    std::optional<uint64_t> first;
    bool mixed = false;
    Category* category = nullptr;
    for (const Sighting& sighting : row) {
      const std::optional<uint64_t> key = CategoryOf(sighting, aspect);
      if (!key || key == first) continue;
      mixed = first.has_value();
      first = first.value_or(*key);
      auto found = census.categories.find(*key);
      if (found == census.categories.end()) {
        if (group == 0 && census.categories.size() >= kMostOfOthers) {
          census.is_complete = false;
          continue;
        }
        found = census.categories.emplace(*key, Category{&sighting}).first;
      }
      category = &found->second;
      if (std::exchange(category->last_row, sighting.row) != sighting.row)
        ++category->having[group];
    }
    if (first) census.known.Add(row.front().row);
    if (category != nullptr && !mixed) ++category->only[group];
  });
  return census;
}

RowSet RowsOf(const PathIndex& index, const Claim& claim, const Sighting& operand) {
  const std::optional<uint64_t> wanted = CategoryOf(operand, claim.aspect);
  return RowsWhere(index, *claim.node, [&](const Sighting& sighting) {
    const std::optional<uint64_t> key = CategoryOf(sighting, claim.aspect);
    return key && (key == wanted) != claim.inverted;
  });
}

// Takes in the next best categories for as long as each adds more than luck would.
void Widen(const PathIndex& index, std::span<const std::pair<double, const Sighting*>> runners_up,
           Claim& claim) {
  const double tries_for_each = claim.tries;
  for (const auto& [strength, operand] : runners_up) {
    RowSet matching = claim.matching | RowsOf(index, claim, *operand);
    const Contingency counts = index.Tabulate(matching, claim.judged);
    if (counts.Strength() - claim.counts.Strength() < 2 * std::log(tries_for_each) + 6) return;
    claim.operands.push_back(operand);
    claim.matching = std::move(matching);
    claim.counts = counts;
    claim.tries *= tries_for_each;
  }
}

}  // namespace

Trial TryCategories(const PathIndex& index, const PathNode& node, Aspect aspect,
                    const RowSet& absent) {
  const Census census = CountCategories(index, node, aspect);
  if (census.categories.size() < 2) return {};
  Claim claim{.node = &node, .aspect = aspect, .judged = census.known | absent};
  const Contingency known = index.Tabulate(census.known, claim.judged);
  const auto counts_of = [&known](uint32_t others, uint32_t chosen) {
    return Contingency{chosen, known.chosen_judged, others, known.others_judged};
  };

  std::vector<std::pair<double, const Sighting*>> having;
  std::pair<double, const Sighting*> lacking(0, nullptr);
  for (const auto& [key, category] : census.categories) {
    if (category.having[1] > 1) {
      having.emplace_back(counts_of(category.having[0], category.having[1]).Strength(),
                          category.example);
    }
    if (category.only[0] < known.others / 4) continue;
    const Contingency rest =
        counts_of(known.others - category.only[0], known.chosen - category.only[1]);
    lacking = std::max(lacking, {rest.Strength(), category.example});
  }
  const size_t kept = std::min(having.size(), kMostOperands);
  std::partial_sort(having.begin(), having.begin() + kept, having.end(), std::greater());
  // With too many to count, the values that chosen calls happen to have were picked from more.
  const auto count = static_cast<double>(census.categories.size());
  claim.tries = census.is_complete ? count : std::max<double>(count, node.sightings.size());

  if (kept > 0 && having.front().first > 0) {
    claim.operands = {having.front().second};
    claim.matching = RowsOf(index, claim, *claim.operands.front());
    claim.counts = index.Tabulate(claim.matching, claim.judged);
    Widen(index, std::span(having).subspan(1, kept - 1), claim);
  }
  // It has to be clearly better, as `==` says more.
  if (lacking.first > claim.counts.Strength() + 2) {
    claim.inverted = true;
    claim.tries = count;
    claim.operands = {lacking.second};
    claim.matching = RowsOf(index, claim, *lacking.second);
    claim.counts = index.Tabulate(claim.matching, claim.judged);
  }
  if (!claim.counts.IsMarked()) return {true};
  return {true, std::move(claim)};
}

Trial TryBounds(const PathIndex& index, const PathNode& node, Aspect aspect, bool inverted,
                const RowSet& absent) {
  // Negated if `inverted`, so that the claim is always `>=`.
  using Point = std::pair<double, const Sighting*>;
  std::vector<Point> points;
  points.reserve(std::min(node.sightings.size(), index.rows().size()));
  size_t chosen = 0;
  bool varies = false;
  RowSet known(index.rows().size());
  ForEachRow(node.sightings, [&](std::span<const Sighting> row) {
    const Sighting* extreme = Extreme(row, aspect, inverted);
    if (extreme == nullptr) return;
    points.emplace_back(MeasureOf(*extreme, aspect).value_or(0) * (inverted ? -1 : 1), extreme);
    varies |= points.back().first != points.front().first;
    known.Add(extreme->row);
    chosen += index.IsChosen(extreme->row) ? 1 : 0;
  });
  if (!varies || chosen == 0) return {};

  // The best bound is some chosen call's own measure.
  std::vector<Point> bounds = {*std::min_element(points.begin(), points.begin() + chosen)};
  const size_t picks = std::min(chosen, kMostBounds - 1);
  for (size_t pick = 0; pick < picks; ++pick) bounds.push_back(points[pick * chosen / picks]);
  std::ranges::sort(bounds);
  bounds.erase(std::unique(bounds.begin(), bounds.end(),
                           [](const Point& a, const Point& b) { return a.first == b.first; }),
               bounds.end());

  // By how many bounds a row reaches. The search has no branches, which would be guessed wrong.
  std::array<double, kMostBounds * 2> steps{};
  steps.fill(std::nan(""));
  std::ranges::transform(bounds, steps.begin(), &Point::first);
  std::array<std::array<uint32_t, 2>, kMostBounds + 1> reaching{};
  const size_t first_stride = std::bit_floor(bounds.size());
  for (size_t at = 0; at < points.size(); ++at) {
    size_t reached = 0;
    for (size_t stride = first_stride; stride > 0; stride /= 2) {
      reached += stride * static_cast<size_t>(steps[reached + stride - 1] <= points[at].first);
    }
    ++reaching[reached][at < chosen ? 1 : 0];
  }

  Claim claim{&node, aspect, inverted};
  claim.judged = known | absent;
  claim.tries = static_cast<double>(bounds.size());
  Contingency counts = index.Tabulate(RowSet(index.rows().size()), claim.judged);
  Point best;
  for (size_t reached = bounds.size(); reached > 0; --reached) {
    counts.others += reaching[reached][0];
    counts.chosen += reaching[reached][1];
    if (counts.Strength() <= claim.counts.Strength()) continue;
    claim.counts = counts;
    best = bounds[reached - 1];
  }
  if (!claim.counts.IsMarked()) return {true};
  claim.operands = {best.second};
  claim.matching = RowSet(index.rows().size());
  for (const auto& [measure, sighting] : points) {
    if (measure >= best.first) claim.matching.Add(sighting->row);
  }
  return {true, std::move(claim)};
}

}  // namespace frametap::explain
