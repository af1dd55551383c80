#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// Whether every slot of a minute or more in [from, to) has a sum of all its windows.
absl::StatusOr<bool> IsSummed(Cluster& cluster, int64_t from_ns, int64_t to_ns);

// Sums the slots whose time is over, sharing them with the other collectors. For one thread.
class Summer {
 public:
  explicit Summer(Cluster& cluster);
  ~Summer();

  // Leaves alone what lies before `since_ns`.
  absl::Status Run(int64_t since_ns, int64_t now_unix_ns, Interrupt interrupt);

 private:
  struct Due {
    int tier = 0;
    int64_t start_ns = 0;
    std::string service;
    uint64_t windows = 0;
  };

  absl::Status MeetCollectors();
  bool IsMine(const Due& slot) const;
  absl::Status Sum(const Due& slot, Interrupt interrupt);

  Cluster& cluster_;
  const uint64_t id_;
  std::vector<uint64_t> collectors_;
  int64_t met_ns_ = 0;
  int64_t last_run_ns_ = 0;
  int64_t last_renewal_ns_ = 0;
};

}  // namespace frametap::clickhouse
