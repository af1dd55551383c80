#include "client/cpp/client.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "frametap/v1/admin.grpc.pb.h"
#include "frametap/v1/control.grpc.pb.h"
#include "frametap/v1/dashboard.grpc.pb.h"
#include "frametap/v1/query.grpc.pb.h"
#include "proto/model/option_sources.h"
#include "proto/wire/channel.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"

namespace frametap {

using AdminStub = v1::AdminService::Stub;
using DashboardStub = v1::DashboardService::Stub;
using QueryStub = v1::QueryService::Stub;
using ControlStub = v1::ControlService::Stub;

class Client::Connection {
 public:
  Connection(const std::shared_ptr<grpc::Channel>& channel, std::string address,
             Credentials credentials, absl::Duration timeout)
      : admin_(v1::AdminService::NewStub(channel)),
        dashboard_(v1::DashboardService::NewStub(channel)),
        query_(v1::QueryService::NewStub(channel)),
        control_(v1::ControlService::NewStub(channel)),
        address_(std::move(address)),
        credentials_(std::move(credentials)),
        timeout_(timeout) {}

  AdminStub& admin() const { return *admin_; }
  DashboardStub& dashboard() const { return *dashboard_; }
  const std::string& address() const { return address_; }
  QueryStub& query() const { return *query_; }
  ControlStub& control() const { return *control_; }
  bool is_local() const { return address_.empty(); }
  absl::Duration timeout() const { return timeout_; }

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(Stub& stub,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, absl::Duration extra_time = {}) const {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout_ + extra_time));
    Response response;
    FRAMETAP_TRY(Explain((stub.*method)(&context, request, &response)));
    return response;
  }

  // For streams that end with a summary, which this returns. `receive` gets the other messages.
  template <typename Stub, typename Request, typename Response>
  auto Stream(Stub& stub,
              std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                            const Request&),
              const Request& request, auto receive) const
      -> absl::StatusOr<std::decay_t<decltype(Response().summary())>> {
    grpc::ClientContext context;
    const auto reader = (stub.*method)(&context, request);
    absl::Status status;
    Response response;
    while (status.ok() && reader->Read(&response) && !response.has_summary()) {
      status = receive(response);
    }
    if (!status.ok()) context.TryCancel();
    status.Update(Explain(reader->Finish()));
    FRAMETAP_TRY(status);
    return response.summary();
  }

 private:
  absl::Status Explain(const grpc::Status& status) const {
    const std::string collector =
        address_.empty() ? "the local collector" : "the collector at " + address_;
    switch (status.error_code()) {
      case grpc::StatusCode::UNAVAILABLE:
        return absl::UnavailableError(absl::StrCat(
            "cannot reach ", collector, " (", status.error_message(), "). ",
            address_.empty() ? "Try again"
                             : AdviceOnOutage(address_, credentials_, status.error_message())));
      case grpc::StatusCode::DEADLINE_EXCEEDED:
        return absl::DeadlineExceededError(absl::StrCat(collector, " gave no answer within ",
                                                        absl::FormatDuration(timeout_),
                                                        ". Try a shorter range"));
      default:
        return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
    }
  }

  const std::unique_ptr<AdminStub> admin_;
  const std::unique_ptr<DashboardStub> dashboard_;
  const std::unique_ptr<QueryStub> query_;
  const std::unique_ptr<ControlStub> control_;
  const std::string address_;
  const Credentials credentials_;
  const absl::Duration timeout_;
};

absl::StatusOr<Client> Client::Connect(const std::string& collector, const Credentials& credentials,
                                       absl::Duration timeout) {
  if (collector.empty()) FRAMETAP_TRY(EnsureLocalCollector());
  FRAMETAP_ASSIGN(const std::shared_ptr<grpc::Channel> channel,
                  OpenChannel(collector, credentials));
  return Client(std::make_shared<Connection>(channel, collector, credentials, timeout));
}

absl::StatusOr<Client> Client::FromEnvironment(absl::Duration timeout) {
  Settings loaded;
  if (const Problem problem = LoadSettings({}, loaded)) return absl::InvalidArgumentError(*problem);
  return Connect(loaded.options().collector, Credentials::Of(loaded.options()), timeout);
}

const std::string& Client::address() const { return connection_->address(); }

absl::StatusOr<v1::OpenDashboardResponse> Client::OpenDashboard(
    const v1::OpenDashboardRequest& request) const {
  return connection_->Call(connection_->dashboard(), &DashboardStub::OpenDashboard, request);
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus() const {
  return connection_->Call(connection_->admin(), &AdminStub::GetStatus, v1::GetStatusRequest());
}

absl::StatusOr<v1::GetMetricsResponse> Client::GetMetrics() const {
  return connection_->Call(connection_->admin(), &AdminStub::GetMetrics, v1::GetMetricsRequest());
}

absl::StatusOr<v1::ListAuditEntriesResponse> Client::ListAuditEntries(
    const v1::ListAuditEntriesRequest& request) const {
  return connection_->Call(connection_->admin(), &AdminStub::ListAuditEntries, request);
}

absl::StatusOr<v1::BackupSummary> Client::Backup(Receiver<std::string> receive) const {
  return connection_->Stream(connection_->admin(), &AdminStub::Backup, v1::BackupRequest(),
                             [&](const auto& response) { return receive(response.data()); });
}

absl::StatusOr<v1::ListProcessesResponse> Client::ListProcesses(
    const v1::ListProcessesRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::ListProcesses, request);
}

