// The C++ client of a collector. query.proto, control.proto and admin.proto say what each call
// does.
#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "frametap/v1/admin.pb.h"
#include "frametap/v1/control.pb.h"
#include "frametap/v1/dashboard.pb.h"
#include "frametap/v1/query.pb.h"
#include "proto/wire/credentials.h"

namespace frametap {

// Thread-safe, and cheap to copy.
class Client {
 public:
  // Takes one item of a stream. Any status but OK cancels the call, and becomes its result.
  template <typename Item>
  using Receiver = absl::FunctionRef<absl::Status(const Item&)>;

  static constexpr absl::Duration kDefaultTimeout = absl::Minutes(2);

  // `collector` is `unix:PATH` or `HOST:PORT`. If it is empty, the local collector is used, and
  // started if need be from this executable's folder. `timeout` applies to each call but streams,
  // whose pace the receiver sets; a recording gets it on top of its duration.
  static absl::StatusOr<Client> Connect(const std::string& collector,
                                        const Credentials& credentials = {},
                                        absl::Duration timeout = kDefaultTimeout);
  // The same, with the collector and credentials that the command line would use: those of
  // FRAMETAP_* variables and frametap.toml.
  static absl::StatusOr<Client> FromEnvironment(absl::Duration timeout = kDefaultTimeout);

  absl::StatusOr<v1::ListProcessesResponse> ListProcesses(
      const v1::ListProcessesRequest& request) const;
  absl::StatusOr<v1::TopResponse> Top(const v1::TopRequest& request) const;
  absl::StatusOr<v1::FlameResponse> Flame(const v1::FlameRequest& request) const;
  absl::StatusOr<v1::GetFunctionResponse> GetFunction(const v1::GetFunctionRequest& request) const;
  absl::StatusOr<v1::SnapshotsSummary> ListSnapshots(const v1::ListSnapshotsRequest& request,
                                                     Receiver<v1::SnapshotView> receive) const;
  absl::StatusOr<v1::GroupSnapshotsResponse> GroupSnapshots(
      const v1::GroupSnapshotsRequest& request) const;
  absl::StatusOr<v1::DiffSnapshotsResponse> DiffSnapshots(
      const v1::DiffSnapshotsRequest& request) const;
  absl::StatusOr<v1::Explanation> Explain(const v1::ExplainRequest& request,
                                          Receiver<v1::ExplainProgress> receive) const;
  absl::StatusOr<v1::GetSnapshotResponse> GetSnapshot(const v1::GetSnapshotRequest& request) const;
  absl::StatusOr<v1::ListErrorsResponse> ListErrors(const v1::ListErrorsRequest& request) const;
  absl::StatusOr<v1::ListCrashesResponse> ListCrashes(const v1::ListCrashesRequest& request) const;
  absl::StatusOr<v1::GetTimelineResponse> GetTimeline(const v1::GetTimelineRequest& request) const;
  absl::StatusOr<v1::ExportSummary> Export(const v1::ExportRequest& request,
                                           Receiver<std::string> receive) const;
  absl::StatusOr<v1::RecordResponse> Record(const v1::RecordRequest& request) const;
  absl::StatusOr<v1::AddProbeResponse> AddProbe(const v1::AddProbeRequest& request) const;
  // `receive` gets hits and progress. If the collector goes away, this tells `on_outage` before
  // each try, starts the local one if need be, and goes on from the next hit. It gives up once an
  // outage has lasted for the timeout.
  absl::StatusOr<v1::ProbeSummary> FollowProbe(v1::FollowProbeRequest request,
                                               Receiver<v1::FollowProbeResponse> receive,
                                               Receiver<absl::Status> on_outage) const;
  absl::StatusOr<v1::ListProbesResponse> ListProbes(const v1::ListProbesRequest& request) const;
  absl::StatusOr<v1::RemoveProbeResponse> RemoveProbe(const v1::RemoveProbeRequest& request) const;
  absl::StatusOr<v1::SetPausedResponse> SetPaused(const v1::SetPausedRequest& request) const;

  absl::StatusOr<v1::GetStatusResponse> GetStatus() const;
  absl::StatusOr<v1::GetMetricsResponse> GetMetrics() const;
  absl::StatusOr<v1::ListAuditEntriesResponse> ListAuditEntries(
      const v1::ListAuditEntriesRequest& request) const;
  absl::StatusOr<v1::BackupSummary> Backup(Receiver<std::string> receive) const;

  absl::StatusOr<v1::OpenDashboardResponse> OpenDashboard(
      const v1::OpenDashboardRequest& request) const;

  // As given to Connect().
  const std::string& address() const;

 private:
  class Connection;

  explicit Client(std::shared_ptr<const Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<const Connection> connection_;
};

}  // namespace frametap
