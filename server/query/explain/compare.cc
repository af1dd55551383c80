#include "server/query/explain/compare.h"

#include <algorithm>

#include "proto/wire/status.h"
#include "server/query/explain/claim_search.h"
#include "server/query/explain/claim_text.h"
#include "server/query/explain/clocks.h"

namespace frametap::explain {
namespace {

constexpr size_t kFewestToCompare = 3;
constexpr double kSameShare = 0.9;
constexpr int kMostSameListed = 10;
constexpr int kMostHiddenListed = 20;

// Whether two claims agree on nearly all the calls that either picks out.
bool SayTheSame(const Claim& a, const Claim& b) {
  const RowSet judged = a.judged & b.judged;
  const uint32_t both = (a.matching & b.matching & judged).Count();
  return both > 0 && both >= kSameShare * ((a.matching | b.matching) & judged).Count();
}

// Goes through the claims, best first, and keeps those that add to the ones before.
class Folder {
 public:
  Folder(const PathIndex& index, const Claims& claims, size_t limit, v1::Explanation& out)
      : index_(index), claims_(claims), limit_(limit), out_(out), covered_(index.rows().size()) {}

  void Consider(const Claim& claim) {
    for (size_t at = 0; at < kept_.size(); ++at) {
      if (SayTheSame(*kept_[at], claim)) return Fold(claim, at);
    }
    if (kept_.size() == limit_ || (!kept_.empty() && !AddsSomething(claim))) return;
    kept_.push_back(&claim);
    named_.push_back({claim.node});
    covered_ = covered_ | claim.matching;
    v1::Finding& finding = *out_.add_findings();
    DescribeClaim(index_, claim, finding);
    finding.set_p_value(claims_.Chance(claim, claim.counts));
  }

 private:
  // A second condition shows among the calls already picked out, and a second cause among the rest.
  // A mere shadow of the first shows in neither.
  bool AddsSomething(const Claim& claim) const {
    return claims_.IsSignificant(claim, index_.Tabulate(claim.matching, claim.judged & covered_)) ||
           claims_.IsSignificant(claim, index_.Tabulate(claim.matching, claim.judged - covered_));
  }

  void Fold(const Claim& claim, size_t into) {
    if (std::ranges::count(named_[into], claim.node) > 0) return;
    named_[into].push_back(claim.node);
    v1::Finding& finding = *out_.mutable_findings(static_cast<int>(into));
    finding.set_same_as_count(finding.same_as_count() + 1);
    if (finding.same_as_size() < kMostSameListed) finding.add_same_as(ClaimText(index_, claim));
  }

  const PathIndex& index_;
  const Claims& claims_;
  const size_t limit_;
  v1::Explanation& out_;
  std::vector<const Claim*> kept_;
  std::vector<std::vector<const PathNode*>> named_;
  RowSet covered_;
};

void ListHidden(const PathIndex& index, v1::Explanation& out) {
  for (const PathNode& node : index.nodes()) {
    if (!node.is_hidden || node.is_one_of_many) continue;
    out.set_hidden_path_count(out.hidden_path_count() + 1);
    if (out.hidden_paths_size() == kMostHiddenListed) continue;
    out.add_hidden_paths(node.depth > 0 ? index.PathOf(node) : "(some variables)");
  }
}

}  // namespace

absl::StatusOr<v1::Explanation> Compare(const CallSample& chosen, const CallSample& others,
                                        std::span<const PathPattern> given, size_t limit,
                                        absl::FunctionRef<absl::Status()> interrupt) {
  v1::Explanation out;
  out.set_chosen(chosen.size());
  out.set_others(others.size());
  out.set_sampled(chosen.halvings() + others.halvings() > 0);
  out.set_verdict(v1::VERDICT_TOO_LITTLE_DATA);
  const size_t fewest = std::min(chosen.size(), others.size());
  if (fewest < kFewestToCompare) return out;

  const PathIndex index(chosen, others);
  FRAMETAP_ASSIGN(const Claims claims, SearchClaims(index, given, interrupt));
  out.set_paths_tried(claims.paths);
  ListHidden(index, out);
  const ClockDetector clocks(index);
  Folder folder(index, claims, limit, out);
  for (const Claim& claim : claims.found) {
    FRAMETAP_TRY(interrupt());
    if (!clocks.OnlyTellsTime(claim)) {
      folder.Consider(claim);
    } else if (out.advice().empty()) {
      out.set_advice(
          "The chosen calls came close together in time, so counters and times such as " +
          index.PathOf(*claim.node) + " set them apart. Those are left out.");
    }
  }
  if (!out.findings().empty()) {
    out.set_verdict(v1::VERDICT_FOUND);
  } else if (fewest >= kFewestToAcquit) {
    out.set_verdict(v1::VERDICT_NOTHING_SEPARATES);
  }
  return out;
}

}  // namespace frametap::explain
