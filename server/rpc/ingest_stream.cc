#include "server/rpc/ingest_stream.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"
#include "server/ingest/metrics.h"
#include "server/ingest/parts.h"
#include "server/ingest/validation.h"

namespace frametap {
namespace {

constexpr size_t kMaxUnacknowledged = 256;

}  // namespace

void IngestStream::Start() {
  const std::lock_guard lock(mutex_);
  Advance();
}

void IngestStream::Close(const grpc::Status& status) {
  const std::lock_guard lock(mutex_);
  if (!closing_) closing_ = status;
  Advance();
}

void IngestStream::Send(const v1::Command& command) {
  v1::ConnectResponse response;
  *response.mutable_command() = command;
  const std::lock_guard lock(mutex_);
  Queue(response);
  Advance();
}

void IngestStream::OnReadDone(bool ok) {
  if (!ok) return Close(grpc::Status::OK);
  Committer::Submission submission{.bytes = incoming_.Length()};
  v1::ConnectRequest& request = submission.request;
  if (const absl::Status status = Parse(request); !status.ok()) {
    LogWarning("ended a stream", status);
    return Close({grpc::StatusCode::INVALID_ARGUMENT, std::string(status.message())});
  }

  v1::ConnectResponse response;
  v1::Acknowledgement& acknowledgement = *response.mutable_acknowledgement();
  acknowledgement.set_agent_id(request.batch().process().agent_id());
  acknowledgement.set_sequence(request.batch().sequence());
  const bool has_batch = request.has_batch();
  if (const absl::Status verdict = Admit(request); !verdict.ok()) {
    acknowledgement.set_rejection(std::string(verdict.message()));
    metrics::Add(metrics::Counter::kBatchesRejected);
    LogWarning("rejected a batch", verdict,
               {{"agent", absl::StrFormat("%016x", acknowledgement.agent_id())},
                {"sequence", std::to_string(acknowledgement.sequence())}});
  }
  if (request.has_batch()) Route(request.batch());
  submission.done = [self = shared_from_this(),
                     response = has_batch ? std::optional(response) : std::nullopt](
                        const absl::Status& status) { self->OnCommitted(status, response); };

  const std::lock_guard lock(mutex_);
  reading_ = false;
  if (closing_) return;
  ++uncommitted_;
  committer_.Submit(std::move(submission));
  Advance();
}

absl::Status IngestStream::Parse(v1::ConnectRequest& request) {
  if (MayHaveTooManyParts(incoming_.Length())) {
    grpc::ProtoBufferReader reader(&incoming_);
    FRAMETAP_TRY(CountParts(reader));
  }
  grpc::ProtoBufferReader reader(&incoming_);
  if (request.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a message is not a ConnectRequest, or has a string that is not UTF-8");
}

absl::Status IngestStream::Admit(v1::ConnectRequest& request) {
  FRAMETAP_TRY(Screen(request));
  if (!request.has_batch()) return absl::OkStatus();
  absl::Status status = census_.Admit(request.batch(), absl::Now());
  if (!status.ok()) request.clear_batch();
  return status;
}

void IngestStream::Route(const v1::Batch& batch) {
  const uint64_t agent_id = batch.process().agent_id();
  if (batch.status().ended()) {
    agents_.erase(agent_id);
    switchboard_.Disconnect(agent_id, this);
  } else {
    agents_.insert(agent_id);
    if (switchboard_.Connect(batch.process(), shared_from_this())) {
      board_.Greet(batch.process(), *this);
    }
  }
}

void IngestStream::OnCommitted(const absl::Status& status,
                               const std::optional<v1::ConnectResponse>& response) {
  const std::lock_guard lock(mutex_);
  --uncommitted_;
  if (!status.ok()) {
    Abandon({grpc::StatusCode::UNAVAILABLE, "cannot store: " + std::string(status.message())});
  } else if (response) {
    Queue(*response);
  }
  Advance();
}

void IngestStream::OnWriteDone(bool ok) {
  const std::lock_guard lock(mutex_);
  writing_ = false;
  outgoing_.pop_front();
  if (!ok) {
    outgoing_.clear();
    Abandon(grpc::Status::CANCELLED);
  }
  Advance();
}

void IngestStream::OnDone() {
  const std::shared_ptr<IngestStream> self = shared_from_this();
  for (const uint64_t agent_id : agents_) switchboard_.Disconnect(agent_id, this);
  on_done_(this);
}

void IngestStream::Queue(const v1::ConnectResponse& response) {
  if (abandoned_ || finished_) return;
  const grpc::Slice bytes(response.SerializeAsString());
  outgoing_.emplace_back(&bytes, 1);
}

// Acknowledgements come in order, so none may follow a batch that failed.
void IngestStream::Abandon(const grpc::Status& status) {
  if (!abandoned_) closing_ = status;
  abandoned_ = true;
}

void IngestStream::Advance() {
  if (finished_) return;
  if (!writing_ && !outgoing_.empty()) {
    writing_ = true;
    StartWrite(&outgoing_.front());
  }
  const size_t owed = uncommitted_ + outgoing_.size();
  if (closing_) {
    finished_ = owed == 0;
    if (finished_) Finish(*closing_);
  } else if (!reading_ && (owed == 0 || (owed < kMaxUnacknowledged && !committer_.IsBusy()))) {
    // With nothing owed, nothing would wake the stream again, so it reads even if others wait.
    reading_ = true;
    StartRead(&incoming_);
  }
}

}  // namespace frametap
