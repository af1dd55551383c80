#include "server/control/probe_terms.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/condition.h"
#include "proto/model/limits.h"
#include "proto/model/path_pattern.h"
#include "proto/model/target.h"
#include "proto/model/units.h"
#include "proto/wire/status.h"
#include "server/control/fleet.h"

namespace frametap {
namespace {

constexpr uint64_t kSecondNs = 1'000'000'000;
constexpr uint64_t kMaxTtlNs = kMaxProbeSeconds * kSecondNs;
constexpr uint64_t kBackgroundTtlNs = 600 * kSecondNs;
constexpr uint64_t kBackgroundHits = 100;
constexpr uint32_t kMaxRate = 1'000'000;

absl::Status CheckCondition(const std::string& text, const Target& target) {
  if (text.empty()) return absl::OkStatus();
  std::string error;
  const std::optional<Condition> condition = Condition::Parse(text, &error);
  if (!condition) return absl::InvalidArgumentError(error);
  for (const std::string& root : condition->roots()) {
    if (target.line() != 0 && root.starts_with('@') && root != "@request") {
      return absl::InvalidArgumentError("a line has no " + root + ". Name its function instead");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckProbe(const v1::Probe& probe) {
  size_t bytes = probe.target().size() + probe.when().size();
  for (const std::string& path : probe.capture()) bytes += path.size();
  if (bytes > kMaxProbeTextBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a probe's target, condition and paths have at most ", kMaxProbeTextBytes, " bytes"));
  }
  std::string error;
  const std::optional<Target> target = Target::Parse(probe.target(), &error);
  if (!target) return absl::InvalidArgumentError(error);
  FRAMETAP_TRY(CheckCondition(probe.when(), *target));
  for (const std::string& path : probe.capture()) {
    if (!PathPattern::Parse(path, &error)) {
      return absl::InvalidArgumentError("cannot capture '" + path + "': " + error);
    }
  }
  const bool traces = probe.kind() == v1::PROBE_KIND_TRACE;
  for (const auto& [is_wrong, problem] : {
           std::pair(!traces && probe.kind() != v1::PROBE_KIND_WATCH,
                     "a probe is a watch or a trace"),
           {traces ? probe.lines() : probe.c_calls(), "lines are for a watch, C calls for a trace"},
           {target->line() != 0 && (traces || probe.lines()),
            "a trace, or a watch with lines, is of a whole call. Name the function, not a line"},
           {probe.rate() > kMaxRate, "the rate is at most 1,000,000 hits a second"},
       }) {
    if (is_wrong) return absl::InvalidArgumentError(problem);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ProbeInfo> NewProbe(const v1::AddProbeRequest& request) {
  if (std::max(request.ttl_ns(), request.over_ns()) > kMaxTtlNs) {
    return absl::InvalidArgumentError("a probe lasts at most 7 days");
  }
  v1::ProbeInfo info;
  v1::Probe& probe = *info.mutable_probe() = request.probe();
  FRAMETAP_TRY(CheckProbe(probe));  // As it was typed, so that positions are right.
  if (request.over_ns() != 0) {
    const std::string over =
        "@duration > " + FormatDuration(std::chrono::nanoseconds(request.over_ns()));
    probe.set_when(probe.when().empty() ? over : over + " and (" + probe.when() + ")");
    FRAMETAP_TRY(CheckProbe(probe));
  }
  probe.set_id(NewId());
  info.set_service(request.service());
  *info.mutable_labels() = request.labels();
  const bool foreground = request.foreground();
  info.set_owner(foreground ? v1::PROBE_OWNER_FOREGROUND : v1::PROBE_OWNER_BACKGROUND);
  uint64_t ttl_ns = request.ttl_ns();
  if (ttl_ns == 0) ttl_ns = foreground ? kMaxTtlNs : kBackgroundTtlNs;
  info.set_start_unix_ns(absl::GetCurrentTimeNanos());
  info.set_expiry_unix_ns(info.start_unix_ns() + static_cast<int64_t>(ttl_ns));
  info.set_max_hits(request.has_max_hits() || foreground ? request.max_hits() : kBackgroundHits);
  return info;
}

}  // namespace frametap
