#include "server/store/sqlite/crashes.h"

#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {

absl::Status InsertCrash(Connection& connection, const v1::Batch& batch, int64_t series) {
  if (!batch.has_crash()) return absl::OkStatus();
  return connection.Run("INSERT INTO crashes VALUES (NULL, ?, ?, ?, ?)", batch.process().service(),
                        batch.crash().unix_ns(), series, Blob{CrashRecord(batch)});
}

absl::StatusOr<uint64_t> ScanCrashes(Connection& connection, const Filter& filter,
                                     Store::Visitor<v1::Batch> visit) {
  FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection, filter));
  uint64_t count = 0;
  bool wanted = true;
  const auto pass = [&](const Row& row) -> absl::StatusOr<bool> {
    v1::Batch batch;
    FRAMETAP_TRY(Unpack(row.Bytes(0), batch));
    FRAMETAP_ASSIGN(wanted, visit(batch));
    return false;
  };
  const auto consider = [&](const Row& row) -> absl::StatusOr<bool> {
    if (!series.contains(row.Integer(0))) return true;
    ++count;
    if (wanted) {
      FRAMETAP_TRY(connection.Each("SELECT batch FROM crashes WHERE id = ?", pass, row.Integer(1)));
    }
    return true;
  };
  FRAMETAP_TRY(connection.Each(
      "SELECT series, id FROM crashes WHERE service = ? AND time_ns >= ? AND time_ns < ?"
      " ORDER BY time_ns DESC",
      consider, filter.service, filter.since_unix_ns, filter.until_unix_ns));
  return count;
}

}  // namespace frametap::sqlite
