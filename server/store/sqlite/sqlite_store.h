#pragma once

#include <memory>
#include <string>

#include "server/store/store.h"

namespace frametap {

// The embedded store: one SQLite file in WAL mode, created if it is missing.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

}  // namespace frametap
