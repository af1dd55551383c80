#include "server/rpc/admin_service.h"

#include <unistd.h>

#include <fstream>

#include "absl/time/clock.h"
#include "frametap/v1/admin.grpc.pb.h"
#include "server/access/audit.h"
#include "server/ingest/log.h"
#include "server/ingest/metrics.h"
#include "server/rpc/replies.h"

namespace frametap {
namespace {

using grpc::ServerContext;

constexpr int64_t kRecentNs = 300'000'000'000;

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

class AdminService final : public v1::AdminService::Service {
 public:
  AdminService(Store& store, const Retention& retention, const Access& access, const Gate& gate)
      : store_(store),
        retention_(retention),
        gate_(gate),
        certificate_expiry_ns_(access.tls() ? access.tls()->identity.expiry_unix_ns : 0) {}

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    return Reply(StatusFor(*context), response);
  }
  grpc::Status GetMetrics(ServerContext* /*context*/, const v1::GetMetricsRequest* /*request*/,
                          v1::GetMetricsResponse* response) override {
    using metrics::Gauge;
    const Usage usage = store_.ReadUsage().value_or(Usage());
    for (const auto& [gauge, value] : std::initializer_list<std::pair<Gauge, uint64_t>>{
             {Gauge::kStoreBytes, usage.bytes},
             {Gauge::kStoreMaxBytes, retention_.bytes},
             {Gauge::kDiskFreeBytes, usage.free_bytes},
             {Gauge::kCertificateExpiry, certificate_expiry_ns_ / 1'000'000'000},
             {Gauge::kResidentBytes, ResidentBytes()}}) {
      metrics::Set(gauge, static_cast<double>(value));
    }
    response->set_text(metrics::Text());
    return grpc::Status::OK;
  }
  grpc::Status ListAuditEntries(ServerContext* /*context*/,
                                const v1::ListAuditEntriesRequest* request,
                                v1::ListAuditEntriesResponse* response) override {
    return Reply(frametap::ListAuditEntries(store_, *request), response);
  }
  grpc::Status Backup(ServerContext* context, const v1::BackupRequest* /*request*/,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return ToGrpc(SendBackup(*context, WritingTo(writer)));
  }

 private:
  absl::StatusOr<v1::GetStatusResponse> StatusFor(const ServerContext& context) {
    FRAMETAP_ASSIGN(const Caller caller, gate_.CallerOf(context));
    v1::GetStatusResponse status;
    status.set_version(FRAMETAP_VERSION);
    status.set_unix_ns(absl::GetCurrentTimeNanos());
    status.set_caller(caller.name());
    for (const std::string& role : caller.roles().Names()) status.add_roles(role);
    status.set_certificate_expiry_unix_ns(certificate_expiry_ns_);
    if (!caller.Has(Role::kRead)) return status;

    FRAMETAP_ASSIGN(const Usage usage, store_.ReadUsage());
    v1::StoreStatus& store = *status.mutable_store();
    store.set_bytes(usage.bytes);
    store.set_free_bytes(usage.free_bytes);
    store.set_max_bytes(retention_.bytes);
    store.set_max_age_ns(retention_.age_ns);
    for (const LoggedWarning& logged : LatestWarnings()) {
      if (status.unix_ns() - logged.unix_ns > kRecentNs) continue;
      v1::Warning& warning = *status.add_warnings();
      warning.set_unix_ns(logged.unix_ns);
      warning.set_message(logged.message);
      AppendValid(logged.cause, *warning.mutable_cause());
    }
    return status;
  }

  absl::Status SendBackup(const ServerContext& context, auto sink) {
    FRAMETAP_ASSIGN(const Caller caller, gate_.CallerOf(context));
    FRAMETAP_TRY(caller.Audit("backup", "", ""));
    v1::BackupResponse response;
    uint64_t bytes = 0;
    const auto send = [&](std::string_view piece) -> absl::StatusOr<bool> {
      bytes += piece.size();
      response.mutable_data()->assign(piece);
      FRAMETAP_TRY(sink(response));
      return true;
    };
    FRAMETAP_TRY(store_.Backup(WhenCancelled(&context), send));
    response.mutable_summary()->set_bytes(bytes);
    return sink(response);
  }

  Store& store_;
  const Retention retention_;
  const Gate& gate_;
  const int64_t certificate_expiry_ns_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewAdminService(Store& store, const Retention& retention,
                                               const Access& access, const Gate& gate) {
  return std::make_unique<AdminService>(store, retention, access, gate);
}

}  // namespace frametap
