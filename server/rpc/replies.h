// Between a handler's gRPC types and the logic's, which knows no transport.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <ctime>
#include <string>
#include <utility>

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

// An Interrupt for one thread. gRPC cancels a call at its deadline too.
class WhenCancelled {
 public:
  explicit WhenCancelled(const grpc::ServerContext* context) : context_(context) {}

  absl::Status operator()() const {
    // Asking gRPC takes system calls, and scans ask for every row. This clock ticks in
    // milliseconds.
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (std::exchange(asked_ns_, now.tv_nsec) != now.tv_nsec) cancelled_ = context_->IsCancelled();
    return cancelled_ ? absl::CancelledError() : absl::OkStatus();
  }

 private:
  const grpc::ServerContext* context_;
  mutable int64_t asked_ns_ = -1;
  mutable bool cancelled_ = false;
};

template <typename Response>
auto WritingTo(grpc::ServerWriter<Response>* writer) {
  return [writer](const Response& response) {
    return writer->Write(response) ? absl::OkStatus() : absl::CancelledError();
  };
}

}  // namespace frametap
