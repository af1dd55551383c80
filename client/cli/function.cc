#include "absl/strings/str_format.h"
#include "client/cli/query.h"
#include "client/cli/statistics_text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultSteps = 15;

using Neighbours = google::protobuf::RepeatedPtrField<v1::Neighbour>;

double RateOf(const v1::FunctionStep& step) {
  return static_cast<double>(step.statistics().calls()) * 1e9 /
         static_cast<double>(step.end_unix_ns() - step.start_unix_ns());
}

std::vector<JsonObject> NeighboursJson(const Neighbours& neighbours) {
  std::vector<JsonObject> rows;
  for (const v1::Neighbour& neighbour : neighbours) {
    JsonObject& row = rows.emplace_back();
    neighbour.name().empty() ? row.AddJson("function", "null")
                             : row.Add("function", neighbour.name());
    row.Add("calls", neighbour.calls()).Add("total_ns", neighbour.total_ns());
  }
  return rows;
}

JsonObject Json(const v1::GetFunctionResponse& response) {
  const v1::Function& function = response.statistics().function();
  JsonObject row;
  row.Add("function", function.name())
      .Add("file", function.file())
      .Add("line", function.first_line());
  AddStatistics(response.statistics(), row);
  std::vector<JsonObject> steps;
  for (const v1::FunctionStep& step : response.steps()) {
    JsonObject& json = steps.emplace_back();
    json.Add("start_unix_ns", step.start_unix_ns())
        .Add("end_unix_ns", step.end_unix_ns())
        .Add("process_ns", step.process_ns())
        .Add("rate", RateOf(step));
    AddStatistics(step.statistics(), json);
  }
  row.Add("steps", steps)
      .Add("callers", NeighboursJson(response.callers()))
      .Add("callees", NeighboursJson(response.callees()));
  AddQuality(response.quality(), row);
  return row;
}

void PrintNeighbours(const char* heading, const Neighbours& neighbours) {
  if (neighbours.empty()) return;
  Table table({">CALLS", ">TOTAL", heading});
  for (const v1::Neighbour& neighbour : neighbours) {
    table.Add({CountText(neighbour.calls()), DurationText(neighbour.total_ns()),
               neighbour.name().empty() ? "(no Python caller)" : neighbour.name()});
  }
  Print("\n" + table.Text());
}

void PrintText(const v1::GetFunctionResponse& response) {
  const v1::FunctionStatistics& whole = response.statistics();
  const bool estimated = response.quality().estimated();
  PrintLine(absl::StrFormat("%s  %s:%d", whole.function().name(), whole.function().file(),
                            whole.function().first_line()));
  Table table({"FROM", ">CALLS", ">A SECOND", ">ERRORS", ">TOTAL", ">P50", ">P99"});
  const auto add = [&](std::string from, const v1::FunctionStatistics& row, std::string rate) {
    table.Add({std::move(from), CallsText(row, estimated), std::move(rate), CountText(row.errors()),
               DurationText(row.total_ns()), P50Text(row), P99Text(row)});
  };
  for (const v1::FunctionStep& step : response.steps()) {
    if (step.process_ns() == 0) {
      table.Add({TimeText(step.start_unix_ns()), "no data", "", "", "", "", ""});
    } else {
      add(TimeText(step.start_unix_ns()), step.statistics(), absl::StrFormat("%.1f", RateOf(step)));
    }
  }
  add("all", whole, "");
  Print("\n" + table.Text());
  PrintNeighbours("CALLED BY", response.callers());
  PrintNeighbours("CALLS TO", response.callees());
}

}  // namespace

absl::Status Function(const Arguments& arguments) {
  v1::GetFunctionRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_name(arguments.target);
  request.set_max_steps(LimitOf(arguments, kDefaultSteps));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::GetFunctionResponse response, client.GetFunction(request));
  arguments.json ? PrintRow(Json(response)) : PrintText(response);
  NoteQuality(arguments, response.quality(), /*may_be_exact=*/true);
  return absl::OkStatus();
}

}  // namespace frametap::cli
