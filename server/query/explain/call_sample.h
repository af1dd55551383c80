#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/snapshot_id.h"

namespace frametap::explain {

// The lists of values that a call had on entry: its locals, its request and its globals.
inline constexpr size_t kScopes = 3;
using EntryValues = std::array<std::string_view, kScopes>;

struct Call {
  EntryValues lists() const;

  SnapshotId id;
  uint64_t agent_id = 0;
  int64_t start_unix_ns = 0;
  std::string values;  // The lists, end to end.
  std::array<size_t, kScopes> sizes{};
  int halvings_survived = 0;
};

// A fair sample of one group of calls, of bounded size. It stays fair when its sources kept
// different shares of their calls, by thinning them all to the smallest share.
class CallSample {
 public:
  static constexpr size_t kMaxCalls = 10'000;
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  // The source kept one in 2^halvings of such calls.
  void Add(SnapshotId id, uint64_t agent_id, int64_t start_unix_ns, const EntryValues& lists,
           int halvings = 0);

  const std::vector<Call>& calls() const { return calls_; }
  size_t size() const { return calls_.size(); }
  // It holds one call in 2^halvings.
  int halvings() const { return halvings_; }

 private:
  void Thin(int halvings);

  std::vector<Call> calls_;
  size_t bytes_ = 0;
  int halvings_ = 0;
};

}  // namespace frametap::explain
