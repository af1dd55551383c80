#include "client/cli/query.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/option_sources.h"
#include "proto/model/units.h"

namespace frametap::cli {
namespace {

// Zero, which asks for the default, if `text` is empty.
absl::StatusOr<int64_t> ParseBound(const char* flag, const std::string& text, absl::Time now) {
  if (text.empty()) return 0;
  if (const std::optional<absl::Time> moment = ParseMoment(text, now, absl::LocalTimeZone())) {
    return std::max<int64_t>(absl::ToUnixNanos(*moment), 1);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      flag, " '", text, "' is not a time. Give a duration such as 15m, or a date such as ",
      "'2027-01-02 15:04'"));
}

const char* GapMeaning(v1::GapReason reason) {
  switch (reason) {
    case v1::GAP_REASON_BUFFER_FULL:
      return "calls that found the buffer full (see --buffer)";
    case v1::GAP_REASON_STACK_GUARD:
      return "recursions too deep for their calls to be seen";
    case v1::GAP_REASON_HOOK_BYPASSED:
      return "times that calls went around the hook";
    case v1::GAP_REASON_SNAPSHOT_DROPPED:
      return "snapshots that found no room (see --buffer)";
    case v1::GAP_REASON_RATE_LIMIT:
      return "watched calls over the rate limit (see --watch-rate)";
    case v1::GAP_REASON_BATCH_DROPPED:
      return "batches that overflowed the backlog or were rejected";
    case v1::GAP_REASON_UPLINK_REPLACED:
      return "uplinks that died";
    case v1::GAP_REASON_CORRUPT_BUFFER:
      return "stretches of the buffer that could not be decoded";
    case v1::GAP_REASON_PAUSED:
      return "seconds that processes were paused (see `frametap resume`)";
    case v1::GAP_REASON_ERROR_DROPPED:
      return "exceptions that found no room (see --buffer)";
    default:
      return "losses of a kind that this version does not know";
  }
}

}  // namespace

std::optional<absl::Time> ParseMoment(const std::string& text, absl::Time now,
                                      absl::TimeZone zone) {
  if (text == "now") return now;
  if (const auto ago = ParseDuration(text)) return now - absl::FromChrono(*ago);
  absl::Time moment;
  for (const char* date : {"%Y-%m-%d%ET", "%Y-%m-%d "}) {
    for (const char* time : {"%H:%M:%E*S%Ez", "%H:%M:%E*S", "%H:%M%Ez", "%H:%M", ""}) {
      if (absl::ParseTime(absl::StrCat(date, time), text, zone, &moment, nullptr)) return moment;
    }
  }
  return std::nullopt;
}

absl::StatusOr<v1::Selection> SelectionOf(const Arguments& arguments) {
  v1::Selection selection;
  selection.set_service(arguments.service);
  const absl::Time now = absl::Now();
  FRAMETAP_ASSIGN(const int64_t since, ParseBound("--since", arguments.since, now));
  FRAMETAP_ASSIGN(const int64_t until, ParseBound("--until", arguments.until, now));
  selection.set_since_unix_ns(since);
  selection.set_until_unix_ns(until);
  for (const std::string& label : arguments.labels) {
    const size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError("--label '" + label + "' is not of the form KEY=VALUE");
    }
    const std::string key = label.substr(0, equals);
    if (!selection.mutable_labels()->insert({key, label.substr(equals + 1)}).second) {
      return absl::InvalidArgumentError("--label names '" + key +
                                        "' twice, and a process has one value for it");
    }
  }
  return selection;
}

absl::StatusOr<uint64_t> ParseNanoseconds(const char* name, const std::string& text) {
  if (const auto duration = ParseDuration(text)) return duration->count();
  return absl::InvalidArgumentError(
      absl::StrCat(name, " '", text, "' is not a duration such as 500ms or 10s"));
}

absl::StatusOr<uint64_t> ParseId(const std::string& text, const char* command) {
  if (uint64_t id = 0; absl::SimpleHexAtoi(text, &id) && id != 0) return id;
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not an id that `frametap ", command, "` prints"));
}

