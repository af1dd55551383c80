#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "agent/buffer/messages.h"
#include "agent/uplink/function_table.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// Follows each exception until it stops, counts it there, and makes the error reports.
class ErrorCounter {
 public:
  // `functions` must outlive it.
  explicit ErrorCounter(const FunctionTable& functions) : functions_(functions) {}

  // The bodies of a kErrorStep and of a kErrorSight. False if malformed.
  bool ReadStep(std::string_view body, int64_t now_unix_ns);
  bool ReadSight(std::string_view body);

  // Adds reports up to this time, unless the last is too recent and more will follow.
  void Report(int64_t now_unix_ns, bool is_last, v1::Batch& batch);

 private:
  struct Rising {
    buffer::ErrorStep step;  // The first, but with the last place entered.
    int64_t unix_ns;
  };
  // The type, the origin and the catch site.
  using Group = std::tuple<FunctionIndex, FunctionIndex, uint32_t, FunctionIndex, uint32_t>;

  void CountOldest();
  void Advance(int64_t unix_ns);

  const FunctionTable& functions_;
  std::deque<Rising> rising_;  // By serial.
  absl::flat_hash_map<Group, uint64_t> counts_;
  std::optional<buffer::ErrorSight> sight_;
  v1::ErrorReport report_;  // The next, so far without counts.
};

}  // namespace frametap::uplink
