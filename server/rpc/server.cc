#include "server/rpc/server.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "frametap/v1/control.grpc.pb.h"
#include "frametap/v1/ingest.grpc.pb.h"
#include "frametap/v1/query.grpc.pb.h"
#include "proto/host/home.h"
#include "proto/wire/channel.h"
#include "proto/wire/status.h"
#include "server/access/audit.h"
#include "server/control/explainer.h"
#include "server/control/recorder.h"
#include "server/ingest/metrics.h"
#include "server/query/answers.h"
#include "server/query/crashes.h"
#include "server/query/timeline.h"
#include "server/rpc/admin_service.h"
#include "server/rpc/dashboard_service.h"
#include "server/rpc/gate.h"
#include "server/rpc/health.pb.h"
#include "server/rpc/ingest_stream.h"
#include "server/rpc/replies.h"

namespace frametap {
namespace {

using grpc::ServerContext;

constexpr std::chrono::seconds kShutdownGrace(1);
// Each call but ingest has one, for as long as it lasts.
constexpr int kMaxThreads = 512;
// Beside the home's socket, and as private. It stands in for gRPC's in-process transport, on which
// a call cannot be refused before its handler runs.
constexpr std::string_view kGatewaySuffix = "-gateway";

class QueryService final : public v1::QueryService::Service {
 public:
  QueryService(Store& store, ProbeDesk& desk, const Gate& gate)
      : store_(store), desk_(desk), gate_(gate) {}