absl::StatusOr<Options> OptionsOf(const Arguments& arguments) {
  if (!arguments.config.empty()) setenv(kFileVariable, arguments.config.c_str(), 1);
  Settings given;
  for (const auto& [name, value] : arguments.connection) {
    if (value.empty()) continue;
    if (const Problem problem = given.Set(*FindOption(name), {value}, "flag")) {
      return absl::InvalidArgumentError(*problem);
    }
  }
  Settings loaded;
  if (const Problem problem = LoadSettings(given, loaded)) {
    return absl::InvalidArgumentError(*problem);
  }
  return loaded.options();
}

absl::StatusOr<Client> Connect(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const Options options, OptionsOf(arguments));
  return Client::Connect(options.collector, Credentials::Of(options));
}

uint32_t LimitOf(const Arguments& arguments, uint32_t for_people) {
  return arguments.limit.value_or(arguments.json ? 0 : for_people);
}

void Note(const Arguments& arguments, std::string_view text) {
  const bool apart = arguments.json || arguments.output == "-" || arguments.notes_to_stderr;
  apart ? Remark(text) : PrintLine(text);
}

void NoteNothing(const Arguments& arguments, std::string_view things) {
  const bool is_default = arguments.since.empty() && arguments.until.empty();
  Note(arguments, absl::StrCat("No ", std::string(things),
                               arguments.service.empty() ? "" : " of '" + arguments.service + "'",
                               arguments.labels.empty() ? "" : " with these labels",
                               is_default ? " in the last hour" : " in this range",
                               ". --since looks further back."));
}

bool HasGaps(const v1::Quality& quality) {
  return !quality.gaps().empty() || quality.silent_processes() > 0 ||
         quality.expired_before_unix_ns() != 0 || quality.rounded_to_ns() != 0;
}

void NoteQuality(const Arguments& arguments, const v1::Quality& quality, bool may_be_exact) {
  if (quality.estimated()) {
    Note(arguments, "Estimated: calls were recorded for " + ShareText(quality.recorded_share()) +
                        " of the time. `frametap run --calls all` records every call.");
  } else if (may_be_exact && !HasGaps(quality) && !arguments.json) {
    Note(arguments, "Exact.");
  }
  for (const v1::Gap& gap : quality.gaps()) Note(arguments, "Gap: " + GapText(gap) + ".");
  if (quality.silent_processes() > 0) {
    Note(arguments, "Gap: " + Counted(quality.silent_processes(), "process has", "processes have") +
                        " stopped reporting. See `frametap ps`.");
  }
  if (quality.expired_before_unix_ns() != 0) {
    Note(arguments, "Gap: data from before " + TimeText(quality.expired_before_unix_ns()) +
                        " has expired. See --keep and --max-size of frametapd.");
  }
  if (quality.rounded_to_ns() != 0) {
    Note(arguments, "Rounded: data of this age is kept in steps of " +
                        FormatDuration(std::chrono::nanoseconds(quality.rounded_to_ns())) +
                        ", and the range has been rounded to them.");
  }
}

void AddQuality(const v1::Quality& quality, JsonObject& row) {
  row.Add("estimated", quality.estimated())
      .Add("recorded_share", quality.recorded_share())
      .Add("has_gaps", HasGaps(quality));
}

void AddProcess(const v1::Process& process, JsonObject& row) {
  JsonObject labels;
  for (const auto& [key, value] : Labels(process.labels().begin(), process.labels().end())) {
    labels.Add(key, value);
  }
  row.Add("service", process.service())
      .Add("host", process.host())
      .Add("pid", process.pid())
      .Add("labels", labels);
}

std::string GapText(const v1::Gap& gap) {
  return absl::StrCat(GapMeaning(gap.reason()), ": ", CountText(gap.count()), ", the last at ",
                      TimeText(gap.end_unix_ns()));
}

std::string EnumWord(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return "unknown";
  return absl::AsciiStrToLower(std::string(name.substr(prefix.size())));
}

}  // namespace frametap::cli
