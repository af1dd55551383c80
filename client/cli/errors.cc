#include "absl/strings/str_cat.h"
#include "client/cli/query.h"
#include "client/cli/snapshot_json.h"
#include "client/cli/snapshot_text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultErrorGroups = 10;

JsonObject JsonRow(const v1::ErrorGroup& group, const v1::Quality& quality) {
  JsonObject row;
  AddFrame(group.origin(), row.Add("type", group.type()));
  row.Add("count", group.count())
      .Add("estimated_count", group.estimated_count())
      .Add("first_unix_ns", group.first_unix_ns())
      .Add("last_unix_ns", group.last_unix_ns());
  std::vector<JsonObject> caught_in;
  uint64_t uncaught = 0;
  for (const v1::CatchSite& site : group.catch_sites()) {
    if (site.has_frame()) {
      AddFrame(site.frame(), caught_in.emplace_back());
      caught_in.back().Add("count", site.count());
    } else {
      uncaught = site.count();
    }
  }
  row.Add("caught_in", caught_in).Add("uncaught", uncaught);
  if (group.has_example()) {
    row.Add("example", group.example().id()).Add("message", group.message());
  } else {
    row.AddJson("example", "null").AddJson("message", "null");
  }
  AddValues(group.example(), row);
  AddQuality(quality, row);
  return row;
}

void PrintGroup(const v1::ErrorGroup& group) {
  PrintLine(group.type() + (group.message().empty() ? "" : ": " + group.message()));
  const std::string estimate = group.estimated_count() == group.count()
                                   ? ""
                                   : " (about " + CountText(group.estimated_count()) + " in all)";
  PrintLine(absl::StrCat("  seen ", Counted(group.count(), "time", "times"), estimate, ", first ",
                         TimeText(group.first_unix_ns()), ", last ",
                         TimeText(group.last_unix_ns())));
  PrintLine("  raised in " + FrameText(group.origin()));
  for (const v1::CatchSite& site : group.catch_sites()) {
    PrintLine(
        absl::StrCat(site.has_frame() ? "  caught in " + FrameText(site.frame()) : "  not caught",
                     "  (", CountText(site.count()), ")"));
  }
  PrintLine(group.has_example() ? "  example " + group.example().id() + ":"
                                : "  no example in this range");
  PrintValues(group.example().locals(), "locals", "    ");
  PrintValues(group.example().request(), "request", "    ");
  Print("\n");
}

const char* BlindnessText(int blindness) {
  switch (blindness) {
    case v1::BLINDNESS_NO_HOOK:
      return "Before Python 3.12 they are seen only while calls are recorded. "
             "`frametap run --errors all` sees them all.";
    case v1::BLINDNESS_BUDGET:
      return "There were too many for the budget, so they were watched in spells. "
             "`frametap run --errors all` sees them all.";
    case v1::BLINDNESS_PAUSED:
      return "The service was paused. `frametap resume` ends a pause.";
    default:
      return "The agent gave no reason.";
  }
}

void NoteCoverage(const Arguments& arguments, const v1::ListErrorsResponse& response) {
  const v1::Quality& quality = response.quality();
  const uint32_t reporting = response.reporting_processes();
  const bool no_application = response.processes_without_application() == reporting;
  if (reporting == 0) {
    Note(arguments, "No process reports exceptions in this range: none ran, or `errors` is off.");
  } else if (no_application) {
    Note(arguments,
         "No process has application code, outside the standard library and site-packages, so no "
         "exception counts. `frametap run --app PACKAGE` names an installed package as such.");
  }
  if (reporting > 0 && response.unwatched_processes() > 0) {
    Note(arguments,
         "Gap: " + Counted(response.unwatched_processes(), "process does", "processes do") +
             " not report exceptions, as with `errors` off.");
  }
  if (quality.estimated()) {
    Note(arguments, "Estimated: exceptions could be seen for " +
                        ShareText(quality.recorded_share()) + " of the time.");
    for (const int blindness : response.blindness()) Note(arguments, BlindnessText(blindness));
  }
  v1::Quality gaps = quality;
  gaps.set_estimated(false);
  NoteQuality(arguments, gaps,
              !no_application && !quality.estimated() && response.unwatched_processes() == 0);
}

}  // namespace

absl::Status Errors(const Arguments& arguments) {
  v1::ListErrorsRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_limit(LimitOf(arguments, kDefaultErrorGroups));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::ListErrorsResponse response, client.ListErrors(request));
  for (const v1::ErrorGroup& group : response.groups()) {
    arguments.json ? PrintRow(JsonRow(group, response.quality())) : PrintGroup(group);
  }
  if (response.groups().empty()) NoteNothing(arguments, "exceptions");
  if (const uint64_t more = response.group_count() - response.groups_size(); more > 0) {
    Note(arguments, Counted(more, "more group", "more groups") + "; see --limit.");
  }
  NoteCoverage(arguments, response);
  return absl::OkStatus();
}

}  // namespace frametap::cli
