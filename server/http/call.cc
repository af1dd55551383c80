#include "server/http/call.h"

#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <chrono>

#include "absl/strings/str_cat.h"

namespace frametap::http {
namespace {

using Codec = grpc::SerializationTraits<google::protobuf::Message>;

constexpr std::chrono::milliseconds kPatience(200);

}  // namespace

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor* type) {
  using google::protobuf::MessageFactory;
  return std::unique_ptr<google::protobuf::Message>(
      MessageFactory::generated_factory()->GetPrototype(type)->New());
}

Call::Call(const std::shared_ptr<grpc::Channel>& channel,
           const google::protobuf::MethodDescriptor& method, const std::string& authorization,
           const Message& request)
    : response_(NewMessage(method.output_type())) {
  const grpc::Slice bytes(request.SerializeAsString());
  request_ = grpc::ByteBuffer(&bytes, 1);
  context_.AddMetadata("authorization", authorization);
  stream_ = grpc::GenericStub(channel).PrepareCall(
      &context_, absl::StrCat("/", method.service()->full_name(), "/", method.name()), &queue_);
  stream_->StartCall(this);
  Await([] { return true; });
}

Call::~Call() {
  if (!status_) context_.TryCancel();
  while (Next([] { return false; }) != nullptr) continue;
  queue_.Shutdown();
  Await([] { return true; });
}

bool Call::Await(const IsWanted& is_wanted) {
  void* tag = nullptr;
  bool succeeded = false;
  while (queue_.AsyncNext(&tag, &succeeded, std::chrono::system_clock::now() + kPatience) ==
         grpc::CompletionQueue::TIMEOUT) {
    if (!is_wanted()) context_.TryCancel();
  }
  return succeeded;
}

const google::protobuf::Message* Call::Next(const IsWanted& is_wanted) {
  if (status_) return nullptr;
  if (request_.Valid()) {
    stream_->WriteLast(request_, {}, this);
    Await(is_wanted);  // If it fails, so does the read, and the status says why.
    request_.Clear();
  }
  grpc::ByteBuffer bytes;
  stream_->Read(&bytes, this);
  if (Await(is_wanted)) {
    if (Codec::Deserialize(&bytes, response_.get()).ok()) return response_.get();
    context_.TryCancel();
  }
  grpc::Status status;
  stream_->Finish(&status, this);
  Await(is_wanted);
  status_.emplace(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  return nullptr;
}

}  // namespace frametap::http
