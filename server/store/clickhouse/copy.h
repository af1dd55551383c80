#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "server/store/clickhouse/address.h"

namespace frametap {

// Copies all of a SQLite store into a ClickHouse one, which must not have begun to expire data.
// Doing it again doubles nothing. `on_progress` is told the rows so far of each table in turn.
absl::Status CopyToClickHouse(
    const std::string& path, const clickhouse::Address& address,
    absl::FunctionRef<void(std::string_view table, uint64_t rows)> on_progress);

}  // namespace frametap
