#include "server/store/sqlite/retention.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/store/sqlite/profiles.h"
#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

// By tier: the age at which its slots take the place of what is under them.
constexpr std::array<int64_t, kSlotNs.size()> kCoarseAgeNs = {
    0, kAgeOfMinutesNs, kAgeOfMinutesNs, kAgeOfMinutesNs, kAgeOfTenMinutesNs, kAgeOfHoursNs};
// However full the store is, the latest data stays.
constexpr int64_t kLeastAgeNs = kMinuteNs;
// The rest is for the WAL, and for what comes between two calls.
constexpr double kFullShare = 0.9;
constexpr double kRecordingsShare = 0.25;
constexpr double kAgeStep = 0.9;

// How to expire one kind of row. Both statements take the service, a time and `part`.
struct Sweep {
  // The time of the latest of the next few rows from before the time, plus one. None if it is null.
  const char* step;
  const char* remove;  // Those before the time.
};

#define FRAMETAP_SWEEP(table, where, time, rows)                                            \
  Sweep{"SELECT max(t) + 1 FROM (SELECT " time " t FROM " table " WHERE service = ?1" where \
        " AND " time " < ?2 ORDER BY t LIMIT " #rows ")",                                   \
        "DELETE FROM " table " WHERE service = ?1" where " AND " time " < ?2"}

// The numbers of rows keep a transaction to some milliseconds.
constexpr Sweep kProfiles = FRAMETAP_SWEEP("profiles", " AND tier = ?3", "time_ns", 100);
constexpr Sweep kErrorSums = FRAMETAP_SWEEP("error_sums", " AND tier = ?3", "time_ns", 2000);
constexpr Sweep kGaps = FRAMETAP_SWEEP("gaps", " AND reason = ?3", "end_ns", 2000);
constexpr Sweep kTraceBlocks = FRAMETAP_SWEEP("trace_blocks", "", "end_ns", 8);
constexpr Sweep kSnapshots = FRAMETAP_SWEEP("snapshots", "", "latest_ns", 100);
constexpr std::array kOtherData = {FRAMETAP_SWEEP("error_examples", "", "end_ns", 2000),
                                   FRAMETAP_SWEEP("error_sight", "", "end_ns", 2000),
                                   FRAMETAP_SWEEP("crashes", "", "time_ns", 100), kSnapshots,
                                   kTraceBlocks};
constexpr Sweep kAgents = FRAMETAP_SWEEP("agents", "", "made_ns", 500);
#undef FRAMETAP_SWEEP

absl::Status NoteHorizon(Connection& db, std::string_view service, int64_t kind, int64_t time_ns) {
  return db.Run(
      "INSERT INTO horizons VALUES (?1, ?2, ?3) ON CONFLICT (service, kind)"
      " DO UPDATE SET time_ns = max(time_ns, ?3)",
      service, kind, time_ns);
}

// Deletes the rows that point at those which `sweep` is about to. Their ids may be used again.
absl::Status RemoveDependants(Connection& db, const Sweep& sweep, std::string_view service,
                              int64_t before) {
  if (sweep.remove == kSnapshots.remove) {
    return db.Run(
        "DELETE FROM hit_runs WHERE run IN"
        " (SELECT id FROM snapshots WHERE service = ? AND latest_ns < ?)",
        service, before);
  }
  if (sweep.remove != kAgents.remove) return absl::OkStatus();
  return db.Run(
      "DELETE FROM sequences WHERE agent IN"
      " (SELECT id FROM agents WHERE service = ? AND made_ns < ?)",
      service, before);
}

class Reaper {
 public:
  Reaper(Connection& reader, Transactor write, const Retention& retention, int64_t now_ns)
      : reader_(reader), write_(write), retention_(retention), now_ns_(now_ns) {}

