#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace frametap::clickhouse {

// clickhouse[s]://[USER@]HOST[:PORT][/DATABASE][?cluster=NAME[&replicated=1]]
struct Address {
  bool tls = false;
  std::string user = "default";
  std::string password;
  std::string host;
  int port = 0;
  std::string database = "frametap";
  std::string cluster;  // Empty for one server.
  bool replicated = false;
};

// Its errors never quote the URL, which may hold a password.
absl::StatusOr<Address> ParseAddress(const std::string& url);

}  // namespace frametap::clickhouse
