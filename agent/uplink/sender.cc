#include "agent/uplink/sender.h"

#include <grpcpp/client_context.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "absl/container/flat_hash_set.h"
#include "frametap/v1/ingest.grpc.pb.h"
#include "proto/wire/channel.h"
#include "proto/wire/local_collector.h"

namespace frametap::uplink {
namespace {

using Stream = grpc::ClientReaderWriter<v1::ConnectRequest, v1::ConnectResponse>;

constexpr auto kRetryPause = std::chrono::milliseconds(200);
// Forgetting which definitions were sent only means sending some twice.
constexpr size_t kMostRemembered = 1'000'000;

void WriteAll(Backlog& backlog, Stream& stream) {
  absl::flat_hash_set<uint64_t> defined;
  v1::ConnectRequest request;
  while (const std::shared_ptr<const Backlog::Item> item = backlog.NextToSend()) {
    if (defined.size() > kMostRemembered) defined.clear();
    request.clear_functions();
    for (const SharedFunction& function : item->functions) {
      if (defined.insert(function->id()).second) *request.add_functions() = *function;
    }
    if (!request.mutable_batch()->ParseFromString(item->batch) || !stream.Write(request)) return;
  }
}

// Returns why the stream ended.
std::string RunStream(const std::shared_ptr<grpc::Channel>& channel, Backlog& backlog,
                      const CommandHandler& on_command) {
  grpc::ClientContext context;
  const std::unique_ptr<Stream> stream = v1::IngestService::NewStub(channel)->Connect(&context);
  backlog.Connect();
  std::thread writer([&] { WriteAll(backlog, *stream); });
  for (v1::ConnectResponse response; stream->Read(&response);) {
    if (response.has_command()) on_command(response.command());
    if (response.has_acknowledgement() && !backlog.Acknowledge(response.acknowledgement())) {
      context.TryCancel();
    }
  }
  backlog.Disconnect();
  writer.join();
  return stream->Finish().error_message();
}

}  // namespace

void SendForever(const std::string& collector, Backlog& backlog, const CommandHandler& on_command) {
  if (collector.empty()) {
    if (const absl::Status status = EnsureLocalCollector(); !status.ok()) {
      spdlog::error("{}", status.ToString());
    }
  }
  std::string last_trouble;
  absl::StatusOr<std::shared_ptr<grpc::Channel>> channel;
  while (true) {
    if (!channel.ok()) channel = OpenChannel(collector);
    const std::string trouble =
        channel.ok() ? RunStream(*channel, backlog, on_command) : channel.status().ToString();
    if (trouble != std::exchange(last_trouble, trouble)) {
      spdlog::warn("not connected to the collector: {}", trouble);
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

}  // namespace frametap::uplink
