#include "client/cli/baseline.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "proto/model/units.h"

namespace frametap::cli {

absl::StatusOr<v1::Selection> BaselineOf(const Arguments& arguments, v1::Selection& selection) {
  Arguments named{.service = arguments.service};
  std::optional<std::chrono::nanoseconds> earlier;
  for (const std::string& text : arguments.baseline) {
    if (const size_t dots = text.find(".."); text.contains('=')) {
      named.labels.push_back(text);
    } else if (dots != text.npos) {
      named.since = text.substr(0, dots);
      named.until = text.substr(dots + 2);
      if (named.since.empty() || named.until.empty()) {
        return absl::InvalidArgumentError("--baseline '" + text + "' needs both ends: 2h..1h");
      }
    } else if (const auto shift = ParseDuration(text); shift && shift->count() > 0) {
      earlier = shift;
    } else {
      named.labels.push_back("version=" + text);
    }
  }
  absl::StatusOr<v1::Selection> parsed = SelectionOf(named);
  if (!parsed.ok()) {
    return absl::InvalidArgumentError("in --baseline, " + std::string(parsed.status().message()));
  }
  v1::Selection baseline = *std::move(parsed);
  baseline.mutable_labels()->insert(selection.labels().begin(), selection.labels().end());
  if (!named.until.empty()) {
    if (arguments.since.empty()) selection.set_since_unix_ns(baseline.until_unix_ns());
  } else if (earlier) {
    const int64_t until =
        selection.until_unix_ns() != 0 ? selection.until_unix_ns() : absl::GetCurrentTimeNanos();
    if (arguments.since.empty()) {
      const std::chrono::nanoseconds length =
          std::min<std::chrono::nanoseconds>(*earlier, std::chrono::hours(1));
      selection.set_since_unix_ns(until - length.count());
    }
    baseline.set_since_unix_ns(selection.since_unix_ns() - earlier->count());
    baseline.set_until_unix_ns(until - earlier->count());
  } else {
    baseline.set_since_unix_ns(selection.since_unix_ns());
    baseline.set_until_unix_ns(selection.until_unix_ns());
  }
  return baseline;
}

std::string ChangeText(uint64_t before, uint64_t now, std::string (*text_of)(uint64_t)) {
  if (now == before) return "0";
  return now > before ? "+" + text_of(now - before) : "-" + text_of(before - now);
}

std::string GrowthText(uint64_t before, uint64_t now) {
  if (before == 0) return now == 0 ? "" : "new";
  if (now == 0) return "gone";
  return absl::StrFormat("%+.0f%%",
                         100 * (static_cast<double>(now) / static_cast<double>(before) - 1));
}

void NoteBaseline(const Arguments& arguments, const v1::Baseline& baseline) {
  if (baseline.scale() != 1) {
    Note(arguments, absl::StrFormat("The baseline's counts and times are multiplied by %.3g, to "
                                    "stand for the same amount of work.",
                                    baseline.scale()));
  }
  if (!baseline.quality().estimated() && !HasGaps(baseline.quality())) return;
  Note(arguments, "About the baseline:");
  NoteQuality(arguments, baseline.quality(), /*may_be_exact=*/false);
}

}  // namespace frametap::cli
