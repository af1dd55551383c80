// An empty message takes two bytes on the wire and hundreds once parsed, so a request's size does
// not bound its memory. Its messages and strings are counted before it is parsed.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace google::protobuf {
class Descriptor;
namespace io {
class ZeroCopyInputStream;
}
}  // namespace google::protobuf

namespace frametap {

inline constexpr size_t kMaxRequestParts = size_t{1} << 22;

inline bool MayHaveTooManyParts(size_t request_bytes) {
  return request_bytes / 2 > kMaxRequestParts;
}

// Refuses a ConnectRequest with too many. Whatever else is wrong is left for the parser to find.
absl::Status CountParts(google::protobuf::io::ZeroCopyInputStream& request);
// The same for a message that a request holds as bytes.
absl::Status CountParts(std::string_view message, const google::protobuf::Descriptor& type);

}  // namespace frametap
