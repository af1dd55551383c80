#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "proto/model/options.h"

namespace frametap {

// The files with which a client proves itself to a collector, and checks it. Each may be empty.
// They are the options of the same names.
struct Credentials {
  static Credentials Of(const Options& options) {
    return {options.token_file, options.tls_ca, options.tls_cert, options.tls_key};
  }

  std::string token_file;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};

// The token in `token_file`, or else in FRAMETAP_TOKEN. Empty if neither is set.
absl::StatusOr<std::string> ReadToken(const Credentials& credentials);

// A file of up to 4 MB. `what` names it in an error.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path, const char* what);

}  // namespace frametap
