// The flags of frametapd.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "server/access/access.h"
#include "server/ingest/log.h"
#include "server/store/clickhouse/address.h"
#include "server/store/store.h"

namespace frametap {

struct DaemonOptions {
  std::string home;
  std::string store;                           // Empty for the home's.
  std::optional<clickhouse::Address> cluster;  // If `store` is a URL.
  std::string password_file;
  std::string copy_from;
  std::vector<std::string> listen;  // Beside the home's socket.
  std::string http;                 // The dashboard's address.
  AccessFiles access;
  Retention retention;
  LogFormat log_format = LogFormat::kLogfmt;
  bool log_to_home = false;
};

void DeclareFlags(CLI::App& app, DaemonOptions& options);

// After parsing: sets `cluster`, and refuses flags that do not go with the kind of store.
absl::Status ResolveStore(const CLI::App& app, DaemonOptions& options);

}  // namespace frametap
