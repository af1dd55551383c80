// Certificates and keys, read and checked. gRPC would only say that it cannot use them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace frametap {

// PEM text.
struct KeyPair {
  std::string certificates;  // One's own, and then any that vouch for it.
  std::string key;
  int64_t expiry_unix_ns = 0;
};

// Refuses a key that is encrypted or is not the certificate's, and a certificate that has expired.
absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path);

// The PEM text of the certificates to trust.
absl::StatusOr<std::string> ReadAuthorities(const std::string& path);

}  // namespace frametap