  grpc::Status ListProcesses(ServerContext* context, const v1::ListProcessesRequest* request,
                             v1::ListProcessesResponse* response) override {
    return Reply(frametap::ListProcesses(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status Top(ServerContext* context, const v1::TopRequest* request,
                   v1::TopResponse* response) override {
    return Reply(frametap::Top(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status Flame(ServerContext* context, const v1::FlameRequest* request,
                     v1::FlameResponse* response) override {
    return Reply(frametap::Flame(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status ListSnapshots(ServerContext* context, const v1::ListSnapshotsRequest* request,
                             grpc::ServerWriter<v1::ListSnapshotsResponse>* writer) override {
    return ToGrpc(
        frametap::ListSnapshots(store_, *request, WhenCancelled(context), WritingTo(writer)));
  }
  grpc::Status GetSnapshot(ServerContext* /*context*/, const v1::GetSnapshotRequest* request,
                           v1::GetSnapshotResponse* response) override {
    return Reply(frametap::GetSnapshot(store_, *request), response);
  }
  grpc::Status GetFunction(ServerContext* context, const v1::GetFunctionRequest* request,
                           v1::GetFunctionResponse* response) override {
    return Reply(frametap::GetFunction(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status GroupSnapshots(ServerContext* context, const v1::GroupSnapshotsRequest* request,
                              v1::GroupSnapshotsResponse* response) override {
    return Reply(frametap::GroupSnapshots(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status DiffSnapshots(ServerContext* context, const v1::DiffSnapshotsRequest* request,
                             v1::DiffSnapshotsResponse* response) override {
    return Reply(frametap::DiffSnapshots(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                       grpc::ServerWriter<v1::ExplainResponse>* writer) override {
    const auto add_probe =
        [&](const v1::AddProbeRequest& addition) -> absl::StatusOr<v1::AddProbeResponse> {
      FRAMETAP_ASSIGN(const Caller caller, gate_.CallerOf(*context));
      FRAMETAP_TRY(caller.Require(Role::kProbe));
      return Audited(caller, addition, [&] { return desk_.Add(addition, WhenCancelled(context)); });
    };
    return ToGrpc(frametap::Explain(store_, desk_, *request, add_probe, WhenCancelled(context),
                                    WritingTo(writer)));
  }
  grpc::Status GetTimeline(ServerContext* context, const v1::GetTimelineRequest* request,
                           v1::GetTimelineResponse* response) override {
    return Reply(frametap::GetTimeline(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status ListErrors(ServerContext* context, const v1::ListErrorsRequest* request,
                          v1::ListErrorsResponse* response) override {
    return Reply(frametap::ListErrors(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status ListCrashes(ServerContext* context, const v1::ListCrashesRequest* request,
                           v1::ListCrashesResponse* response) override {
    return Reply(frametap::ListCrashes(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status Export(ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return ToGrpc(frametap::Export(store_, *request, WhenCancelled(context), WritingTo(writer)));
  }

 private:
  Store& store_;
  ProbeDesk& desk_;
  const Gate& gate_;
};

class ControlService final : public v1::ControlService::Service {
 public:
  ControlService(Store& store, Switchboard& switchboard, ProbeDesk& desk, const Gate& gate)
      : gate_(gate), recorder_(store, switchboard), desk_(desk) {}

  grpc::Status Record(ServerContext* context, const v1::RecordRequest* request,
                      v1::RecordResponse* response) override {
    const auto act = [&] { return recorder_.Record(*request, WhenCancelled(context)); };
    return Reply(Audited(gate_.CallerOf(*context), *request, act), response);
  }
  grpc::Status AddProbe(ServerContext* context, const v1::AddProbeRequest* request,
                        v1::AddProbeResponse* response) override {
    const auto act = [&] { return desk_.Add(*request, WhenCancelled(context)); };
    return Reply(Audited(gate_.CallerOf(*context), *request, act), response);
  }
  grpc::Status FollowProbe(ServerContext* context, const v1::FollowProbeRequest* request,
                           grpc::ServerWriter<v1::FollowProbeResponse>* writer) override {
    return ToGrpc(desk_.Follow(*request, WhenCancelled(context), WritingTo(writer)));
  }
  grpc::Status ListProbes(ServerContext* context, const v1::ListProbesRequest* request,
                          v1::ListProbesResponse* response) override {
    return Reply(desk_.List(*request, WhenCancelled(context)), response);
  }
  grpc::Status RemoveProbe(ServerContext* context, const v1::RemoveProbeRequest* request,
                           v1::RemoveProbeResponse* response) override {
    const auto act = [&] { return desk_.Remove(*request, WhenCancelled(context)); };
    return Reply(Audited(gate_.CallerOf(*context), *request, act), response);
  }
  grpc::Status SetPaused(ServerContext* context, const v1::SetPausedRequest* request,
                         v1::SetPausedResponse* response) override {
    const auto act = [&] { return desk_.SetPaused(*request, WhenCancelled(context)); };
    return Reply(Audited(gate_.CallerOf(*context), *request, act), response);
  }

 private:
  const Gate& gate_;
  Recorder recorder_;
  ProbeDesk& desk_;
};

class IngestService final
    : public v1::IngestService::WithRawCallbackMethod_Connect<v1::IngestService::Service> {
 public:
  IngestService(Store& store, Switchboard& switchboard, ProbeBoard& board)
      : switchboard_(switchboard), board_(board), committer_(store) {}

  grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* Connect(
      grpc::CallbackServerContext* /*context*/) override {
    const auto stream = std::make_shared<IngestStream>(
        committer_, census_, switchboard_, board_, [this](IngestStream* done) {
          const std::lock_guard lock(mutex_);
          streams_.erase(done);
          metrics::Set(metrics::Gauge::kIngestStreams, static_cast<double>(streams_.size()));
        });
    {
      const std::lock_guard lock(mutex_);
      streams_[stream.get()] = stream;
      metrics::Set(metrics::Gauge::kIngestStreams, static_cast<double>(streams_.size()));
    }
    stream->Start();
    return stream.get();
  }

  void CloseStreams() {
    std::unique_lock lock(mutex_);
    const auto streams = streams_;
    lock.unlock();
    for (const auto& [key, stream] : streams) {
      stream->Close({grpc::StatusCode::UNAVAILABLE, "the collector is stopping"});
    }
  }

 private:
  Switchboard& switchboard_;
  ProbeBoard& board_;
  std::mutex mutex_;
  absl::flat_hash_map<IngestStream*, std::shared_ptr<IngestStream>> streams_;
  Census census_{{}};
  Committer committer_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Store& store, const Retention& retention, Access& access)
      : gate_(access),
        board_(store, switchboard_),
        desk_(store, switchboard_, board_),
        ingest_(store, switchboard_, board_),
        query_(store, desk_, gate_),
        control_(store, switchboard_, desk_, gate_),
        admin_(NewAdminService(store, retention, access, gate_)),
        dashboard_(access, gate_) {}

  absl::Status Serve(const std::vector<std::string>& addresses, const std::string& http_address) {
    FRAMETAP_TRY(board_.Start());
    grpc::EnableDefaultHealthCheckService(true);
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    gate_.Install(builder, "unix:" + HomeSocketPath());  // gRPC replaces one that was left behind.
    gate_.Listen(builder, GatewayAddress());
    for (const std::string& address : addresses) gate_.Listen(builder, address);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 3 * kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3 * kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMs / 2);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    // Two collectors that shared a port would each get some of the agents.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.RegisterService(&ingest_).RegisterService(&query_).RegisterService(&control_);
    builder.RegisterService(admin_.get()).RegisterService(&dashboard_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(
          "cannot listen. Check that no other program uses an address given with --listen, and "
          "that each socket's folder exists and can be written");
    }
    for (const char* service :
         {v1::IngestService::service_full_name(), v1::QueryService::service_full_name(),
          v1::ControlService::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    return dashboard_.Start(InProcessChannel(), http_address);
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(GatewayAddress(), grpc::InsecureChannelCredentials(),
                                     arguments);
  }

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    server_->GetHealthCheckService()->Shutdown();
    dashboard_.Close();
    desk_.Close();
    ingest_.CloseStreams();
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

 private:
  static std::string GatewayAddress() {
    return "unix:" + HomeSocketPath() + std::string(kGatewaySuffix);
  }

  Gate gate_;
  Switchboard switchboard_;
  ProbeBoard board_;
  ProbeDesk desk_;
  IngestService ingest_;
  QueryService query_;
  ControlService control_;
  std::unique_ptr<grpc::Service> admin_;
  DashboardService dashboard_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Store& store, const Retention& retention, Access& access,
    const std::vector<std::string>& addresses, const std::string& http_address) {
  for (const std::string& address : addresses) FRAMETAP_TRY(access.CheckListener(address));
  KeepGrpcRunning();
  auto server = std::make_unique<GrpcServer>(store, retention, access);
  FRAMETAP_TRY(server->Serve(addresses, http_address));
  return server;
}

}  // namespace frametap
