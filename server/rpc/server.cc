#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "frametap/v1/control.grpc.pb.h"
#include "frametap/v1/ingest.grpc.pb.h"
#include "frametap/v1/query.grpc.pb.h"
#include "proto/model/value_quoting.h"
#include "proto/wire/channel.h"
#include "proto/wire/status.h"
#include "server/control/probe_desk.h"
#include "server/control/recorder.h"
#include "server/query/answers.h"
#include "server/rpc/health.pb.h"
#include "server/rpc/ingest_stream.h"

namespace frametap {
namespace {

using grpc::ServerContext;

constexpr std::chrono::seconds kShutdownGrace(1);

grpc::Status ToGrpc(const absl::Status& status) {
  // A message travels in a header, which clients refuse if it is large. It may quote the request.
  constexpr size_t kMaxStatusBytes = 2000;
  std::string message;
  AppendValid(std::string(status.message().substr(0, kMaxStatusBytes)), message);
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> answer, Response* response) {
  if (!answer.ok()) return ToGrpc(answer.status());
  *response = *std::move(answer);
  return grpc::Status::OK;
}

// gRPC cancels a call at its deadline too.
auto WhenCancelled(const ServerContext* context) {
  return [context] { return context->IsCancelled() ? absl::CancelledError() : absl::OkStatus(); };
}

template <typename Response>
auto WritingTo(grpc::ServerWriter<Response>* writer) {
  return [writer](const Response& response) {
    return writer->Write(response) ? absl::OkStatus() : absl::CancelledError();
  };
}

class QueryService final : public v1::QueryService::Service {
 public:
  explicit QueryService(Store& store) : store_(store) {}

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
  grpc::Status ListErrors(ServerContext* context, const v1::ListErrorsRequest* request,
                          v1::ListErrorsResponse* response) override {
    return Reply(frametap::ListErrors(store_, *request, WhenCancelled(context)), response);
  }
  grpc::Status Export(ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return ToGrpc(frametap::Export(store_, *request, WhenCancelled(context), WritingTo(writer)));
  }

 private:
  Store& store_;
};

class ControlService final : public v1::ControlService::Service {
 public:
  ControlService(Store& store, Switchboard& switchboard, ProbeBoard& board)
      : recorder_(store, switchboard), desk_(store, switchboard, board) {}

  grpc::Status Record(ServerContext* context, const v1::RecordRequest* request,
                      v1::RecordResponse* response) override {
    return Reply(recorder_.Record(*request, WhenCancelled(context)), response);
  }
  grpc::Status AddProbe(ServerContext* context, const v1::AddProbeRequest* request,
                        v1::AddProbeResponse* response) override {
    return Reply(desk_.Add(*request, WhenCancelled(context)), response);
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
    return Reply(desk_.Remove(*request, WhenCancelled(context)), response);
  }
  grpc::Status SetPaused(ServerContext* context, const v1::SetPausedRequest* request,
                         v1::SetPausedResponse* response) override {
    return Reply(desk_.SetPaused(*request, WhenCancelled(context)), response);
  }

  void Close() { desk_.Close(); }

 private:
  Recorder recorder_;
  ProbeDesk desk_;
};

class IngestService final
    : public v1::IngestService::WithRawCallbackMethod_Connect<v1::IngestService::Service> {
 public:
  IngestService(Store& store, Switchboard& switchboard, ProbeBoard& board)
      : switchboard_(switchboard), board_(board), committer_(store) {}

  grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* Connect(
      grpc::CallbackServerContext* /*context*/) override {
    const auto stream = std::make_shared<IngestStream>(committer_, switchboard_, board_,
                                                       [this](IngestStream* done) {
                                                         const std::lock_guard lock(mutex_);
                                                         streams_.erase(done);
                                                       });
    {
      const std::lock_guard lock(mutex_);
      streams_[stream.get()] = stream;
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
  Committer committer_;
};

class GrpcServer final : public RpcServer {
 public:
  explicit GrpcServer(Store& store)
      : board_(store, switchboard_),
        ingest_(store, switchboard_, board_),
        query_(store),
        control_(store, switchboard_, board_) {}

  absl::Status Serve(const std::vector<std::string>& addresses) {
    FRAMETAP_TRY(board_.Start());
    grpc::EnableDefaultHealthCheckService(true);
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    for (const std::string& address : addresses) {
      builder.AddListeningPort(address, grpc::InsecureServerCredentials());
    }
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    // Two collectors that shared a port would each get some of the agents.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.RegisterService(&ingest_).RegisterService(&query_).RegisterService(&control_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(
          "cannot listen. Check that no other program uses an address given with --listen, and "
          "that "
          "each socket's folder exists and can be written");
    }
    for (const char* service :
         {v1::IngestService::service_full_name(), v1::QueryService::service_full_name(),
          v1::ControlService::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    server_->GetHealthCheckService()->Shutdown();
    control_.Close();
    ingest_.CloseStreams();
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

 private:
  Switchboard switchboard_;
  ProbeBoard board_;
  IngestService ingest_;
  QueryService query_;
  ControlService control_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    Store& store, const std::vector<std::string>& addresses) {
  KeepGrpcRunning();
  auto server = std::make_unique<GrpcServer>(store);
  FRAMETAP_TRY(server->Serve(addresses));
  return server;
}

}  // namespace frametap
