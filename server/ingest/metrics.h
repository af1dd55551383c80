// The collector's own metrics. No label takes its value from a request, so their number is fixed.
// Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace frametap::metrics {

// Each is described in metrics.cc.
enum class Counter : uint8_t {
  kBatchesStored,
  kBatchesRejected,
  kBatchesFailed,
  kIngestBytes,
  kDenials,
  kMaintenanceFailures,
};
enum class Gauge : uint8_t {
  kIngestStreams,
  kIngestWaitingBytes,
  kServices,
  kProcesses,
  kQueriesRunning,
  kQueriesWaiting,
  kStoreBytes,
  kStoreMaxBytes,
  kDiskFreeBytes,
  kCertificateExpiry,
  kResidentBytes,
};

void Add(Counter counter, uint64_t amount = 1);
void Set(Gauge gauge, double value);
void ObserveCall(std::string_view method, absl::StatusCode code, absl::Duration duration);
void ObserveCommit(absl::Duration duration);

// In Prometheus's text format.
std::string Text();

}  // namespace frametap::metrics
