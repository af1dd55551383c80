// Between a handler's gRPC types and the logic's, which knows no transport.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <string>

#include "absl/status/statusor.h"
#include "proto/model/value_quoting.h"

namespace frametap {

inline grpc::Status ToGrpc(const absl::Status& status) {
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
inline auto WhenCancelled(const grpc::ServerContext* context) {
  return [context] { return context->IsCancelled() ? absl::CancelledError() : absl::OkStatus(); };
}

template <typename Response>
auto WritingTo(grpc::ServerWriter<Response>* writer) {
  return [writer](const Response& response) {
    return writer->Write(response) ? absl::OkStatus() : absl::CancelledError();
  };
}

}  // namespace frametap
