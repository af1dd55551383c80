#include "server/store/sqlite/sqlite_store.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/store/sqlite/append.h"
#include "server/store/sqlite/crashes.h"
#include "server/store/sqlite/errors.h"
#include "server/store/sqlite/files.h"
#include "server/store/sqlite/profiles.h"
#include "server/store/sqlite/retention.h"
#include "server/store/sqlite/schema.h"
#include "server/store/sqlite/snapshots.h"

namespace frametap::sqlite {
namespace {

constexpr size_t kMaxIdleReaders = 4;

// One connection writes. Each read has one of its own, so reads and writes never wait for each
// other, and a visitor may call the store.
class SqliteStore final : public Store {
 public:
  SqliteStore(std::string path, std::unique_ptr<Connection> writer)
      : path_(std::move(path)), writer_(std::move(writer)) {}

  absl::Status Append(std::span<const v1::ConnectRequest* const> requests) override {
    return Write(Sync::kNow, [&](Connection& db) { return AppendRequests(db, requests); });
  }

  absl::Status Maintain(int64_t now_unix_ns, Interrupt interrupt) override {
    std::vector<Slot> slots;
    FRAMETAP_TRY(Read([&](Connection& db) { return Into(slots, DueSlots(db, now_unix_ns)); }));
    absl::Status first_failure;  // One damaged slot must not hold up the rest.
    for (const Slot& slot : slots) {
      FRAMETAP_TRY(interrupt());
      first_failure.Update(Rebuild(slot, interrupt));
    }
    return first_failure;
  }

  absl::Status Expire(const Retention& retention, int64_t now_unix_ns,
                      Interrupt interrupt) override {
    const auto write = [&](Body body) {
      FRAMETAP_TRY(interrupt());
      // The mutex is not fair, so those who wait for it are let in first.
      while (waiting_writers_ > 0) absl::SleepFor(absl::Milliseconds(1));
      return Write(Sync::kLater, body);
    };
    return WithReader([&](Connection& db) {
      return ApplyRetention(db, write, retention, now_unix_ns, retention_state_);
    });
  }

  absl::StatusOr<Expiry> ReadExpiry(const Filter& filter) override {
    Expiry expiry;
    FRAMETAP_TRY(Read([&](Connection& db) { return Into(expiry, ExpiryOf(db, filter)); }));
    return expiry;
  }

  absl::StatusOr<Usage> ReadUsage() override { return UsageOf(path_); }

  absl::Status Backup(Interrupt interrupt, Visitor<std::string_view> visit) override {
    const std::unique_lock lock(backup_mutex_, std::try_to_lock);
    if (!lock) return absl::FailedPreconditionError("a backup is under way. Wait for its end");
    return SendBackup(path_, interrupt, visit);
  }

  absl::Status PutAuditEntry(int64_t unix_ns, std::string_view service,
                             std::string_view entry) override {
    return Write(Sync::kNow, [&](Connection& db) {
      return db.Run("REPLACE INTO audit VALUES (?, ?, ?)", unix_ns, service, Blob{entry});
    });
  }

  absl::Status ScanAuditEntries(const Filter& filter, Visitor<std::string_view> visit) override {
    return WithReader([&](Connection& db) {
      return db.Each(
          "SELECT entry FROM audit WHERE ? IN ('', service) AND time_ns >= ? AND time_ns < ?"
          " ORDER BY time_ns DESC",
          [&](const Row& row) { return visit(row.Bytes(0)); }, filter.service, filter.since_unix_ns,
          filter.until_unix_ns);
    });
  }

  absl::StatusOr<std::vector<std::string>> ReadServices() override {
    return ReadStrings("SELECT DISTINCT service FROM series ORDER BY service");
  }

