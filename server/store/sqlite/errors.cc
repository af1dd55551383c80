#include "server/store/sqlite/errors.h"

#include <algorithm>
#include <array>

#include "server/store/profile_merger.h"
#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

// By tier. Each divides the next.
constexpr std::array<int64_t, 3> kErrorSlotNs = {1, kMinuteNs, kHourNs};
// Where a range cuts a stretch, it takes an even share. Only the shortness of a stretch that was
// partly seen keeps that near the truth.
constexpr int64_t kMaxPartlySeenNs = kMinuteNs;

absl::Status AddSight(Connection& connection, const v1::Process& process, int64_t series,
                      const v1::ErrorReport& report) {
  const int64_t start = report.start_unix_ns();
  const int64_t end = report.end_unix_ns();
  FRAMETAP_TRY(connection.Run(
      "UPDATE error_sight SET end_ns = ?3, observed_ns = observed_ns + ?4"
      " WHERE id = (SELECT max(id) FROM error_sight WHERE agent = ?1)"
      " AND end_ns = ?2 AND blindness = ?5 AND no_application = ?6"
      " AND (observed_ns = ?2 - start_ns) = (?4 = ?3 - ?2) AND (observed_ns = 0) = (?4 = 0)"
      " AND (observed_ns IN (0, ?2 - start_ns) OR ?2 - start_ns < ?7)",
      process.agent_id(), start, end, report.observed_ns(), report.blindness(),
      report.no_application_code(), kMaxPartlySeenNs));
  FRAMETAP_ASSIGN(const int64_t lengthened, connection.Integer("SELECT changes()"));
  if (lengthened != 0) return absl::OkStatus();
  return connection.Run("INSERT INTO error_sight VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                        process.service(), series, process.agent_id(), start, end,
                        report.observed_ns(), report.blindness(), report.no_application_code());
}

// Adds the site if it is new.
absl::StatusOr<int64_t> SiteOf(Connection& connection, const v1::ErrorCount& error) {
  const std::string site = SiteRecord(error);
  FRAMETAP_ASSIGN(const int64_t known,
                  connection.Integer("SELECT id FROM error_sites WHERE site = ?", Blob{site}));
  if (known != 0) return known;
  FRAMETAP_TRY(connection.Run("INSERT INTO error_sites VALUES (NULL, ?)", Blob{site}));
  return connection.Integer("SELECT last_insert_rowid()");
}

// Adds up the fewest rows that together hold each report of a range once.
class Summation {
 public:
  Summation(Connection& connection, const Filter& filter, SeriesSet series)
      : connection_(connection), filter_(filter), series_(std::move(series)) {}

  absl::Status Add(int tier, int64_t from, int64_t to) {
    if (from >= to) return absl::OkStatus();
    const int64_t width = kErrorSlotNs[tier];
    const int64_t first = (from + width - 1) / width * width;
    const int64_t last = to / width * width;
    if (first >= last) return Add(tier - 1, from, to);
    FRAMETAP_TRY(connection_.Each(
        "SELECT series, agent, site, count, scaled, first_ns, last_ns FROM error_sums"
        " WHERE service = ? AND tier = ? AND time_ns >= ? AND time_ns < ?",
        [this](const Row& row) { return AddRow(row); }, filter_.service, tier, first, last));
    FRAMETAP_TRY(Add(tier - 1, from, first));
    return Add(tier - 1, last, to);
  }

  absl::Status Visit(Store::Visitor<ErrorSum> visit) {
    for (auto& [key, sum] : sums_) {
      const auto name = [&seen = sum.seen](const Row& row) -> absl::StatusOr<bool> {
        const uint64_t count = seen.count();
        FRAMETAP_TRY(Parse(row.Bytes(0), seen));
        seen.set_count(count);
        return false;
      };
      FRAMETAP_TRY(connection_.Each("SELECT site FROM error_sites WHERE id = ?", name, key.second));
      FRAMETAP_ASSIGN(const bool more, visit(sum));
      if (!more) break;
    }
    return absl::OkStatus();
  }

