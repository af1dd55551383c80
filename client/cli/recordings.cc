// `record` and `export`.
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cli/output_file.h"
#include "client/cli/query.h"
#include "proto/model/units.h"

namespace frametap::cli {
namespace {

std::string StateText(const v1::RecordedProcess& process) {
  return EnumWord(v1::RecordingState_Name(process.state()), "RECORDING_STATE_");
}

bool TimedOut(const v1::RecordedProcess& process) {
  return process.state() == v1::RECORDING_STATE_TIMED_OUT;
}

JsonObject JsonRow(const v1::Recording& recording, const v1::RecordedProcess& process) {
  JsonObject gaps;
  for (const v1::Gap& gap : process.gaps()) {
    gaps.Add(EnumWord(v1::GapReason_Name(gap.reason()), "GAP_REASON_"), gap.count());
  }
  JsonObject row;
  row.Add("recording", IdText(recording.id()));
  AddProcess(process.process(), row);
  return row.Add("state", StateText(process))
      .Add("events", process.events())
      .Add("bytes", process.bytes())
      .Add("gaps", gaps);
}

void Report(const Arguments& arguments, const v1::Recording& recording) {
  Table table({"HOST", ">PID", "STATE", ">EVENTS", ">BYTES", "GAPS"});
  for (const v1::RecordedProcess& process : recording.processes()) {
    if (arguments.json) PrintRow(JsonRow(recording, process));
    std::string gaps;
    for (const v1::Gap& gap : process.gaps()) gaps += (gaps.empty() ? "" : "; ") + GapText(gap);
    if (gaps.empty()) gaps = TimedOut(process) ? "its last events have not come" : "none";
    table.Add({process.process().host(), std::to_string(process.process().pid()),
               StateText(process), CountText(process.events()), BytesText(process.bytes()), gaps});
  }
  if (arguments.json) return;
  Print(table.Text());
  Note(arguments,
       absl::StrCat("Recording ", IdText(recording.id()), ". To view it: frametap export ",
                    recording.service(), " --format perfetto -o trace.pftrace"));
}

const char* NextStep(v1::ExportFormat format) {
  switch (format) {
    case v1::EXPORT_FORMAT_PPROF:
      return "`go tool pprof` reads it.";
    case v1::EXPORT_FORMAT_FOLDED:
      return "Its numbers are nanoseconds.";
    case v1::EXPORT_FORMAT_OTLP:
      return "Post it to an OTLP receiver's /v1/traces, as application/x-protobuf.";
    default:
      return "Open it at https://ui.perfetto.dev.";
  }
}

void Report(const Arguments& arguments, v1::ExportFormat format, const v1::ExportSummary& summary) {
  const bool of_tree = summary.call_paths() > 0;
  if (arguments.json) {
    JsonObject row;
    row.Add("file", arguments.output);
    if (summary.recording_id() != 0) row.Add("recording", IdText(summary.recording_id()));
    if (of_tree) {
      row.Add("call_paths", summary.call_paths()).Add("estimated", summary.quality().estimated());
    } else {
      row.Add("events", summary.events())
          .Add("processes", summary.processes())
          .Add("threads", summary.threads());
    }
    PrintRow(row.Add("has_gaps", HasGaps(summary.quality()) || summary.unfinished_processes() > 0));
  } else {
    const std::string contents =
        of_tree ? Counted(summary.call_paths(), "call path", "call paths")
                : absl::StrCat(Counted(summary.events(), "event", "events"), " of ",
                               Counted(summary.threads(), "thread", "threads"), " in ",
                               Counted(summary.processes(), "process", "processes"));
    Note(arguments,
         absl::StrCat("Wrote ", contents, " to ", arguments.output, ". ", NextStep(format)));
  }
  if (summary.unfinished_processes() > 0) {
    Note(arguments, "Gap: the last events of " +
                        Counted(summary.unfinished_processes(), "process", "processes") +
                        " have not come.");
  }
  NoteQuality(arguments, summary.quality(), summary.unfinished_processes() == 0);
}

}  // namespace

absl::Status Record(const Arguments& arguments) {
  FRAMETAP_ASSIGN(const v1::Selection selection, SelectionOf(arguments));
  FRAMETAP_ASSIGN(const uint64_t duration_ns, ParseNanoseconds("--for", arguments.duration));
  v1::RecordRequest request;
  request.set_service(selection.service());
  *request.mutable_labels() = selection.labels();
  request.set_duration_ns(duration_ns);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  if (isatty(STDERR_FILENO) != 0) {
    Remark("Recording for " + FormatDuration(std::chrono::nanoseconds(duration_ns)) + "...");
  }
  FRAMETAP_ASSIGN(const v1::RecordResponse response, client.Record(request));
  Report(arguments, response.recording());
  const auto& processes = response.recording().processes();
  if (!std::all_of(processes.begin(), processes.end(), TimedOut)) return absl::OkStatus();
  return absl::DeadlineExceededError("no process finished the recording. See `frametap ps`");
}

absl::Status Export(const Arguments& arguments) {
  v1::ExportRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  v1::ExportFormat format{};
  if (!v1::ExportFormat_Parse("EXPORT_FORMAT_" + absl::AsciiStrToUpper(arguments.format),
                              &format)) {
    return absl::InvalidArgumentError("cannot export as '" + arguments.format +
                                      "'. Use perfetto, pprof, folded or otlp");
  }
  request.set_format(format);
  if (!arguments.recording.empty()) {
    FRAMETAP_ASSIGN(const uint64_t id, ParseId(arguments.recording, "record"));
    request.set_recording_id(id);
  }
  if (arguments.json && arguments.output == "-") {
    return absl::InvalidArgumentError("--json and `-o -` would both write to stdout");
  }
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  OutputFile file(arguments.output);
  const auto write = [&file](const std::string& piece) { return file.Write(piece); };
  FRAMETAP_ASSIGN(const v1::ExportSummary summary, client.Export(request, write));
  file.Finish();
  Report(arguments, format, summary);
  return absl::OkStatus();
}

}  // namespace frametap::cli
