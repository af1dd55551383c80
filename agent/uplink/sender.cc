#include "agent/uplink/sender.h"

#include <grpcpp/client_context.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "frametap/v1/ingest.grpc.pb.h"
#include "proto/wire/channel.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"

namespace frametap::uplink {
namespace {

using Stream = grpc::ClientReaderWriter<v1::ConnectRequest, v1::ConnectResponse>;

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kShortestPause(200);
constexpr std::chrono::milliseconds kLongestPause(1000);
// Trying again costs the collector a handshake, and only a person can mend this.
constexpr std::chrono::milliseconds kPauseAfterDenial(3000);
// The collector expires a definition that has not been sent for longer than its data is kept.
constexpr std::chrono::minutes kLongestMemory(30);
// Forgetting which definitions were sent only means sending some twice.
constexpr size_t kMostRemembered = 1'000'000;

void WriteAll(Backlog& backlog, Stream& stream) {
  absl::flat_hash_set<uint64_t> defined;
  v1::ConnectRequest request;
  Clock::time_point forgotten = Clock::now();
  while (const std::shared_ptr<const Backlog::Item> item = backlog.NextToSend()) {
    if (defined.size() > kMostRemembered || Clock::now() - forgotten > kLongestMemory) {
      defined.clear();
      forgotten = Clock::now();
    }
    request.clear_functions();
    for (const SharedFunction& function : item->functions) {
      if (defined.insert(function->id()).second) *request.add_functions() = *function;
    }
    if (!request.mutable_batch()->ParseFromString(item->batch) || !stream.Write(request)) return;
  }
}

// Returns why the stream ended. Calls `on_answer` if the collector accepts it.
absl::Status RunStream(const std::string& collector, const Credentials& credentials,
                       Backlog& backlog, const CommandHandler& on_command,
                       absl::FunctionRef<void()> on_answer) {
  FRAMETAP_ASSIGN(const auto channel, OpenChannel(collector, credentials));
  grpc::ClientContext context;
  const std::unique_ptr<Stream> stream = v1::IngestService::NewStub(channel)->Connect(&context);
  backlog.Connect();
  std::thread writer([&] { WriteAll(backlog, *stream); });
  for (v1::ConnectResponse response; stream->Read(&response);) {
    on_answer();
    if (response.has_command()) on_command(response.command());
    if (response.has_acknowledgement() && !backlog.Acknowledge(response.acknowledgement())) {
      context.TryCancel();
    }
  }
  backlog.Disconnect();
  writer.join();
  const grpc::Status status = stream->Finish();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace

void SendForever(const std::string& collector, const Credentials& credentials, Backlog& backlog,
                 const CommandHandler& on_command) {
  if (collector.empty()) {
    if (const absl::Status status = EnsureLocalCollector(); !status.ok()) {
      spdlog::error("{}", status.ToString());
    }
  }
  const std::string name = collector.empty() ? "the local collector" : collector;
  absl::Status trouble;
  auto pause = kShortestPause;
  const auto on_answer = [&] {
    if (!std::exchange(trouble, absl::OkStatus()).ok()) spdlog::info("connected to {}", name);
    pause = kShortestPause;
  };
  while (true) {
    const absl::Status end = RunStream(collector, credentials, backlog, on_command, on_answer);
    if (std::exchange(trouble, end) != end) {
      const std::string cause(end.message());
      const bool advise = absl::IsUnavailable(end) && !collector.empty();
      spdlog::warn("not connected to {}: {}{}", name, cause,
                   advise ? ". " + AdviceOnOutage(collector, credentials, cause) : "");
    }
    const bool denied = absl::IsUnauthenticated(end) || absl::IsPermissionDenied(end);
    std::this_thread::sleep_for(denied ? kPauseAfterDenial : pause);
    if (!collector.empty()) pause = std::min(2 * pause, kLongestPause);
  }
}

}  // namespace frametap::uplink
