#include "client/cli/snapshot_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/query.h"
#include "client/cli/snapshot_json.h"
#include "client/cli/trace_text.h"

namespace frametap::cli {
namespace {

constexpr size_t kListedTraceRows = 60;
constexpr const char* kIndent = "    ";

bool IsEmpty(const v1::ValueList& list) { return list.values().empty() && list.omission().empty(); }

void PrintSection(const v1::ValueList& list, const std::string& name) {
  if (!IsEmpty(list)) PrintLine("  " + name + ":");
  PrintValues(list, name, kIndent);
}

void PrintChanges(const v1::Changes& changes, const std::string& indent) {
  PrintValues(changes.values(), "changes", indent);
  for (const std::string& path : changes.removed()) PrintLine(absl::StrCat(indent, "del ", path));
}

}  // namespace

absl::Status SnapshotPrinter::PrintListed(const v1::SnapshotView& snapshot, bool json) {
  if (json) {
    PrintRow(SnapshotJson(snapshot));
  } else {
    PrintCall(snapshot, kListedTraceRows);
    Print("\n");
  }
  return FlushStdout();
}

void SnapshotPrinter::PrintWhole(const v1::SnapshotView& snapshot) {
  PrintCall(snapshot, SIZE_MAX);
  PrintSection(snapshot.globals(), "globals");
  PrintSection(snapshot.builtins(), "builtins");
  if (!snapshot.callers().empty()) PrintLine("  called from:");
  for (const v1::Frame& caller : snapshot.callers()) {
    PrintLine(kIndent + FrameText(caller));
    PrintValues(caller.locals(), "locals", "      ");
  }
}

void SnapshotPrinter::PrintCall(const v1::SnapshotView& snapshot, size_t max_trace_rows) {
  PrintLine(snapshot.id() + "  " + FrameText(snapshot.frame()));
  PrintLine(absl::StrCat("  ", TimeText(snapshot.start_unix_ns()), ", pid ",
                         snapshot.process().pid(), " on ", snapshot.process().host(), ", ",
                         EventText(snapshot)));
  PrintValues(snapshot.locals(), "locals", kIndent);
  PrintValues(snapshot.result(), "result", kIndent);
  PrintValues(snapshot.request(), "request", kIndent);
  PrintLines(snapshot);
  const v1::Changes& at_exit = snapshot.exit_changes();
  if (!IsEmpty(at_exit.values()) || !at_exit.removed().empty()) PrintLine("  at exit:");
  PrintChanges(at_exit, kIndent);
  if (!snapshot.has_trace()) return;
  PrintLine("  calls:");
  PrintTrace(snapshot, max_trace_rows);
}

void SnapshotPrinter::PrintLines(const v1::SnapshotView& snapshot) {
  if (snapshot.lines().empty() && snapshot.lines_omitted() == 0) return;
  PrintLine("  lines:");
  for (const v1::LineView& line : snapshot.lines()) {
    const std::string source = sources_.Line(snapshot.frame().function().file(), line.line());
    PrintLine(
        absl::StrFormat("%s%4d |%s%s", kIndent, line.line(), source.empty() ? "" : " ", source));
    PrintChanges(line.changes(), "         > ");
  }
  if (snapshot.lines_omitted() > 0) {
    PrintLine("    <" + Counted(snapshot.lines_omitted(), "more line", "more lines") +
              " ran, past the limit>");
  }
}

std::string EventText(const v1::SnapshotView& snapshot) {
  if (snapshot.trigger() == v1::TRIGGER_LINE) return "before the line";
  if (snapshot.trigger() == v1::TRIGGER_ERROR) return "raised " + snapshot.error_type();
  return EnumWord(v1::Outcome_Name(snapshot.outcome()), "OUTCOME_") + " after " +
         DurationText(snapshot.duration_ns());
}

std::string FrameText(const v1::Frame& frame) {
  const v1::Function& function = frame.function();
  if (function.file().empty()) return function.name();
  return absl::StrCat(function.name(), "  ", function.file(), ":", frame.line());
}

void PrintValues(const v1::ValueList& list, const std::string& name, const std::string& indent) {
  for (const v1::ListedValue& value : list.values()) {
    PrintLine(absl::StrCat(indent, value.path(), " = ", value.text()));
  }
  if (!list.omission().empty()) {
    PrintLine(absl::StrCat(indent, "<more ", name, ", cut: ", list.omission(), ">"));
  }
}

void PrintValuesAtPath(const v1::SnapshotView& snapshot) {
  PrintValues(snapshot.locals(), "locals", "");
  PrintValues(snapshot.result(), "result", "");
  PrintValues(snapshot.request(), "request", "");
  PrintValues(snapshot.globals(), "globals", "");
  PrintValues(snapshot.builtins(), "builtins", "");
  if (snapshot.exit_locals().SerializeAsString() != snapshot.locals().SerializeAsString()) {
    PrintValues(snapshot.exit_locals(), "locals", "at exit: ");
  }
}

}  // namespace frametap::cli
