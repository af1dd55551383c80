#include "server/store/sqlite/snapshot_runs.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

// A run ends once it is this large, which bounds what reading one snapshot costs.
constexpr size_t kRunBytes = size_t{256} << 10;

// One bare snapshot for each kind in the run, so that a scan can pass over it unread.
std::string KindsOf(const v1::Batch& run) {
  v1::Batch kinds;
  absl::flat_hash_set<std::tuple<uint64_t, uint32_t, v1::Trigger, uint64_t>> seen;
  for (const v1::Snapshot& each : run.snapshots()) {
    if (!seen.emplace(each.function_id(), each.line(), each.trigger(), each.probe_id()).second) {
      continue;
    }
    v1::Snapshot& kind = *kinds.add_snapshots();
    kind.set_function_id(each.function_id());
    kind.set_line(each.line());
    kind.set_trigger(each.trigger());
    kind.set_probe_id(each.probe_id());
  }
  return kinds.SerializeAsString();
}

class RunWriter {
 public:
  RunWriter(Connection& connection, const v1::Batch& batch, int64_t series)
      : connection_(connection),
        series_(series),
        batch_key_(BatchKey(batch.process().agent_id(), batch.sequence())) {
    *run_.mutable_process() = batch.process();
    run_.set_sequence(batch.sequence());
  }

  absl::Status Add(const v1::Snapshot& snapshot, int position) {
    FRAMETAP_ASSIGN(const bool admitted, Admit(snapshot.probe_id()));
    // A run has no holes, so that ids do not depend on what was left out.
    if (!admitted) return Flush();
    if (run_.snapshots().empty()) position_ = position;
    *run_.add_snapshots() = snapshot;
    if (snapshot.trigger() == v1::TRIGGER_ERROR) {
      FRAMETAP_TRY(connection_.Run("REPLACE INTO error_examples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                   run_.process().service(), snapshot.function_id(),
                                   snapshot.line(), snapshot.error_type(), EndOf(snapshot),
                                   batch_key_, position, series_));
    }
    bytes_ += snapshot.ByteSizeLong();
    return bytes_ < kRunBytes ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    if (run_.snapshots().empty()) return absl::OkStatus();
    const auto [earliest, latest] = std::minmax_element(
        run_.snapshots().begin(), run_.snapshots().end(),
        [](const v1::Snapshot& a, const v1::Snapshot& b) { return EndOf(a) < EndOf(b); });
    FRAMETAP_TRY(connection_.Run("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                                 run_.process().service(), series_, batch_key_, position_,
                                 EndOf(*earliest), EndOf(*latest), Blob{KindsOf(run_)},
                                 Blob{Pack(run_, Texture::kRepetitive)}));
    // The table has no row ids, so the run's stays the last one.
    for (const auto& [probe_id, hits] : run_hits_) {
      const uint64_t total = logs_[probe_id].hits;
      FRAMETAP_TRY(connection_.Run("INSERT INTO hit_runs VALUES (?, ?, ?, last_insert_rowid())",
                                   probe_id, total, hits));
      FRAMETAP_TRY(
          connection_.Run("UPDATE hit_logs SET hits = ? WHERE probe = ?", total, probe_id));
    }
    run_hits_.clear();
    run_.clear_snapshots();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  struct HitLog {
    bool is_open = false;
    uint64_t max_hits = 0;
    uint64_t hits = 0;
  };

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
  const uint64_t batch_key_;
  absl::flat_hash_map<uint64_t, HitLog> logs_;  // By probe, as is the next.
  absl::flat_hash_map<uint64_t, uint64_t> run_hits_;
  v1::Batch run_;
  int position_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

absl::Status InsertSnapshots(Connection& connection, const v1::Batch& batch, int64_t series) {
  if (batch.snapshots().empty()) return absl::OkStatus();
  RunWriter writer(connection, batch, series);
  for (int position = 0; position < batch.snapshots_size(); ++position) {
    FRAMETAP_TRY(writer.Add(batch.snapshots(position), position));
  }
  return writer.Flush();
}

}  // namespace frametap::sqlite
