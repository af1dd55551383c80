#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "absl/synchronization/notification.h"
#include "frametap/v1/dashboard.grpc.pb.h"
#include "server/http/listener.h"
#include "server/rpc/gate.h"

namespace frametap {

// Owns the HTTP port, and hands out sessions. Thread-safe.
class DashboardService final : public v1::DashboardService::Service {
 public:
  // Both must outlive it.
  DashboardService(Access& access, const Gate& gate) : access_(access), gate_(gate) {}

  // Call it once the gRPC server runs. With no `address`, a port opens only on OpenDashboard.
  absl::Status Start(std::shared_ptr<grpc::Channel> channel, const std::string& address);
  // Call it before the gRPC server stops.
  void Close();

  grpc::Status OpenDashboard(grpc::ServerContext* context, const v1::OpenDashboardRequest* request,
                             v1::OpenDashboardResponse* response) override;
  grpc::Status StartSession(grpc::ServerContext* context, const v1::StartSessionRequest* request,
                            v1::StartSessionResponse* response) override;
  grpc::Status EndSession(grpc::ServerContext* context, const v1::EndSessionRequest* request,
                          v1::EndSessionResponse* response) override;

 private:
  absl::StatusOr<v1::OpenDashboardResponse> Open(const grpc::ServerContext& context,
                                                 const v1::OpenDashboardRequest& request);
  absl::StatusOr<std::string> SessionFor(const grpc::ServerContext& context);
  // Needs `mutex_`.
  absl::Status Listen(const std::string& host, int port);

  Access& access_;
  const Gate& gate_;
  absl::Notification started_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;  // Null once closed.
  std::string host_;
  std::unique_ptr<http::Listener> listener_;
};

}  // namespace frametap