  absl::StatusOr<std::vector<Agent>> ReadAgents(const Filter& filter, AgentScope scope) override {
    std::vector<Agent> agents;
    const auto keep = [&agents](const Row& row) -> absl::StatusOr<bool> {
      FRAMETAP_TRY(CheckAgentCount(agents.size() + 1));
      Agent& agent = agents.emplace_back();
      FRAMETAP_TRY(Parse(row.Bytes(1), agent.process));
      FRAMETAP_TRY(Parse(row.Bytes(2), agent.status));
      agent.made_unix_ns = row.Integer(3);
      agent.received_unix_ns = row.Integer(4);
      return true;
    };
    FRAMETAP_TRY(EachMatching(filter,
                              "SELECT series, process, status, made_ns, received_ns FROM agents"
                              " WHERE service = ? AND made_ns >= ? AND start_ns < ? AND ended <= ?",
                              keep, scope == AgentScope::kAll));
    return agents;
  }

  absl::StatusOr<absl::flat_hash_map<uint64_t, v1::Function>> ReadFunctions(
      std::span<const uint64_t> ids) override {
    absl::flat_hash_map<uint64_t, v1::Function> functions;
    const auto keep = [&functions](const Row& row) -> absl::StatusOr<bool> {
      FRAMETAP_TRY(Parse(row.Bytes(1), functions[row.Unsigned(0)]));
      return true;
    };
    FRAMETAP_TRY(Read([&](Connection& db) {
      for (const uint64_t id : ids) {
        FRAMETAP_TRY(db.Each("SELECT id, function FROM functions WHERE id = ?", keep, id));
      }
      return absl::OkStatus();
    }));
    return functions;
  }

  absl::StatusOr<v1::Profile> MergeProfile(const Filter& filter, ProfileParts parts,
                                           Interrupt interrupt) override {
    v1::Profile sum;
    FRAMETAP_TRY(Read(
        [&](Connection& db) { return Into(sum, MergeWindows(db, filter, parts, interrupt)); }));
    return sum;
  }

  absl::Status ScanGaps(const Filter& filter, std::span<const v1::GapReason> reasons,
                        Visitor<uint64_t, v1::Gap> visit) override {
    v1::Gap gap;
    const auto pass = [&](const Row& row) {
      gap.set_start_unix_ns(row.Integer(2));
      gap.set_end_unix_ns(row.Integer(3));
      gap.set_count(row.Unsigned(4));
      return visit(row.Unsigned(1), gap);
    };
    for (const v1::GapReason reason : reasons) {
      gap.set_reason(reason);
      FRAMETAP_TRY(
          EachMatching(filter,
                       "SELECT series, agent, start_ns, end_ns, count FROM gaps"
                       " WHERE service = ? AND end_ns >= ? AND start_ns < ? AND reason = ?",
                       pass, reason));
    }
    return absl::OkStatus();
  }

  absl::Status ScanSnapshots(const Filter& filter, Visitor<v1::Snapshot> wanted,
                             Visitor<StoredSnapshot> visit) override {
    return WithReader(
        [&](Connection& db) { return sqlite::ScanSnapshots(db, filter, wanted, visit); });
  }

  absl::Status FindSnapshot(SnapshotId id, Visitor<StoredSnapshot> visit) override {
    return WithReader([&](Connection& db) { return sqlite::FindSnapshot(db, id, visit); });
  }

  absl::Status OpenHitLog(uint64_t probe_id, uint64_t max_hits) override {
    return Write(Sync::kLater, [&](Connection& db) {
      return db.Run("INSERT INTO hit_logs VALUES (?, ?, 0)", probe_id, max_hits);
    });
  }

  absl::StatusOr<uint64_t> CountHits(uint64_t probe_id) override {
    int64_t hits = 0;
    FRAMETAP_TRY(WithReader([&](Connection& db) {
      return Into(hits, db.Integer("SELECT hits FROM hit_logs WHERE probe = ?", probe_id));
    }));
    return hits;
  }

  absl::Status ScanHits(uint64_t probe_id, uint64_t skip, Visitor<StoredSnapshot> visit) override {
    return WithReader([&](Connection& db) { return sqlite::ScanHits(db, probe_id, skip, visit); });
  }

