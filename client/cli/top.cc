#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultRows = 20;

void AddPercentile(const std::string& name, bool known, const v1::Percentile& percentile,
                   JsonObject& row) {
  row.AddJson(name + "_ns", known ? std::to_string(percentile.ns()) : "null")
      .Add(name + "_lower_bound", percentile.lower_bound());
}

JsonObject JsonRow(const v1::FunctionStatistics& function, const v1::Quality& quality) {
  JsonObject row;
  row.Add("function", function.function().name())
      .Add("calls", function.calls())
      .Add("errors", function.errors())
      .Add("total_ns", function.total_ns())
      .Add("self_ns", function.self_ns())
      .Add("awaited_ns", function.awaited_ns());
  AddPercentile("p50", function.has_p50(), function.p50(), row);
  AddPercentile("p99", function.has_p99(), function.p99(), row);
  row.Add("file", function.function().file())
      .Add("line", function.function().first_line())
      .Add("recorded_calls", function.recorded_calls());
  AddQuality(quality, row);
  return row;
}

std::string PercentileText(bool known, const v1::Percentile& percentile) {
  if (!known) return "-";
  return (percentile.lower_bound() ? ">" : "") + DurationText(percentile.ns());
}

std::string TableText(const v1::TopResponse& response) {
  const bool any_awaited = std::any_of(response.functions().begin(), response.functions().end(),
                                       [](const auto& row) { return row.awaited_ns() > 0; });
  const auto columns = [any_awaited](std::vector<std::string> cells) {
    if (!any_awaited) cells.erase(cells.begin() + 4);
    return cells;
  };
  const std::string about = response.quality().estimated() ? "~" : "";
  Table table(
      columns({">CALLS", ">ERRORS", ">TOTAL", ">SELF", ">AWAITED", ">P50", ">P99", "FUNCTION"}));
  for (const v1::FunctionStatistics& row : response.functions()) {
    table.Add(columns({about + CountText(row.calls()), CountText(row.errors()),
                       DurationText(row.total_ns()), DurationText(row.self_ns()),
                       row.awaited_ns() > 0 ? DurationText(row.awaited_ns()) : "-",
                       PercentileText(row.has_p50(), row.p50()),
                       PercentileText(row.has_p99(), row.p99()), row.function().name()}));
  }
  return table.Text();
}

}  // namespace

absl::Status Top(const Arguments& arguments) {
  v1::TopRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  v1::TopOrder order{};
  if (!v1::TopOrder_Parse("TOP_ORDER_" + absl::AsciiStrToUpper(arguments.sort), &order)) {
    return absl::InvalidArgumentError("cannot sort by '" + arguments.sort +
                                      "'. Use total, self, calls, errors, awaited, p50 or p99");
  }
  request.set_order(order);
  request.set_limit(LimitOf(arguments, kDefaultRows));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::TopResponse response, client.Top(request));

  if (response.functions().empty()) {
    NoteNothing(arguments, "recorded calls");
  } else if (arguments.json) {
    for (const auto& function : response.functions()) {
      PrintRow(JsonRow(function, response.quality()));
    }
  } else {
    Print(TableText(response));
  }
  if (const uint64_t more = response.function_count() - response.functions_size(); more > 0) {
    Note(arguments, Counted(more, "more function", "more functions") + "; see --limit.");
  }
  NoteQuality(arguments, response.quality(), !response.functions().empty());
  return absl::OkStatus();
}

}  // namespace frametap::cli
