#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "server/control/probe_board.h"
#include "server/control/switchboard.h"
#include "server/ingest/census.h"
#include "server/ingest/committer.h"

namespace frametap {

// One uplink's stream. It takes no thread, and stops reading while too much is unacknowledged.
// It reads bytes, since gRPC would end the stream with no reason at a message it cannot parse.
//
// Thread-safe. It is owned by a shared_ptr, one of which must live until `on_done` is called.
class IngestStream final : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
                           public CommandLine,
                           public std::enable_shared_from_this<IngestStream> {
 public:
  IngestStream(Committer& committer, Census& census, Switchboard& switchboard, ProbeBoard& board,
               std::function<void(IngestStream*)> on_done)
      : committer_(committer),
        census_(census),
        switchboard_(switchboard),
        board_(board),
        on_done_(std::move(on_done)) {}

  void Start();
  // Reads no more, acknowledges what it has read, and ends with the first status that it is given.
  void Close(const grpc::Status& status);
  void Send(const v1::Command& command) override;

 private:
  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnDone() override;

  absl::Status Parse(v1::ConnectRequest& request);
  // Removes what must not be stored, and says why.
  absl::Status Admit(v1::ConnectRequest& request);
  void Route(const v1::Batch& batch);
  void OnCommitted(const absl::Status& status, const std::optional<v1::ConnectResponse>& response);
  // These need `mutex_`. Advance() starts whatever can now start.
  void Queue(const v1::ConnectResponse& response);
  void Abandon(const grpc::Status& status);
  void Advance();

  Committer& committer_;
  Census& census_;
  Switchboard& switchboard_;
  ProbeBoard& board_;
  const std::function<void(IngestStream*)> on_done_;
  // Only the read's reaction and OnDone() use these, and they never overlap.
  grpc::ByteBuffer incoming_;
  absl::flat_hash_set<uint64_t> agents_;

  std::mutex mutex_;
  std::deque<grpc::ByteBuffer> outgoing_;  // The first is the one being written.
  size_t uncommitted_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool abandoned_ = false;
  bool finished_ = false;
  std::optional<grpc::Status> closing_;
};

}  // namespace frametap
