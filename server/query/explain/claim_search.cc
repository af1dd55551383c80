#include "server/query/explain/claim_search.h"

#include <algorithm>

#include "proto/wire/status.h"
#include "server/query/explain/best_claims.h"

namespace frametap::explain {
namespace {

constexpr size_t kMostClaims = 4096;

// Where a path is and is not. As in a condition, it is missing if one item lacks it.
struct Presence {
  RowSet present;
  RowSet missing;
  RowSet unknown;
  // Rows in which its children may have been left out, and in which it can have none.
  RowSet hiding;
  RowSet scalar;
  // How many values each row has, where that can be more than one.
  std::vector<uint32_t> counts;
};

// Between claims that pick out the same calls, the one that says the most comes first.
double Handicap(const Claim& claim) {
  const PathNode& node = *claim.node;
  double handicap = 2 * std::log(claim.tries) + 0.01 * node.depth + 8.0 * node.scope +
                    (node.is_one_of_many ? 4 : 0);
  if (claim.aspect == Aspect::kPresence) handicap += claim.inverted ? 3 : 4;
  if (claim.aspect == Aspect::kValue) handicap += 0.5;
  if (claim.aspect == Aspect::kNumber) handicap += 3;
  if (claim.aspect == Aspect::kLength) {
    const bool of_text = claim.operands.front()->kind <= ValueKind::kBytes;
    handicap += of_text ? 12 : 6;
  }
  return handicap;
}

bool IsBetter(const Claim& a, const Claim& b) {
  return a.counts.Strength() - Handicap(a) > b.counts.Strength() - Handicap(b);
}

class Search {
 public:
  Search(const PathIndex& index, absl::FunctionRef<absl::Status()> interrupt)
      : index_(index), interrupt_(interrupt), none_(index.rows().size()) {}

  absl::StatusOr<Claims> Run(std::span<const PathPattern> given) && {
    std::vector<std::span<const PatternStep>> tails;
    for (const PathPattern& pattern : given) tails.emplace_back(pattern.steps);
    for (size_t scope = 0; scope < kScopes; ++scope) {
      const PathNode& root = index_.nodes()[scope];
      FRAMETAP_TRY(Descend(root, {index_.all(), none_, none_}, tails));
    }
    std::erase_if(claims_.found, [this](const Claim& claim) {
      return !claims_.IsSignificant(claim, claim.counts);
    });
    Rank();
    return std::move(claims_);
  }

 private:
  // What is left of each given path that leads through a node.
  using Tails = std::vector<std::span<const PatternStep>>;

  absl::Status Descend(const PathNode& parent, Presence above, const Tails& tails) {
    if (parent.children.empty()) return absl::OkStatus();
    above.hiding = above.scalar = none_;
    if (parent.repeats) above.counts.resize(index_.rows().size());
    for (const Sighting& sighting : parent.sightings) {
      if (sighting.may_hide) above.hiding.Add(sighting.row);
      if (!sighting.may_hide && sighting.kind < ValueKind::kList) above.scalar.Add(sighting.row);
      if (parent.repeats) ++above.counts[sighting.row];
    }
    for (const uint32_t number : parent.children) {
      const PathNode& node = index_.nodes()[number];
      const Tails rest = Follow(tails, node);
      const auto is_given = [](std::span<const PatternStep> tail) { return tail.empty(); };
      if (!node.is_indexed || std::ranges::any_of(rest, is_given)) continue;
      FRAMETAP_TRY(interrupt_());
      ++claims_.paths;
      Presence here = TryPresence(node, above);
      // A given key's absence shows in the length of what holds it.
      const auto is_last = [](std::span<const PatternStep> tail) { return tail.size() == 1; };
      TryContents(node, here, /*with_length=*/std::ranges::none_of(rest, is_last));
      FRAMETAP_TRY(Descend(node, std::move(here), rest));
    }
    return absl::OkStatus();
  }

  static Tails Follow(const Tails& tails, const PathNode& node) {
    Tails rest;
    for (const std::span<const PatternStep> tail : tails) {
      if (!node.step || tail.front().Matches(*node.step, 0)) rest.push_back(tail.subspan(1));
    }
    return rest;
  }

  Presence TryPresence(const PathNode& node, const Presence& above) {
    Presence here{none_};
    RowSet everywhere = none_;
    ForEachRow(node.sightings, [&](std::span<const Sighting> seen) {
      const uint32_t row = seen.front().row;
      here.present.Add(row);
      if (above.counts.empty() || seen.size() >= above.counts[row]) everywhere.Add(row);
    });
    const RowSet lacking = above.present - (node.IsAny() ? here.present : everywhere);
    here.unknown = above.unknown | (lacking & above.hiding);
    here.missing = above.missing | (node.IsAny() ? above.scalar : lacking - above.hiding);
    // Otherwise a step above says the same, by its own absence, its type or its length.
    const bool is_news = node.step && node.step->form != StepForm::kIndex &&
                         (lacking - above.hiding - above.scalar).Count() > 0;
    if (!is_news) return here;
    for (const bool inverted : {true, false}) {
      Claim claim{&node, Aspect::kPresence, inverted};
      claim.matching = inverted ? here.missing : here.present;
      claim.judged = index_.all() - (here.unknown - claim.matching);
      claim.counts = index_.Tabulate(claim.matching, claim.judged);
      Keep({true, std::move(claim)});
    }
    return here;
  }

  void TryContents(const PathNode& node, const Presence& here, bool with_length) {
    const RowSet absent = index_.all() - here.present - here.unknown;
    // One pass rules out most aspects of most paths.
    bool types_vary = false;
    bool values_vary = false;
    bool lengths_vary = false;
    bool has_number = false;
    for (const Sighting& sighting : node.sightings) {
      const Sighting& first = node.sightings.front();
      types_vary |= sighting.type != first.type;
      values_vary |= sighting.key != first.key;
      lengths_vary |= sighting.length != first.length;
      has_number |= sighting.Number().has_value();
    }
    if (types_vary) Keep(TryCategories(index_, node, Aspect::kType, absent));
    if (values_vary || types_vary) Keep(TryCategories(index_, node, Aspect::kValue, absent));
    for (const bool inverted : {false, true}) {
      if (has_number && values_vary) {
        Keep(TryBounds(index_, node, Aspect::kNumber, inverted, absent));
      }
      if (lengths_vary && with_length) {
        Keep(TryBounds(index_, node, Aspect::kLength, inverted, absent));
      }
    }
  }

  void Keep(Trial trial) {
    claims_.trials += trial.was_made ? 1 : 0;
    if (!trial.best || !claims_.IsSignificant(*trial.best, trial.best->counts)) return;
    claims_.found.push_back(*std::move(trial.best));
    if (claims_.found.size() == 2 * kMostClaims) Rank();
  }

  void Rank() {
    std::ranges::stable_sort(claims_.found, IsBetter);
    if (claims_.found.size() > kMostClaims) claims_.found.resize(kMostClaims);
  }

  const PathIndex& index_;
  absl::FunctionRef<absl::Status()> interrupt_;
  const RowSet none_;
  Claims claims_;
};

}  // namespace

absl::StatusOr<Claims> SearchClaims(const PathIndex& index, std::span<const PathPattern> given,
                                    absl::FunctionRef<absl::Status()> interrupt) {
  return Search(index, interrupt).Run(given);
}

}  // namespace frametap::explain
