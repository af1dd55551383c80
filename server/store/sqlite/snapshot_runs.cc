#include "server/store/sqlite/snapshot_runs.h"

#include "server/store/runs.h"
#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

class RunWriter {
 public:
  RunWriter(Connection& connection, int64_t series) : connection_(connection), series_(series) {}

  absl::Status Write(const v1::Batch& batch) {
    return SplitIntoRuns(
        batch, [this](uint64_t probe_id) { return Admit(probe_id); },
        [this](const SnapshotRun& run) { return Keep(run); });
  }

 private:
  struct HitLog {
    bool is_open = false;
    uint64_t max_hits = 0;
    uint64_t hits = 0;
  };

  absl::Status Keep(const SnapshotRun& run) {
    const auto& service = run.batch.process().service();
    uint32_t position = run.first.index;
    for (const v1::Snapshot& snapshot : run.batch.snapshots()) {
      if (snapshot.trigger() == v1::TRIGGER_ERROR) {
        FRAMETAP_TRY(connection_.Run("REPLACE INTO error_examples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                     service, snapshot.function_id(), snapshot.line(),
                                     snapshot.error_type(), EndOf(snapshot), run.first.batch_key,
                                     position, series_));
      }
      ++position;
    }
    FRAMETAP_TRY(connection_.Run(
        "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", service, series_,
        run.first.batch_key, run.first.index, run.earliest_ns, run.latest_ns,
        Blob{KindsOf(run.batch).SerializeAsString()}, Blob{Pack(run.batch, Texture::kRepetitive)}));
    // The table has no row ids, so the run's stays the last one.
    for (const auto& [probe_id, hits] : run_hits_) {
      const uint64_t total = logs_[probe_id].hits;
      FRAMETAP_TRY(connection_.Run("INSERT INTO hit_runs VALUES (?, ?, ?, last_insert_rowid())",
                                   probe_id, total, hits));
      FRAMETAP_TRY(
          connection_.Run("UPDATE hit_logs SET hits = ? WHERE probe = ?", total, probe_id));
    }
    run_hits_.clear();
    return absl::OkStatus();
  }

  // Counts a hit, unless the probe has had all that it may.
  absl::StatusOr<bool> Admit(uint64_t probe_id) {
    const auto [entry, is_new] = logs_.try_emplace(probe_id);
    HitLog& log = entry->second;
    if (is_new) {
      const auto read = [&log](const Row& row) {
        log = {true, row.Unsigned(0), row.Unsigned(1)};
        return false;
      };
      FRAMETAP_TRY(
          connection_.Each("SELECT max_hits, hits FROM hit_logs WHERE probe = ?", read, probe_id));
    }
    if (!log.is_open) return true;
    if (log.max_hits != 0 && log.hits >= log.max_hits) return false;
    ++log.hits;
    ++run_hits_[probe_id];
    return true;
  }

  Connection& connection_;
  const int64_t series_;
  absl::flat_hash_map<uint64_t, HitLog> logs_;  // By probe, as is the next.
  absl::flat_hash_map<uint64_t, uint64_t> run_hits_;
};

}  // namespace

absl::Status InsertSnapshots(Connection& connection, const v1::Batch& batch, int64_t series) {
  return RunWriter(connection, series).Write(batch);
}

}  // namespace frametap::sqlite
