// The tables, and how values are encoded in them. docs/collector.md describes both.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "server/store/ages.h"
#include "server/store/records.h"
#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

inline constexpr int kSchemaVersion = 2;

// Creates the tables in an empty file, or upgrades older ones. Refuses, untouched, any other file.
absl::Status PrepareSchema(Connection& connection);

// A series is a service with one set of labels. Rows carry its id in place of the labels.
using SeriesSet = absl::flat_hash_set<int64_t>;

// Adds the series if it is new.
absl::StatusOr<int64_t> SeriesOf(Connection& connection, const v1::Process& process);
absl::StatusOr<SeriesSet> MatchingSeries(Connection& connection, const Filter& filter);

}  // namespace frametap::sqlite
