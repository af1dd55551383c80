#include "client/cli/snapshot_json.h"

#include <map>

#include "client/cli/query.h"

namespace frametap::cli {
namespace {

// Turns lists into objects from path to value, and keeps note of what they lack.
class ValueCollector {
 public:
  JsonObject Collect(const std::string& name, const v1::ValueList& list, JsonObject values = {}) {
    if (!list.omission().empty()) omitted_.emplace("(" + name + ")", list.omission());
    for (const v1::ListedValue& value : list.values()) {
      values.AddJson(value.path(), value.json());
      if (!value.omission().empty()) omitted_.emplace(value.path(), value.omission());
      if (!value.redaction().empty()) redacted_.emplace(value.path(), value.redaction());
    }
    return values;
  }

  void AddReasons(JsonObject& row) const {
    row.Add("omitted", ToObject(omitted_)).Add("redacted", ToObject(redacted_));
  }

 private:
  using Reasons = std::map<std::string, std::string>;

  static JsonObject ToObject(const Reasons& reasons) {
    JsonObject object;
    for (const auto& [path, reason] : reasons) object.Add(path, reason);
    return object;
  }

  Reasons omitted_;
  Reasons redacted_;
};

void AddLocals(const v1::ValueList& list, JsonObject& row) {
  ValueCollector collector;
  row.Add("values", collector.Collect("locals", list));
  collector.AddReasons(row);
}

std::vector<JsonObject> LinesJson(const v1::SnapshotView& snapshot) {
  std::vector<JsonObject> lines;
  for (const v1::LineView& line : snapshot.lines()) {
    JsonObject& row = lines.emplace_back();
    AddLocals(line.changes().values(),
              row.Add("line", line.line()).Add("offset_ns", line.offset_ns()));
    const auto& removed = line.changes().removed();
    row.Add("removed", std::vector<std::string>(removed.begin(), removed.end()));
  }
  return lines;
}

std::vector<JsonObject> TraceJson(const v1::TraceView& trace) {
  std::vector<JsonObject> rows;
  std::vector<size_t> ancestors;
  for (const v1::TraceRow& row : trace.rows()) {
    ancestors.resize(row.depth());
    const v1::Function& function = trace.functions(static_cast<int>(row.function()));
    JsonObject json;
    json.Add("id", rows.size())
        .AddJson("parent", ancestors.empty() ? "null" : std::to_string(ancestors.back()))
        .Add("depth", row.depth())
        .Add("function", function.name())
        .Add("file", function.file())
        .Add("line", function.first_line())
        .Add("calls", row.calls())
        .Add("errors", row.errors())
        .Add("total_ns", row.total_ns())
        .Add("self_ns", row.self_ns())
        .Add("awaited_ns", row.awaited_ns());
    ancestors.push_back(rows.size());
    rows.push_back(std::move(json));
  }
  return rows;
}

}  // namespace

void AddFrame(const v1::Frame& frame, JsonObject& row) {
  row.Add("function", frame.function().name())
      .Add("file", frame.function().file())
      .Add("line", frame.line());
}

std::vector<JsonObject> StackJson(const google::protobuf::RepeatedPtrField<v1::Frame>& frames) {
  std::vector<JsonObject> stack;
  for (const v1::Frame& frame : frames) {
    AddFrame(frame, stack.emplace_back());
    if (frame.has_locals()) AddLocals(frame.locals(), stack.back());
  }
  return stack;
}

void AddValues(const v1::SnapshotView& snapshot, JsonObject& row) {
  ValueCollector collector;
  JsonObject values = collector.Collect("locals", snapshot.locals());
  values = collector.Collect("result", snapshot.result(), std::move(values));
  row.Add("values", collector.Collect("request", snapshot.request(), std::move(values)));
  row.Add("exit_values", collector.Collect("locals at exit", snapshot.exit_locals()));
  row.Add("globals", collector.Collect("globals", snapshot.globals()));
  row.Add("builtins", collector.Collect("builtins", snapshot.builtins()));
  collector.AddReasons(row);
}

JsonObject SnapshotJson(const v1::SnapshotView& snapshot) {
  const bool of_call = snapshot.trigger() == v1::TRIGGER_UNSPECIFIED;
  JsonObject row;
  if (!snapshot.id().empty()) row.Add("id", snapshot.id());
  AddFrame(snapshot.frame(), row);
  row.Add("trigger", of_call ? "call" : EnumWord(v1::Trigger_Name(snapshot.trigger()), "TRIGGER_"));
  if (snapshot.probe_id() != 0) row.Add("probe", IdText(snapshot.probe_id()));
  if (!snapshot.error_type().empty()) row.Add("type", snapshot.error_type());
  if (snapshot.outcome() == v1::OUTCOME_UNSPECIFIED) {
    row.AddJson("outcome", "null");
  } else {
    row.Add("outcome", EnumWord(v1::Outcome_Name(snapshot.outcome()), "OUTCOME_"));
  }
  row.Add("start_unix_ns", snapshot.start_unix_ns())
      .AddJson("duration_ns", of_call ? std::to_string(snapshot.duration_ns()) : "null");
  AddProcess(snapshot.process(), row);
  row.Add("thread", snapshot.thread_id());
  AddValues(snapshot, row);
  row.Add("lines", LinesJson(snapshot))
      .Add("lines_omitted", snapshot.lines_omitted())
      .Add("trace", TraceJson(snapshot.trace()))
      .Add("calls_omitted", snapshot.trace().calls_omitted())
      .Add("cut_short", snapshot.trace().cut_short());
  return row.Add("stack", StackJson(snapshot.callers())).Add("options", snapshot.options());
}

}  // namespace frametap::cli
