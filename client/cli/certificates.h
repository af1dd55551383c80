#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace frametap::cli {

// Some systems trust no certificate of a server that lasts over 825.
inline constexpr int kCertificateDays = 820;

// PEM text.
struct Certificates {
  struct Pair {
    std::string certificate;
    std::string key;
  };

  std::string authority;
  Pair server;
  std::vector<Pair> clients;
};

// Makes a CA, and has it vouch for a server at `hosts`, which are names and IP addresses, and for
// each of `clients`. The CA's key is not kept, so nobody can ever make more.
absl::StatusOr<Certificates> MakeCertificates(const std::vector<std::string>& hosts,
                                              const std::vector<std::string>& clients);

bool IsIpAddress(const std::string& host);

}  // namespace frametap::cli
