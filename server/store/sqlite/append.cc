#include "server/store/sqlite/append.h"

#include <set>

#include "absl/time/clock.h"
#include "server/store/sqlite/crashes.h"
#include "server/store/sqlite/errors.h"
#include "server/store/sqlite/profiles.h"
#include "server/store/sqlite/schema.h"
#include "server/store/sqlite/snapshot_runs.h"

namespace frametap::sqlite {
namespace {

// Notes that the batch has come, and returns whether it is new. Sequence numbers are kept as runs,
// so an agent that loses no batch takes one row.
absl::StatusOr<bool> ClaimSequence(Connection& connection, const v1::Batch& batch) {
  const uint64_t agent = batch.process().agent_id();
  const uint64_t sequence = batch.sequence();
  uint64_t first = sequence;
  bool is_new = true;
  const auto inspect = [&](const Row& run) {
    is_new = run.Unsigned(1) < sequence;
    if (run.Unsigned(1) + 1 == sequence) first = run.Unsigned(0);
    return false;
  };
  FRAMETAP_TRY(connection.Each(
      "SELECT first, last FROM sequences WHERE agent = ? AND first <= ? ORDER BY first DESC",
      inspect, agent, sequence));
  if (is_new) {
    FRAMETAP_TRY(connection.Run("REPLACE INTO sequences VALUES (?, ?, ?)", agent, first, sequence));
  }
  return is_new;
}

absl::Status UpdateAgent(Connection& connection, const v1::Batch& batch, int64_t series) {
  const v1::Process& process = batch.process();
  return connection.Run(
      "REPLACE INTO agents SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10"
      " WHERE NOT EXISTS (SELECT 1 FROM agents WHERE id = ?1 AND sequence > ?4)",
      process.agent_id(), process.service(), series, batch.sequence(), batch.status().ended(),
      process.start_unix_ns(), batch.made_unix_ns(), absl::GetCurrentTimeNanos(),
      Blob{process.SerializeAsString()}, Blob{batch.status().SerializeAsString()});
}

absl::Status AddToRecording(Connection& connection, uint64_t recording, uint64_t agent,
                            const RecordingPart& part) {
  return connection.Run(
      "INSERT INTO recording_parts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (recording, agent)"
      " DO UPDATE SET events = events + ?3, bytes = bytes + ?4, finished = finished OR ?5",
      recording, agent, part.events, part.bytes, part.finished);
}

absl::Status InsertTraceBlocks(Connection& connection, const v1::Batch& batch, int64_t series) {
  const uint64_t agent = batch.process().agent_id();
  int position = 0;
  for (const v1::TraceBlock& block : batch.trace_blocks()) {
    const std::string bytes = block.SerializeAsString();
    FRAMETAP_TRY(connection.Run(
        "INSERT INTO trace_blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        batch.process().service(), series, block.recording_id(), agent, block.thread_id(),
        batch.sequence(), position++, block.start_unix_ns(), block.end_unix_ns(), Blob{bytes}));
    FRAMETAP_TRY(AddToRecording(connection, block.recording_id(), agent,
                                {.events = block.event_count(), .bytes = bytes.size()}));
  }
  for (const uint64_t recording : batch.finished_recordings()) {
    FRAMETAP_TRY(AddToRecording(connection, recording, agent, {.finished = true}));
  }
  return absl::OkStatus();
}

absl::Status InsertGaps(Connection& connection, const v1::Batch& batch, int64_t series) {
  int position = 0;
  for (const v1::Gap& gap : batch.gaps()) {
    FRAMETAP_TRY(connection.Run("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                batch.process().service(), gap.reason(), gap.end_unix_ns(),
                                batch.process().agent_id(), batch.sequence(), position++, series,
                                gap.start_unix_ns(), gap.count()));
  }
  return absl::OkStatus();
}

absl::Status AppendBatch(Connection& connection, const v1::Batch& batch, std::set<Slot>& touched) {
  FRAMETAP_ASSIGN(const bool is_new, ClaimSequence(connection, batch));
  if (!is_new) {
    // This write also forces a sync: the first copy's may have been cut short by SIGKILL.
    return connection.Run("UPDATE agents SET received_ns = ? WHERE id = ?",
                          absl::GetCurrentTimeNanos(), batch.process().agent_id());
  }
  FRAMETAP_ASSIGN(const int64_t series, SeriesOf(connection, batch.process()));
  FRAMETAP_TRY(UpdateAgent(connection, batch, series));
  FRAMETAP_TRY(InsertWindows(connection, batch, series, touched));
  FRAMETAP_TRY(InsertSnapshots(connection, batch, series));
  FRAMETAP_TRY(InsertErrorReports(connection, batch, series));
  FRAMETAP_TRY(InsertTraceBlocks(connection, batch, series));
  FRAMETAP_TRY(InsertCrash(connection, batch, series));
  return InsertGaps(connection, batch, series);
}

}  // namespace

absl::Status AppendRequests(Connection& connection,
                            std::span<const v1::ConnectRequest* const> requests) {
  std::set<Slot> touched;
  const int64_t now = absl::GetCurrentTimeNanos();
  for (const v1::ConnectRequest* request : requests) {
    for (const v1::Function& function : request->functions()) {
      FRAMETAP_TRY(
          connection.Run("INSERT INTO functions VALUES (?1, ?2, ?3) ON CONFLICT (id)"
                         " DO UPDATE SET defined_ns = ?3 WHERE defined_ns < ?3",
                         function.id(), Blob{function.SerializeAsString()}, now - now % kHourNs));
    }
    if (request->has_batch()) FRAMETAP_TRY(AppendBatch(connection, request->batch(), touched));
  }
  return InvalidateSlots(connection, touched);
}

}  // namespace frametap::sqlite
