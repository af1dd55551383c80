// Expiry, by dropping partitions.
//
// A horizon is published ten minutes before anything behind it is dropped, so no collector reads
// what is about to go without knowing. Windows go in three such steps: their hour is closed to late
// ones, then its sums take their place, and then they are dropped.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "server/store/ages.h"
#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// A kind of horizon, beside those of ages.h: no window from before it is stored.
inline constexpr int64_t kClosed = -2;
// Longer than in SQLite, since a window cannot be added to a sum that has taken its hour's place.
inline constexpr int64_t kAgeOfClosingNs = 6 * kHourNs;

// By service and kind. An empty service stands for all; others come with a copied store.
class Horizons {
 public:
  int64_t Of(int64_t kind, const std::string& service = {}) const;
  void Set(int64_t kind, std::string_view service, int64_t time_ns);

  // The nearest edge of a slot, if only sums are left around that time.
  int64_t Round(int64_t time_ns) const;
  Expiry ExpiryOf(const Filter& filter) const;

 private:
  std::map<std::pair<std::string, int64_t>, int64_t> times_;
};

class Reaper {
 public:
  explicit Reaper(Cluster& cluster) : cluster_(cluster) {}

  // As of some seconds ago. Thread-safe.
  absl::StatusOr<Horizons> ReadHorizons();

  absl::Status Expire(const Retention& retention, int64_t now_unix_ns, Interrupt interrupt);

 private:
  absl::StatusOr<Horizons> PublishedBy(int64_t unix_ns);
  absl::StatusOr<Horizons> Aims(const Horizons& latest, const Horizons& ripe, int64_t age_ns,
                                int64_t now_unix_ns);

  Cluster& cluster_;
  int64_t last_run_ns_ = 0;
  std::mutex mutex_;
  Horizons cached_;
  int64_t cached_ns_ = 0;
};

// On all servers that answer.
absl::StatusOr<Usage> ReadUsage(Cluster& cluster);

}  // namespace frametap::clickhouse