  absl::Status Run(RetentionState& state) {
    const auto keep = [this](const Row& row) {
      services_.emplace_back(row.Bytes(0));
      return true;
    };
    FRAMETAP_TRY(reader_.Each("SELECT DISTINCT service FROM series", keep));
    FRAMETAP_TRY(Apply(1));
    FRAMETAP_ASSIGN(bool full, IsFull());
    if (full) FRAMETAP_TRY(TrimRecordings());
    if (std::abs(now_ns_ - state.last_search_unix_ns) > (full ? kMinuteNs : kHourNs)) {
      FRAMETAP_TRY(RemoveOrphans());
      state.last_search_unix_ns = now_ns_;
    }
    FRAMETAP_ASSIGN(full, IsFull());
    double& age_share = state.age_share;
    // It starts above the last factor, so that the ages grow again when less comes.
    if (full) age_share = std::min(age_share / (kAgeStep * kAgeStep * kAgeStep), 1.0);
    while (full && Age(retention_.age_ns, age_share) > kLeastAgeNs) {
      age_share *= kAgeStep;
      FRAMETAP_TRY(Apply(age_share));
      FRAMETAP_ASSIGN(full, IsFull());
    }
    FRAMETAP_TRY(FreeSpace());
    if (!full) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        "the store is over --max-size with no more than the last minute's data. Raise it");
  }

 private:
  static int64_t Age(int64_t age_ns, double share) {
    return std::max(static_cast<int64_t>(static_cast<double>(age_ns) * share), kLeastAgeNs);
  }

  absl::StatusOr<bool> IsFull() {
    FRAMETAP_ASSIGN(const int64_t used,
                    reader_.Integer("SELECT (page_count - freelist_count) * page_size FROM"
                                    " pragma_page_count, pragma_freelist_count, pragma_page_size"));
    return static_cast<double>(used) > kFullShare * static_cast<double>(retention_.bytes);
  }

  absl::Status Apply(double share) {
    const int64_t before = now_ns_ - Age(retention_.age_ns, share);
    for (const std::string& service : services_) {
      FRAMETAP_TRY(RemoveData(service, before));
      // Finest first, so that each slot has few rows under it when its turn comes.
      for (int tier = 1; tier <= kTopTier; ++tier) {
        FRAMETAP_TRY(Coarsen(service, tier, now_ns_ - Age(kCoarseAgeNs[tier], share)));
      }
      const int64_t minutes_before = now_ns_ - Age(kCoarseAgeNs[kMinuteTier], share);
      FRAMETAP_TRY(Remove(kErrorSums, service, minutes_before - minutes_before % kMinuteNs,
                          kMinuteNs, 0, kMinuteNs));
      FRAMETAP_TRY(Remove(kAgents, service, before - kDefinitionMarginNs, kAllData));
    }
    return RemoveDescriptions(before);
  }

  // Notes a horizon of `kind` after the last row removed, which stands for `width` of time.
  absl::Status Remove(const Sweep& sweep, const std::string& service, int64_t before,
                      std::optional<int64_t> kind, int part = 0, int64_t width = 1) {
    while (true) {
      FRAMETAP_ASSIGN(const int64_t step, reader_.Integer(sweep.step, service, before, part));
      if (step == 0) return absl::OkStatus();
      FRAMETAP_TRY(write_([&](Connection& db) {
        FRAMETAP_TRY(RemoveDependants(db, sweep, service, step));
        FRAMETAP_TRY(db.Run(sweep.remove, service, step, part));
        return kind ? NoteHorizon(db, service, *kind, step + width - 1) : absl::OkStatus();
      }));
    }
  }

  absl::Status RemoveData(const std::string& service, int64_t before) {
    for (int tier = kTopTier; tier >= 0; --tier) {
      FRAMETAP_TRY(Remove(kProfiles, service, before,
                          tier == 0 ? std::optional(kAllData) : std::nullopt, tier));
    }
    // These sums are no cache, so each stays until all of its time has expired.
    int tier = 0;
    for (const int64_t width : {int64_t{1}, kMinuteNs, kHourNs}) {
      FRAMETAP_TRY(Remove(kErrorSums, service, before - width + 1, kAllData, tier++, width));
    }
    for (const Sweep& sweep : kOtherData) FRAMETAP_TRY(Remove(sweep, service, before, kAllData));
    for (int reason = 1; reason <= v1::GapReason_MAX; ++reason) {
      FRAMETAP_TRY(Remove(kGaps, service, before, kAllData, reason));
    }
    return absl::OkStatus();
  }

  // Slots that are missing had too few rows to be worth summing, or will be here next time.
  absl::Status Coarsen(const std::string& service, int tier, int64_t before) {
    const auto oldest = [&](Connection& db) {
      return db.Integer(
          "SELECT min(time_ns) + ?4 FROM profiles WHERE service = ?1 AND tier = ?2"
          " AND time_ns <= ?3 - ?4",
          service, tier, before, kSlotNs[tier]);
    };
    while (true) {
      FRAMETAP_ASSIGN(const int64_t due, oldest(reader_));
      if (due == 0) return absl::OkStatus();
      FRAMETAP_TRY(write_([&](Connection& db) -> absl::Status {
        // A late batch may have come since.
        FRAMETAP_ASSIGN(const int64_t end, oldest(db));
        if (end == 0) return absl::OkStatus();
        FRAMETAP_TRY(CollapseSlot(db, {tier, end - kSlotNs[tier], service}));
        return NoteHorizon(db, service, kSlotNs[tier], end);
      }));
    }
  }

  // One long recording must not push out everything else.
  absl::Status TrimRecordings() {
    const auto room =
        static_cast<int64_t>(kRecordingsShare * static_cast<double>(retention_.bytes));
    FRAMETAP_ASSIGN(const int64_t before,
                    reader_.Integer("SELECT max(end_ns) + 1 FROM (SELECT end_ns, sum(length(block))"
                                    " OVER (ORDER BY end_ns DESC) later FROM trace_blocks)"
                                    " WHERE later > ?",
                                    room));
    for (const std::string& service : services_) {
      FRAMETAP_TRY(Remove(kTraceBlocks, service, before, kEvents));
    }
    return absl::OkStatus();
  }

  // Repeats `sql` while `find` gives a row. Both take the time.
  absl::Status RemoveWhile(const char* find, const char* sql, int64_t before) {
    while (true) {
      FRAMETAP_ASSIGN(const int64_t found, reader_.Integer(find, before));
      if (found == 0) return absl::OkStatus();
      FRAMETAP_TRY(write_([&](Connection& db) { return db.Run(sql, before); }));
    }
  }