  absl::Status ScanErrorSums(const Filter& filter, Visitor<ErrorSum> visit) override {
    return Read([&](Connection& db) { return sqlite::ScanErrorSums(db, filter, visit); });
  }

  absl::Status ScanErrorSight(const Filter& filter, Visitor<ErrorSight> visit) override {
    return Read([&](Connection& db) { return sqlite::ScanErrorSight(db, filter, visit); });
  }

  absl::Status FindErrorExample(const Filter& filter, const v1::ErrorCount& error,
                                Visitor<StoredSnapshot> visit) override {
    return Read([&](Connection& db) { return sqlite::FindErrorExample(db, filter, error, visit); });
  }

  absl::StatusOr<uint64_t> ScanCrashes(const Filter& filter, Visitor<v1::Batch> visit) override {
    uint64_t count = 0;
    FRAMETAP_TRY(
        Read([&](Connection& db) { return Into(count, sqlite::ScanCrashes(db, filter, visit)); }));
    return count;
  }

  absl::Status ScanTraceBlocks(const Filter& filter, uint64_t recording_id,
                               Visitor<uint64_t, v1::TraceBlock> visit) override {
    std::vector<std::pair<int64_t, uint64_t>> found;
    const auto keep = [&found](const Row& row) {
      found.emplace_back(row.Integer(1), row.Unsigned(2));
      return true;
    };
    FRAMETAP_TRY(EachMatching(
        filter,
        "SELECT series, id, agent FROM trace_blocks WHERE service = ?1 AND end_ns >= ?2"
        " AND start_ns < ?3 AND ?4 IN (0, recording) ORDER BY agent, thread, sequence, position",
        keep, recording_id));
    // A read for each block, since one that lasted for a whole export would let the WAL grow.
    for (const auto& [id, agent] : found) {
      FRAMETAP_ASSIGN(const auto rows,
                      ReadStrings("SELECT block FROM trace_blocks WHERE id = ?", id));
      for (const std::string& bytes : rows) {
        v1::TraceBlock block;
        FRAMETAP_TRY(Parse(bytes, block));
        FRAMETAP_ASSIGN(const bool more, visit(agent, block));
        if (!more) return absl::OkStatus();
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<absl::flat_hash_map<uint64_t, RecordingPart>> ReadRecordingParts(
      uint64_t recording_id) override {
    absl::flat_hash_map<uint64_t, RecordingPart> parts;
    const auto keep = [&parts](const Row& row) {
      parts[row.Unsigned(0)] = {row.Unsigned(1), row.Unsigned(2), row.Integer(3) != 0};
      return true;
    };
    FRAMETAP_TRY(Read([&](Connection& db) {
      return db.Each(
          "SELECT agent, events, bytes, finished FROM recording_parts WHERE recording = ?", keep,
          recording_id);
    }));
    return parts;
  }

  absl::Status PutEntry(Registry registry, std::string_view service, uint64_t key,
                        std::string_view value) override {
    return Write(Sync::kNow, [&](Connection& db) {
      return db.Run("REPLACE INTO registry VALUES (?, ?, ?, ?, ?)", static_cast<int>(registry),
                    service, key, Blob{value}, absl::GetCurrentTimeNanos());
    });
  }

  absl::Status DeleteEntry(Registry registry, std::string_view service, uint64_t key) override {
    return Write(Sync::kNow, [&](Connection& db) {
      if (registry == Registry::kProbes) {
        FRAMETAP_TRY(db.Run("DELETE FROM hit_logs WHERE probe = ?", key));
        FRAMETAP_TRY(db.Run("DELETE FROM hit_runs WHERE probe = ?", key));
      }
      return db.Run("DELETE FROM registry WHERE kind = ? AND service = ? AND key = ?",
                    static_cast<int>(registry), service, key);
    });
  }

  absl::StatusOr<std::vector<std::string>> ReadEntries(Registry registry,
                                                       std::string_view service) override {
    return ReadStrings("SELECT value FROM registry WHERE kind = ? AND service = ?",
                       static_cast<int>(registry), service);
  }

 private:
  using Body = absl::FunctionRef<absl::Status(Connection&)>;
  enum class Sync { kNow, kLater };

  template <typename Value>
  static absl::Status Into(Value& target, absl::StatusOr<Value> result) {
    FRAMETAP_ASSIGN(target, std::move(result));
    return absl::OkStatus();
  }

  absl::Status Write(Sync sync, Body body) {
    ++waiting_writers_;
    const std::lock_guard lock(writer_mutex_);
    --waiting_writers_;
    FRAMETAP_TRY(writer_->RunScript(sync == Sync::kNow ? "PRAGMA synchronous = FULL"
                                                       : "PRAGMA synchronous = NORMAL"));
    return writer_->Write([&] { return body(*writer_); });
  }

  absl::StatusOr<std::unique_ptr<Connection>> TakeReader() {
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.empty()) return Connection::Open(path_);
    std::unique_ptr<Connection> reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
    return reader;
  }

  absl::Status WithReader(Body body) {
    FRAMETAP_ASSIGN(std::unique_ptr<Connection> reader, TakeReader());
    absl::Status status = body(*reader);
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.size() < kMaxIdleReaders) idle_readers_.push_back(std::move(reader));
    return status;
  }

  absl::Status Read(Body body) {
    return WithReader([&](Connection& db) { return db.Read([&] { return body(db); }); });
  }

  template <typename... Arguments>
  absl::StatusOr<std::vector<std::string>> ReadStrings(const char* sql,
                                                       const Arguments&... arguments) {
    std::vector<std::string> strings;
    const auto keep = [&strings](const Row& row) {
      strings.emplace_back(row.Bytes(0));
      return true;
    };
    FRAMETAP_TRY(Read([&](Connection& db) { return db.Each(sql, keep, arguments...); }));
    return strings;
  }

  // `sql` gives the series first, and takes the service, since, until and `argument`.
  absl::Status EachMatching(const Filter& filter, const char* sql, Connection::RowVisitor visit,
                            const auto& argument) {
    return Read([&](Connection& db) -> absl::Status {
      FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(db, filter));
      const auto pass = [&](const Row& row) {
        return series.contains(row.Integer(0)) ? visit(row) : true;
      };
      return db.Each(sql, pass, filter.service, filter.since_unix_ns, filter.until_unix_ns,
                     argument);
    });
  }

