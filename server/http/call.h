#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/generic/generic_stub.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace frametap::http {

// One call of any method that takes a single request. Destroying it cancels the call. Not
// thread-safe.
class Call {
 public:
  // Asked a few times a second during a wait. False cancels the call.
  using IsWanted = std::function<bool()>;

  // `authorization` is the header's value.
  Call(const std::shared_ptr<grpc::Channel>& channel,
       const google::protobuf::MethodDescriptor& method, const std::string& authorization,
       const google::protobuf::Message& request);
  ~Call();

  // The next response, until the next call of this. Null at the end; status() then says how it
  // went.
  const google::protobuf::Message* Next(const IsWanted& is_wanted);
  const absl::Status& status() const { return *status_; }

 private:
  using Message = google::protobuf::Message;

  // Waits for the one operation that is under way. Returns whether it succeeded.
  bool Await(const IsWanted& is_wanted);

  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer request_;  // Until it is sent.
  std::unique_ptr<Message> response_;
  std::optional<absl::Status> status_;
};

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor* type);

}  // namespace frametap::http
