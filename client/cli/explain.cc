#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

constexpr const char* kDefaultProbing = "30s";
constexpr absl::Duration kRemarkInterval = absl::Seconds(3);
constexpr int kMostNamed = 3;

using Texts = google::protobuf::RepeatedPtrField<std::string>;

absl::StatusOr<v1::ExplainRequest> RequestOf(const Arguments& arguments) {
  v1::ExplainRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_target(arguments.target);
  request.set_failed(arguments.failed);
  FRAMETAP_ASSIGN(const uint64_t over_ns, ParseNanoseconds("--over", arguments.over.value_or("0")));
  if (arguments.over && over_ns == 0)
    return absl::InvalidArgumentError("--over must be more than 0");
  request.set_over_ns(over_ns);
  request.set_where(arguments.condition);
  FRAMETAP_ASSIGN(const uint64_t probe_ns,
                  ParseNanoseconds("--for", arguments.ttl.value_or(kDefaultProbing)));
  request.set_probe_ns(probe_ns);
  request.mutable_capture()->Add(arguments.capture.begin(), arguments.capture.end());
  request.set_limit(arguments.limit == 0U ? UINT32_MAX : arguments.limit.value_or(0));
  return request;
}

// What the chosen calls are called.
const char* ChosenWord(const v1::ExplainRequest& request) {
  if (!request.where().empty() || request.failed() == (request.over_ns() != 0)) return "chosen";
  return request.failed() ? "failed" : "slow";
}

// The first few of `count`.
std::string Some(const Texts& texts, uint64_t count) {
  const int shown = std::min(texts.size(), kMostNamed);
  return absl::StrJoin(texts.begin(), texts.begin() + shown, "; ") +
         (std::cmp_less(shown, count) ? "; and " + CountText(count - shown) + " more" : "");
}

std::string EvidenceText(const v1::Finding& finding, const char* word) {
  return absl::StrCat(finding.claim(), " in ", CountText(finding.chosen().matching()), " of ",
                      CountText(finding.chosen().judged()), " ", word, ", ",
                      CountText(finding.others().matching()), " of ",
                      CountText(finding.others().judged()), " others");
}

JsonObject EvidenceJson(const v1::Evidence& evidence) {
  return JsonObject()
      .Add("matching", evidence.matching())
      .Add("judged", evidence.judged())
      .Add("examples",
           std::vector<std::string>(evidence.example_ids().begin(), evidence.example_ids().end()));
}

JsonObject JsonRow(const v1::Finding& finding, const char* word) {
  std::vector<JsonObject> distribution;
  for (const v1::DistributionRow& row : finding.distribution()) {
    distribution.emplace_back()
        .Add("label", row.label())
        .Add("chosen", row.chosen())
        .Add("others", row.others());
  }
  return JsonObject()
      .Add("path", finding.path())
      .Add("kind", EnumWord(v1::FindingKind_Name(finding.kind()), "FINDING_KIND_"))
      .Add("claim", finding.claim())
      .Add("evidence", EvidenceText(finding, word))
      .Add("condition", finding.condition())
      .Add("chosen", EvidenceJson(finding.chosen()))
      .Add("others", EvidenceJson(finding.others()))
      .Add("p_value", finding.p_value())
      .Add("same_as", std::vector<std::string>(finding.same_as().begin(), finding.same_as().end()))
      .Add("same_as_count", finding.same_as_count())
      .Add("distribution", distribution);
}

void PrintFinding(int rank, const v1::Finding& finding, const char* word) {
  PrintLine(absl::StrCat(rank, ". ", finding.path()));
  PrintLine("   " + EvidenceText(finding, word));
  if (!finding.same_as().empty()) {
    PrintLine("   the same calls: " + Some(finding.same_as(), finding.same_as_count()));
  }
  std::string examples =
      absl::StrCat(word, " ", absl::StrJoin(finding.chosen().example_ids(), " "));
  if (!finding.others().example_ids().empty()) {
    examples += "; others " + absl::StrJoin(finding.others().example_ids(), " ");
  }
  PrintLine("   examples: " + examples);
  Print("\n");
}

void NoteVerdict(const Arguments& arguments, const v1::Explanation& answer, const char* word) {
  const std::string groups = absl::StrCat(
      CountText(answer.chosen()), " ", word, answer.chosen() == 1 ? " call" : " calls", " and ",
      Counted(answer.others(), "other", "others"), answer.sampled() ? " (a random sample)" : "");
  const std::string paths = Counted(answer.paths_tried(), "path", "paths");
  if (answer.verdict() == v1::VERDICT_TOO_LITTLE_DATA) {
    Note(arguments, "Too little data to tell: " + groups + ".");
  } else if (answer.verdict() == v1::VERDICT_NOTHING_SEPARATES) {
    Note(arguments, "Nothing separates " + groups + ", in " + paths + " of their values on entry.");
    Note(arguments, "The cause may lie outside them: `frametap trace` shows what a call does.");
  } else {
    Note(arguments, "Compared " + groups + ", by " + paths + " of their values on entry.");
  }
  if (!answer.advice().empty()) Note(arguments, answer.advice());
  if (answer.hidden_path_count() > 0) {
    Note(arguments, "Cut or redacted, so not wholly compared: " +
                        Some(answer.hidden_paths(), answer.hidden_path_count()) +
                        (answer.findings().empty() ? ". --capture reaches past the depth." : "."));
  }
  if (answer.unjudged() > 0) {
    Note(arguments, "Left out: " + Counted(answer.unjudged(), "call", "calls") +
                        " that had not ended, or that the condition could not be judged for.");
  }
  if (const Texts& conditions = answer.conditions_of_snapshots(); !conditions.empty()) {
    Note(arguments,
         "For lack of others, this used snapshots that were taken under conditions, "
         "which may themselves set the groups apart: " +
             Some(conditions, conditions.size()));
  }
  NoteQuality(arguments, answer.quality(), /*may_be_exact=*/false);
}

}  // namespace

absl::Status Explain(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const v1::ExplainRequest request, RequestOf(arguments));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  const char* const word = ChosenWord(request);
  absl::Time next_remark = absl::InfinitePast();
  const auto remark = [&](const v1::ExplainProgress& progress) {
    if (absl::Now() < next_remark) return absl::OkStatus();
    // At first every function is one that was never called.
    const bool has_reason = next_remark != absl::InfinitePast() && !progress.reason().empty();
    next_remark = absl::Now() + kRemarkInterval;
    Remark(absl::StrCat("Probing ", request.target(), ": ", CountText(progress.chosen()), " ", word,
                        " and ", CountText(progress.others()), " others so far, at most ",
                        (progress.left_ns() + 999'999'999) / 1'000'000'000, "s to go",
                        has_reason ? " (" + progress.reason() + ")" : "", "."));
    return absl::OkStatus();
  };
  FRAMETAP_ASSIGN(const v1::Explanation answer, client.Explain(request, remark));
  for (int at = 0; at < answer.findings_size(); ++at) {
    const v1::Finding& finding = answer.findings(at);
    arguments.json ? PrintRow(JsonRow(finding, word)) : PrintFinding(at + 1, finding, word);
  }
  NoteVerdict(arguments, answer, word);
  return absl::OkStatus();
}

}  // namespace frametap::cli