  absl::Status Rebuild(const Slot& slot, Interrupt interrupt) {
    SlotSums sums;
    FRAMETAP_TRY(Read([&](Connection& db) { return Into(sums, SumSlot(db, slot, interrupt)); }));
    // If a loss of power takes this back, the slot is stale again.
    return Write(Sync::kLater, [&](Connection& db) { return FillSlot(db, slot, sums); });
  }

  const std::string path_;
  RetentionState retention_state_;
  std::mutex backup_mutex_;
  std::atomic<int> waiting_writers_ = 0;
  std::mutex writer_mutex_;
  std::unique_ptr<Connection> writer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
};

absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path) {
  FRAMETAP_ASSIGN(std::unique_ptr<Connection> writer, Connection::Open(path));
  FRAMETAP_TRY(PrepareSchema(*writer));
  // Some builds would write zeros over all that expires.
  FRAMETAP_TRY(
      writer->RunScript("PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST"));
  RemoveUnsentBackup(path);
  return std::make_unique<SqliteStore>(path, std::move(writer));
}

}  // namespace
}  // namespace frametap::sqlite

namespace frametap {

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  absl::StatusOr<std::unique_ptr<Store>> store = sqlite::Open(path);
  if (store.ok()) return store;
  return absl::Status(store.status().code(),
                      absl::StrCat("cannot open the store ", path, ": ", store.status().message()));
}

}  // namespace frametap
