#pragma once

#include <span>

#include "frametap/v1/ingest.pb.h"
#include "server/store/sqlite/connection.h"

namespace frametap::sqlite {

// Writes the rows of valid requests, each batch once. Runs in a write transaction.
absl::Status AppendRequests(Connection& connection,
                            std::span<const v1::ConnectRequest* const> requests);

}  // namespace frametap::sqlite
