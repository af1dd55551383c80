// An empty message takes two bytes on the wire and hundreds once parsed, so a request's size does
// not bound its memory. Its messages and strings are counted before it is parsed.
#pragma once

#include <cstddef>

#include "absl/status/status.h"

namespace google::protobuf::io {
class ZeroCopyInputStream;
}

namespace frametap {

inline constexpr size_t kMaxRequestParts = size_t{1} << 22;

inline bool MayHaveTooManyParts(size_t request_bytes) {
  return request_bytes / 2 > kMaxRequestParts;
}

// Refuses a ConnectRequest with too many. Whatever else is wrong is left for the parser to find.
absl::Status CountParts(google::protobuf::io::ZeroCopyInputStream& request);

}  // namespace frametap
