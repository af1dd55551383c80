#pragma once

#include <array>
#include <memory>

#include "agent/buffer/reader.h"
#include "agent/uplink/backlog.h"
#include "agent/uplink/call_reporter.h"
#include "agent/uplink/error_counter.h"
#include "agent/uplink/function_table.h"
#include "agent/uplink/snapshot_joiner.h"
#include "agent/uplink/tick_scale.h"
#include "agent/uplink/verdict.h"
#include "proto/model/options.h"

namespace frametap::uplink {

// Reads one process's buffer, and makes its batches.
class Session {
 public:
  Session(std::unique_ptr<buffer::Reader> reader, Options options, Backlog& backlog,
          ProcessHandles process = {});

  uint64_t agent_id() const { return reader_->identity().agent_id; }

  // Returns once the process has gone and its last batch is in the backlog.
  void Run();

  // From one other thread.
  void Obey(const v1::Command& command);

 private:
  void Drain();
  bool ReadDefinitions();
  bool ReadMessage(buffer::MessageType type, std::string_view body);
  void CollectLosses();
  void NoteGap(v1::GapReason reason, uint64_t count);
  void Send();

  // session_end.cc
  void End();
  Evidence GatherEvidence();
  // The process is a container's first, and ends as soon as its data is delivered.
  bool IsAwaited() const;
  void ConfirmDelivery();

  const std::unique_ptr<buffer::Reader> reader_;
  const Options options_;
  Backlog& backlog_;
  ProcessWatch watch_;
  TickScale scale_;
  FunctionTable functions_;
  v1::Batch batch_;  // The next one.
  CallReporter calls_;
  SnapshotJoiner snapshots_;
  ErrorCounter errors_;
  bool urgent_ = false;
  std::array<uint64_t, buffer::kLossKinds> losses_{};
  // Anything found now happened after this.
  int64_t drained_unix_ns_;
  // When calls were last found to have gone unseen.
  uint64_t blind_ticks_ = 0;
  int64_t sent_ns_ = 0;
  int64_t window_ns_;
};

}  // namespace frametap::uplink
