#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/cli/baseline.h"
#include "client/cli/query.h"
#include "client/cli/statistics_text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultRows = 20;

JsonObject JsonRow(const v1::FunctionStatistics& function, const v1::Quality& quality) {
  JsonObject row;
  AddStatistics(function, row.Add("function", function.function().name()));
  row.Add("file", function.function().file()).Add("line", function.function().first_line());
  AddQuality(quality, row);
  if (!function.has_baseline()) return row;
  JsonObject baseline;
  AddStatistics(function.baseline(), baseline);
  return row.Add("baseline", baseline);
}

std::string ComparisonText(const v1::TopResponse& response) {
  Table table({">SELF", ">CHANGE", "", ">TOTAL", ">CHANGE", ">CALLS", ">CHANGE", ">ERRORS",
               ">CHANGE", ">P50", ">WAS", ">P99", ">WAS", "FUNCTION"});
  for (const v1::FunctionStatistics& now : response.functions()) {
    const v1::FunctionStatistics& was = now.baseline();
    table.Add({DurationText(now.self_ns()), ChangeText(was.self_ns(), now.self_ns(), DurationText),
               GrowthText(was.self_ns(), now.self_ns()), DurationText(now.total_ns()),
               GrowthText(was.total_ns(), now.total_ns()), CountText(now.calls()),
               GrowthText(was.calls(), now.calls()), CountText(now.errors()),
               ChangeText(was.errors(), now.errors(), CountText), P50Text(now), P50Text(was),
               P99Text(now), P99Text(was), now.function().name()});
  }
  return table.Text();
}

std::string TableText(const v1::TopResponse& response) {
  const bool any_awaited = std::any_of(response.functions().begin(), response.functions().end(),
                                       [](const auto& row) { return row.awaited_ns() > 0; });
  const auto columns = [any_awaited](std::vector<std::string> cells) {
    if (!any_awaited) cells.erase(cells.begin() + 4);
    return cells;
  };
  Table table(
      columns({">CALLS", ">ERRORS", ">TOTAL", ">SELF", ">AWAITED", ">P50", ">P99", "FUNCTION"}));
  for (const v1::FunctionStatistics& row : response.functions()) {
    table.Add(columns({CallsText(row, response.quality().estimated()), CountText(row.errors()),
                       DurationText(row.total_ns()), DurationText(row.self_ns()),
                       row.awaited_ns() > 0 ? DurationText(row.awaited_ns()) : "-", P50Text(row),
                       P99Text(row), row.function().name()}));
  }
  return table.Text();
}

}  // namespace

absl::Status Top(const Arguments& arguments) {
  v1::TopRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  if (!arguments.baseline.empty()) {
    FRAMETAP_ASSIGN(*request.mutable_baseline(),
                    BaselineOf(arguments, *request.mutable_selection()));
  }
  v1::TopOrder order{};
  if (!arguments.sort.empty() &&
      !v1::TopOrder_Parse("TOP_ORDER_" + absl::AsciiStrToUpper(arguments.sort), &order)) {
    return absl::InvalidArgumentError("cannot sort by '" + arguments.sort +
                                      "'. Use total, self, calls, errors, awaited, p50 or p99");
  }
  request.set_order(order);
  request.set_application_only(arguments.own_code);
  request.mutable_application_packages()->Add(arguments.packages.begin(), arguments.packages.end());
  request.set_limit(LimitOf(arguments, kDefaultRows));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::TopResponse response, client.Top(request));

  if (response.functions().empty()) {
    NoteNothing(arguments, arguments.own_code ? "recorded calls in the application's own code"
                                              : "recorded calls");
  } else if (arguments.json) {
    for (const auto& function : response.functions()) {
      PrintRow(JsonRow(function, response.quality()));
    }
  } else {
    Print(response.has_baseline() ? ComparisonText(response) : TableText(response));
  }
  if (const uint64_t more = response.function_count() - response.functions_size(); more > 0) {
    Note(arguments, Counted(more, "more function", "more functions") + "; see --limit." +
                        (arguments.own_code ? "" : " --own leaves out libraries."));
  }
  NoteQuality(arguments, response.quality(), !response.functions().empty());
  if (response.has_baseline()) NoteBaseline(arguments, response.baseline());
  return absl::OkStatus();
}

}  // namespace frametap::cli