#define FRAMETAP_REMOVE(table, key, where, time)                                                  \
  FRAMETAP_TRY(RemoveWhile("SELECT 1 FROM " table " WHERE " where " LIMIT 1",                     \
                           "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table \
                           " WHERE " where " LIMIT 1000)",                                        \
                           time))

  // Probes and pauses are in force until they are deleted. The other entries describe data.
  static_assert(Registry::kProbes == Registry{2} && Registry::kPauses == Registry{3});

  absl::Status RemoveDescriptions(int64_t before) {
    FRAMETAP_REMOVE("functions", "id", "defined_ns < ?", before - kDefinitionMarginNs);
    FRAMETAP_REMOVE("audit", "rowid", "time_ns < ?", now_ns_ - kAuditAgeNs);
    FRAMETAP_REMOVE("registry", "rowid", "kind NOT IN (2, 3) AND put_ns < ?",
                    before - kEntryMarginNs);
    return absl::OkStatus();
  }

  // The rows that no other names. Finding them reads whole tables, so it is done seldom.
  absl::Status RemoveOrphans() {
    FRAMETAP_REMOVE("recording_parts", "recording, agent",
                    "recording NOT IN (SELECT key FROM registry)"
                    " AND recording NOT IN (SELECT recording FROM trace_blocks)",
                    0);
    FRAMETAP_REMOVE("series", "id",
                    "id NOT IN (SELECT series FROM agents)"
                    " AND service NOT IN (SELECT service FROM registry WHERE kind IN (2, 3))",
                    0);
    FRAMETAP_REMOVE("horizons", "service, kind", "service NOT IN (SELECT service FROM series)", 0);
    FRAMETAP_REMOVE("error_sites", "id",
                    "id NOT IN (SELECT site FROM error_sums WHERE tier = 2"
                    " AND service IN (SELECT service FROM series))",
                    0);
    return absl::OkStatus();
  }
#undef FRAMETAP_REMOVE

  // Some free pages stay, since new data will take them at once.
  absl::Status FreeSpace() {
    while (true) {
      FRAMETAP_ASSIGN(
          const int64_t wasteful,
          reader_.Integer("SELECT freelist_count > page_count / 20 FROM"
                          " pragma_page_count, pragma_freelist_count, pragma_auto_vacuum"
                          " WHERE auto_vacuum = 2"));
      if (wasteful == 0) break;
      FRAMETAP_TRY(write_([](Connection& db) { return db.Run("PRAGMA incremental_vacuum(256)"); }));
    }
    return reader_.Run("PRAGMA wal_checkpoint(PASSIVE)");  // Only this shortens the file.
  }

  Connection& reader_;
  Transactor write_;
  const Retention retention_;
  const int64_t now_ns_;
  std::vector<std::string> services_;
};

// Whether `time_ns` lies inside a slot of this width that has only its sums left.
absl::StatusOr<int64_t> CutsSlot(Connection& connection, const std::string& service, int64_t width,
                                 int64_t time_ns) {
  const int64_t start = time_ns - time_ns % width;
  if (start == time_ns) return 0;
  return connection.Integer(
      "SELECT EXISTS (SELECT 1 FROM profiles WHERE service = ?1 AND tier = 0"
      " AND time_ns = ?2 + ?3 / 2 AND start_ns = ?2 AND agent IS NULL)"
      " OR ?4 AND EXISTS (SELECT 1 FROM error_sums WHERE service = ?1 AND tier = 1"
      " AND time_ns = ?2)",
      service, start, width, width == kMinuteNs);
}

}  // namespace

absl::Status ApplyRetention(Connection& reader, Transactor write, const Retention& retention,
                            int64_t now_unix_ns, RetentionState& state) {
  return Reaper(reader, write, retention, now_unix_ns).Run(state);
}

absl::StatusOr<Expiry> ExpiryOf(Connection& connection, const Filter& filter) {
  Expiry expiry;
  const auto keep = [&](const Row& row) -> absl::StatusOr<bool> {
    const int64_t kind = row.Integer(0);
    const int64_t horizon = row.Integer(1);
    if (kind == kAllData || kind == kEvents) {
      (kind == kAllData ? expiry.before_unix_ns : expiry.events_before_unix_ns) = horizon;
      return true;
    }
    expiry.slot_ns = kind;
    for (const int64_t end : {filter.since_unix_ns, filter.until_unix_ns}) {
      if (end >= horizon) continue;
      FRAMETAP_ASSIGN(const int64_t cuts, CutsSlot(connection, filter.service, kind, end));
      if (cuts != 0) expiry.cut_slot_ns = kind;
    }
    return true;
  };
  FRAMETAP_TRY(connection.Each(
      "SELECT kind, time_ns FROM horizons WHERE service = ? AND time_ns > ? ORDER BY kind", keep,
      filter.service, filter.since_unix_ns));
  return expiry;
}

}  // namespace frametap::sqlite
