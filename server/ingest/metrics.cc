#include "server/ingest/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <vector>

namespace frametap::metrics {
namespace {

struct Description {
  const char* name;
  const char* help;
};

// In the order of their enums.
constexpr auto kCounters = std::to_array<Description>({
    {"batches_stored_total", "Batches acknowledged as durable, resends included."},
    {"batches_rejected_total", "Batches that were malformed or past a limit."},
    {"batches_failed_total", "Batches that the store could not take. Uplinks send them again."},
    {"ingest_bytes_total", "Bytes of batches and function definitions stored."},
    {"denials_total", "Calls refused for their token or its roles."},
    {"maintenance_failures_total", "Failed rounds of summing or expiry."},
});
constexpr auto kGauges = std::to_array<Description>({
    {"ingest_streams", "Uplinks connected."},
    {"ingest_waiting_bytes", "Bytes received and not yet durable."},
    {"services", "Services that count towards the limit."},
    {"processes", "Processes that count towards the limit."},
    {"queries_running", "Heavy queries at work."},
    {"queries_waiting", "Heavy queries that wait for their turn."},
    {"store_bytes", "The size of the store's files."},
    {"store_max_bytes", "The size that retention keeps them under."},
    {"disk_free_bytes", "Room left on the store's disk."},
    {"certificate_expiry_timestamp_seconds", "When the certificate expires; 0 without TLS."},
    {"resident_memory_bytes", "The collector's resident memory."},
});
static_assert(kCounters.size() == static_cast<size_t>(Counter::kMaintenanceFailures) + 1);
static_assert(kGauges.size() == static_cast<size_t>(Gauge::kResidentBytes) + 1);

struct Metrics {
  Metrics() {
    for (const Description& each : kCounters) {
      counters.push_back(&Family(prometheus::BuildCounter(), each).Add({}));
    }
    for (const Description& each : kGauges) {
      gauges.push_back(&Family(prometheus::BuildGauge(), each).Add({}));
    }
    Family(prometheus::BuildGauge(), {"build_info", "Always 1."})
        .Add({{"version", FRAMETAP_VERSION}})
        .Set(1);
  }

  template <typename Metric>
  prometheus::Family<Metric>& Family(prometheus::detail::Builder<Metric> builder,
                                     const Description& description) {
    return builder.Name(std::string("frametap_") + description.name)
        .Help(description.help)
        .Register(registry);
  }

  prometheus::Registry registry;
  const std::vector<double> seconds = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60};
  std::vector<prometheus::Counter*> counters;
  std::vector<prometheus::Gauge*> gauges;
  prometheus::Family<prometheus::Counter>& calls =
      Family(prometheus::BuildCounter(), {"calls_total", "gRPC calls that were let in and ended."});
  prometheus::Family<prometheus::Histogram>& call_seconds =
      Family(prometheus::BuildHistogram(), {"call_duration_seconds", "How long those took."});
  prometheus::Histogram& commit_seconds =
      Family(prometheus::BuildHistogram(),
             {"commit_duration_seconds", "How long it took to make a group of batches durable."})
          .Add({}, seconds);
};

Metrics& All() {
  static auto* const metrics = new Metrics;
  return *metrics;
}

}  // namespace

void Add(Counter counter, uint64_t amount) {
  All().counters[static_cast<size_t>(counter)]->Increment(static_cast<double>(amount));
}

void Set(Gauge gauge, double value) { All().gauges[static_cast<size_t>(gauge)]->Set(value); }

void ObserveCall(std::string_view method, absl::StatusCode code, absl::Duration duration) {
  const std::string name(method);
  All().calls.Add({{"method", name}, {"code", absl::StatusCodeToString(code)}}).Increment();
  All()
      .call_seconds.Add({{"method", name}}, All().seconds)
      .Observe(absl::ToDoubleSeconds(duration));
}

void ObserveCommit(absl::Duration duration) {
  All().commit_seconds.Observe(absl::ToDoubleSeconds(duration));
}

std::string Text() { return prometheus::TextSerializer().Serialize(All().registry.Collect()); }

}  // namespace frametap::metrics