absl::StatusOr<v1::TopResponse> Client::Top(const v1::TopRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::Top, request);
}

absl::StatusOr<v1::FlameResponse> Client::Flame(const v1::FlameRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::Flame, request);
}

absl::StatusOr<v1::SnapshotsSummary> Client::ListSnapshots(
    const v1::ListSnapshotsRequest& request, Receiver<v1::SnapshotView> receive) const {
  return connection_->Stream(connection_->query(), &QueryStub::ListSnapshots, request,
                             [&](const auto& response) { return receive(response.snapshot()); });
}

absl::StatusOr<v1::GetFunctionResponse> Client::GetFunction(
    const v1::GetFunctionRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::GetFunction, request);
}

absl::StatusOr<v1::GroupSnapshotsResponse> Client::GroupSnapshots(
    const v1::GroupSnapshotsRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::GroupSnapshots, request);
}

absl::StatusOr<v1::DiffSnapshotsResponse> Client::DiffSnapshots(
    const v1::DiffSnapshotsRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::DiffSnapshots, request);
}

absl::StatusOr<v1::Explanation> Client::Explain(const v1::ExplainRequest& request,
                                                Receiver<v1::ExplainProgress> receive) const {
  return connection_->Stream(connection_->query(), &QueryStub::Explain, request,
                             [&](const auto& response) { return receive(response.progress()); });
}

absl::StatusOr<v1::GetSnapshotResponse> Client::GetSnapshot(
    const v1::GetSnapshotRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::GetSnapshot, request);
}

absl::StatusOr<v1::ListErrorsResponse> Client::ListErrors(
    const v1::ListErrorsRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::ListErrors, request);
}

absl::StatusOr<v1::ListCrashesResponse> Client::ListCrashes(
    const v1::ListCrashesRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::ListCrashes, request);
}

absl::StatusOr<v1::GetTimelineResponse> Client::GetTimeline(
    const v1::GetTimelineRequest& request) const {
  return connection_->Call(connection_->query(), &QueryStub::GetTimeline, request);
}

absl::StatusOr<v1::ExportSummary> Client::Export(const v1::ExportRequest& request,
                                                 Receiver<std::string> receive) const {
  return connection_->Stream(connection_->query(), &QueryStub::Export, request,
                             [&](const auto& response) { return receive(response.data()); });
}

absl::StatusOr<v1::RecordResponse> Client::Record(const v1::RecordRequest& request) const {
  return connection_->Call(connection_->control(), &ControlStub::Record, request,
                           absl::Nanoseconds(request.duration_ns()));
}

absl::StatusOr<v1::AddProbeResponse> Client::AddProbe(const v1::AddProbeRequest& request) const {
  return connection_->Call(connection_->control(), &ControlStub::AddProbe, request);
}

absl::StatusOr<v1::ProbeSummary> Client::FollowProbe(v1::FollowProbeRequest request,
                                                     Receiver<v1::FollowProbeResponse> receive,
                                                     Receiver<absl::Status> on_outage) const {
  absl::Time last_heard = absl::Now();
  absl::Status received;
  const auto pass = [&](const v1::FollowProbeResponse& response) {
    request.set_skip(request.skip() + (response.has_hit() ? 1 : 0));
    received = receive(response);
    last_heard = absl::Now();
    return received;
  };
  while (true) {
    absl::StatusOr<v1::ProbeSummary> summary =
        connection_->Stream(connection_->control(), &ControlStub::FollowProbe, request, pass);
    // A collector that is stopping cancels the calls that outlast its grace.
    const bool is_outage = received.ok() && (absl::IsUnavailable(summary.status()) ||
                                             absl::IsCancelled(summary.status()));
    if (!is_outage || absl::Now() - last_heard > connection_->timeout()) return summary;
    FRAMETAP_TRY(on_outage(summary.status()));
    absl::SleepFor(absl::Milliseconds(200));
    if (connection_->is_local()) FRAMETAP_TRY(EnsureLocalCollector());
  }
}

absl::StatusOr<v1::ListProbesResponse> Client::ListProbes(
    const v1::ListProbesRequest& request) const {
  return connection_->Call(connection_->control(), &ControlStub::ListProbes, request);
}

absl::StatusOr<v1::RemoveProbeResponse> Client::RemoveProbe(
    const v1::RemoveProbeRequest& request) const {
  return connection_->Call(connection_->control(), &ControlStub::RemoveProbe, request);
}

absl::StatusOr<v1::SetPausedResponse> Client::SetPaused(const v1::SetPausedRequest& request) const {
  return connection_->Call(connection_->control(), &ControlStub::SetPaused, request);
}

}  // namespace frametap
