#include "client/cli/trace_text.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "client/cli/text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kMaxIndent = 40;

// In their order. No row weighs more than its parent, so the chosen ones are a tree.
std::vector<int> HeaviestRows(const v1::TraceView& trace, size_t max_rows) {
  std::vector<uint64_t> weights;
  std::vector<uint64_t> ancestors;
  for (const v1::TraceRow& row : trace.rows()) {
    ancestors.resize(row.depth());
    const uint64_t own = row.total_ns() + row.awaited_ns();
    ancestors.push_back(ancestors.empty() ? own : std::min(own, ancestors.back()));
    weights.push_back(ancestors.back());
  }
  std::vector<int> rows(weights.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::stable_sort(rows.begin(), rows.end(), [&](int a, int b) { return weights[a] > weights[b]; });
  rows.resize(std::min(rows.size(), max_rows));
  std::sort(rows.begin(), rows.end());
  return rows;
}

std::string Indent(uint32_t depth) {
  const std::string spaces(size_t{2} * std::min(depth, kMaxIndent), ' ');
  return depth > kMaxIndent ? absl::StrCat(spaces, "[", depth, "] ") : spaces;
}

}  // namespace

void PrintTrace(const v1::SnapshotView& snapshot, size_t max_rows) {
  const v1::TraceView& trace = snapshot.trace();
  const std::vector<int> shown = HeaviestRows(trace, max_rows);
  Table table({"  ", ">CALLS", ">TOTAL", ">SELF", ">AWAITED", ">ERRORS", "FUNCTION"});
  for (const int index : shown) {
    const v1::TraceRow& row = trace.rows(index);
    table.Add({"", CountText(row.calls()), DurationText(row.total_ns()),
               DurationText(row.self_ns()),
               row.awaited_ns() > 0 ? DurationText(row.awaited_ns()) : "-",
               row.errors() > 0 ? CountText(row.errors()) : "-",
               Indent(row.depth()) + trace.functions(static_cast<int>(row.function())).name()});
  }
  Print(table.Text());
  if (const size_t hidden = trace.rows_size() - shown.size(); hidden > 0) {
    PrintLine(absl::StrCat("    <", Counted(hidden, "lighter row", "lighter rows"),
                           " not shown; --json and `frametap show ", snapshot.id(), "` have all>"));
  }
  if (trace.calls_omitted() > 0) {
    PrintLine("    <" + Counted(trace.calls_omitted(), "call", "calls") +
              " omitted, past the tree's limit; that time is in the callers' own>");
  }
  if (trace.cut_short()) {
    PrintLine("    <cut short: the probe ended or ran out of budget during the call>");
  }
}

}  // namespace frametap::cli