 private:
  bool AddRow(const Row& row) {
    if (!series_.contains(row.Integer(0))) return true;
    ErrorSum& sum = sums_[{row.Unsigned(1), row.Integer(2)}];
    if (sum.agent_id == 0) sum.first_unix_ns = kEndOfTime;
    sum.agent_id = row.Unsigned(1);
    uint64_t count = sum.seen.count();
    Accumulate(count, row.Unsigned(3));
    sum.seen.set_count(count);
    Accumulate(sum.scaled, row.Unsigned(4));
    sum.first_unix_ns = std::min(sum.first_unix_ns, row.Integer(5));
    sum.last_unix_ns = std::max(sum.last_unix_ns, row.Integer(6));
    return true;
  }

  Connection& connection_;
  const Filter& filter_;
  const SeriesSet series_;
  absl::flat_hash_map<std::pair<uint64_t, int64_t>, ErrorSum> sums_;  // By agent and site.
};

}  // namespace

absl::Status InsertErrorReports(Connection& connection, const v1::Batch& batch, int64_t series) {
  const v1::Process& process = batch.process();
  for (const v1::ErrorReport& report : batch.error_reports()) {
    FRAMETAP_TRY(AddSight(connection, process, series, report));
    const int64_t end = report.end_unix_ns();
    for (const v1::ErrorCount& error : report.counts()) {
      FRAMETAP_ASSIGN(const int64_t site, SiteOf(connection, error));
      for (size_t tier = 0; tier < kErrorSlotNs.size(); ++tier) {
        FRAMETAP_TRY(connection.Run(
            "INSERT INTO error_sums VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9)"
            " ON CONFLICT (service, tier, time_ns, agent, site) DO UPDATE SET count = count + ?7,"
            " scaled = scaled + ?8, first_ns = min(first_ns, ?9), last_ns = max(last_ns, ?9)",
            process.service(), tier, end - end % kErrorSlotNs[tier], process.agent_id(), site,
            series, error.count(), Scaled(error.count(), report), end));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ScanErrorSums(Connection& connection, const Filter& filter,
                           Store::Visitor<ErrorSum> visit) {
  FRAMETAP_ASSIGN(SeriesSet series, MatchingSeries(connection, filter));
  Summation summation(connection, filter, std::move(series));
  FRAMETAP_TRY(summation.Add(kErrorSlotNs.size() - 1, filter.since_unix_ns, filter.until_unix_ns));
  return summation.Visit(visit);
}

absl::Status ScanErrorSight(Connection& connection, const Filter& filter,
                            Store::Visitor<ErrorSight> visit) {
  FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection, filter));
  const auto pass = [&](const Row& row) -> absl::StatusOr<bool> {
    if (!series.contains(row.Integer(0))) return true;
    const int64_t start = row.Integer(2);
    const int64_t end = row.Integer(3);
    const auto covered = static_cast<double>(std::min(end, filter.until_unix_ns) -
                                             std::max(start, filter.since_unix_ns));
    const double share =
        end == start ? 1 : static_cast<double>(row.Integer(4)) / static_cast<double>(end - start);
    return visit({.agent_id = row.Unsigned(1),
                  .end_unix_ns = end,
                  .covered_ns = covered,
                  .observed_ns = covered * share,
                  .blindness = static_cast<v1::Blindness>(row.Integer(5)),
                  .no_application_code = row.Integer(6) != 0});
  };
  return connection.Each(
      "SELECT series, agent, start_ns, end_ns, observed_ns, blindness, no_application"
      " FROM error_sight WHERE service = ? AND end_ns >= ? AND start_ns < ?",
      pass, filter.service, filter.since_unix_ns, filter.until_unix_ns);
}

}  // namespace frametap::sqlite
