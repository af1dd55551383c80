// Ranks functions.
#include <algorithm>

#include "proto/model/function_id.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/named_profile.h"
#include "server/query/own_code.h"
#include "server/query/statistics.h"

namespace frametap {
namespace {

uint64_t FigureOf(const v1::FunctionStatistics& row, v1::TopOrder order) {
  switch (order) {
    case v1::TOP_ORDER_SELF:
      return row.self_ns();
    case v1::TOP_ORDER_CALLS:
      return row.calls();
    case v1::TOP_ORDER_ERRORS:
      return row.errors();
    case v1::TOP_ORDER_AWAITED:
      return row.awaited_ns();
    case v1::TOP_ORDER_P50:
      return row.p50().ns();
    case v1::TOP_ORDER_P99:
      return row.p99().ns();
    default:
      return row.total_ns();
  }
}

// With no baseline, that is the figure itself.
uint64_t ChangeOf(const v1::FunctionStatistics& row, v1::TopOrder order) {
  const uint64_t now = FigureOf(row, order);
  const uint64_t before = FigureOf(row.baseline(), order);
  return std::max(now, before) - std::min(now, before);
}

// The functions of either table. `baseline` may be null.
std::vector<v1::FunctionStatistics> Tabulate(const ProfileReader& reader,
                                             const v1::FunctionTable& table,
                                             const v1::FunctionTable* baseline) {
  const Statistics now(table);
  std::vector<v1::FunctionStatistics> rows;
  rows.reserve(table.ids_size());
  for (int row = 0; row < table.ids_size(); ++row) {
    *rows.emplace_back(now.Of(row)).mutable_function() = reader[table.ids(row)];
    if (baseline != nullptr) rows.back().mutable_baseline();
  }
  if (baseline != nullptr) {
    const Statistics before(*baseline);
    for (int row = 0; row < baseline->ids_size(); ++row) {
      const std::optional<int> match = now.RowOf(baseline->ids(row));
      v1::FunctionStatistics& both = match ? rows[*match] : rows.emplace_back();
      *both.mutable_function() = reader[baseline->ids(row)];
      *both.mutable_baseline() = before.Of(row);
    }
  }
  // Pruning a tree adds this row, with nothing in it.
  std::erase_if(rows, [](const v1::FunctionStatistics& row) {
    return row.function().id() == kOtherFunctionId && row.calls() == 0 && row.self_ns() == 0;
  });
  return rows;
}

}  // namespace

absl::StatusOr<v1::TopResponse> Top(Store& store, const v1::TopRequest& request,
                                    Interrupt interrupt) {
  if (!v1::TopOrder_IsValid(request.order())) return absl::InvalidArgumentError("unknown order");
  ProfileReader reader(store, interrupt);
  v1::TopResponse response;
  FRAMETAP_ASSIGN(const auto sides, reader.ReadSides(request, ProfileParts::kFunctions, response));
  // A change in total time shows in every caller too.
  const bool by_self = request.has_baseline() && request.order() == v1::TOP_ORDER_UNSPECIFIED;
  const v1::TopOrder order = by_self ? v1::TOP_ORDER_SELF : request.order();
  std::vector<v1::FunctionStatistics> rows = Tabulate(
      reader, sides[0].functions(), request.has_baseline() ? &sides[1].functions() : nullptr);
  if (request.application_only()) {
    const Strings packages(request.application_packages().begin(),
                           request.application_packages().end());
    std::erase_if(rows, [&](const auto& row) { return !IsOwn(row.function(), packages); });
  }
  std::vector<v1::FunctionStatistics*> ranked;
  ranked.reserve(rows.size());
  for (v1::FunctionStatistics& row : rows) ranked.push_back(&row);
  std::ranges::sort(ranked, [order](const auto* a, const auto* b) {
    if (ChangeOf(*a, order) != ChangeOf(*b, order))
      return ChangeOf(*a, order) > ChangeOf(*b, order);
    return a->function().name() < b->function().name();
  });

  response.set_function_count(rows.size());
  if (request.limit() != 0 && request.limit() < ranked.size()) ranked.resize(request.limit());
  size_t bytes = 0;
  for (v1::FunctionStatistics* row : ranked) {
    bytes += row->ByteSizeLong();
    if (bytes > kMaxListBytes) break;
    *response.add_functions() = std::move(*row);
  }
  return response;
}

}  // namespace frametap
