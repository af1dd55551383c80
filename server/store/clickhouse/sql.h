// Pieces of SQL that ClickHouse has taken since 18.16, which has no query parameters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// A literal in which no byte of `text` can mean anything.
std::string Quote(std::string_view text);

// `(1,2,3)`, of one number or more.
std::string ListOf(const auto& numbers) { return "(" + absl::StrJoin(numbers, ",") + ")"; }

// As Accumulate does.
std::string SaturatingSum(std::string_view column);

// An item of `label_sets.labels`.
std::string LabelText(std::string_view key, std::string_view value);

// Conditions on a table of data. The first is for the service and labels alone.
std::string OfSeries(const Filter& filter);
std::string EndsIn(const Filter& filter);
std::string Overlaps(const Filter& filter);

}  // namespace frametap::clickhouse
