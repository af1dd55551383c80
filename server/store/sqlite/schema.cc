#include "server/store/sqlite/schema.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace frametap::sqlite {
namespace {

constexpr int kApplicationId = 0x46746170;  // "Ftap"

// Every table of data is indexed by service and time, so that expiry can delete a range.
// Large columns come last, since SQLite reads a row from its start.
constexpr const char* kTables = R"sql(
CREATE TABLE series (id INTEGER PRIMARY KEY, service TEXT, labels BLOB, UNIQUE (service, labels));
CREATE TABLE functions (id INTEGER PRIMARY KEY, function BLOB);

CREATE TABLE agents (id INTEGER PRIMARY KEY, service TEXT, series INTEGER, sequence INTEGER,
  ended INTEGER, start_ns INTEGER, made_ns INTEGER, received_ns INTEGER, process BLOB, status BLOB);
CREATE INDEX agents_by_service ON agents (service, ended);
CREATE TABLE sequences (agent INTEGER, first INTEGER, last INTEGER,
  PRIMARY KEY (agent, first)) WITHOUT ROWID;

CREATE TABLE profiles (id INTEGER PRIMARY KEY, service TEXT, tier INTEGER, time_ns INTEGER,
  series INTEGER, agent INTEGER, sequence INTEGER, position INTEGER, start_ns INTEGER,
  elapsed_ns INTEGER, recorded_ns INTEGER, functions BLOB, tree BLOB);
CREATE INDEX profiles_by_time ON profiles (service, tier, time_ns, series);
CREATE TABLE stale_slots (tier INTEGER, time_ns INTEGER, service TEXT, stamp INTEGER,
  PRIMARY KEY (tier, time_ns, service)) WITHOUT ROWID;

CREATE TABLE snapshots (id INTEGER PRIMARY KEY, service TEXT, series INTEGER, batch_key INTEGER,
  position INTEGER, earliest_ns INTEGER, latest_ns INTEGER, kinds BLOB, batch BLOB);
CREATE INDEX snapshots_by_time ON snapshots (service, latest_ns, id, earliest_ns);
CREATE INDEX snapshots_by_key ON snapshots (batch_key);
CREATE TABLE hit_logs (probe INTEGER PRIMARY KEY, max_hits INTEGER, hits INTEGER);
CREATE TABLE hit_runs (probe INTEGER, last_hit INTEGER, hits INTEGER, run INTEGER,
  PRIMARY KEY (probe, last_hit)) WITHOUT ROWID;

CREATE TABLE error_sites (id INTEGER PRIMARY KEY, site BLOB UNIQUE);
CREATE TABLE error_sums (service TEXT, tier INTEGER, time_ns INTEGER, agent INTEGER, site INTEGER,
  series INTEGER, count INTEGER, scaled INTEGER, first_ns INTEGER, last_ns INTEGER,
  PRIMARY KEY (service, tier, time_ns, agent, site)) WITHOUT ROWID;
CREATE TABLE error_sight (id INTEGER PRIMARY KEY, service TEXT, series INTEGER, agent INTEGER,
  start_ns INTEGER, end_ns INTEGER, observed_ns INTEGER, blindness INTEGER, no_application INTEGER);
CREATE INDEX error_sight_by_time ON error_sight (service, end_ns);
CREATE INDEX error_sight_by_agent ON error_sight (agent);
CREATE TABLE error_examples (service TEXT, function INTEGER, line INTEGER, type TEXT,
  end_ns INTEGER, batch_key INTEGER, position INTEGER, series INTEGER,
  PRIMARY KEY (service, function, line, type, end_ns, batch_key, position)) WITHOUT ROWID;

CREATE TABLE trace_blocks (id INTEGER PRIMARY KEY, service TEXT, series INTEGER, recording INTEGER,
  agent INTEGER, thread INTEGER, sequence INTEGER, position INTEGER, start_ns INTEGER,
  end_ns INTEGER, block BLOB);
CREATE INDEX trace_blocks_by_time ON trace_blocks (service, end_ns, recording);
CREATE TABLE recording_parts (recording INTEGER, agent INTEGER, events INTEGER, bytes INTEGER,
  finished INTEGER, PRIMARY KEY (recording, agent)) WITHOUT ROWID;

CREATE TABLE gaps (service TEXT, reason INTEGER, end_ns INTEGER, agent INTEGER, sequence INTEGER,
  position INTEGER, series INTEGER, start_ns INTEGER, count INTEGER,
  PRIMARY KEY (service, reason, end_ns, agent, sequence, position)) WITHOUT ROWID;

CREATE TABLE registry (kind INTEGER, service TEXT, key INTEGER, value BLOB,
  PRIMARY KEY (kind, service, key));
)sql";

// Each takes the tables to the next version, from 1.
constexpr std::array<const char*, kSchemaVersion - 1> kUpgrades = {R"sql(
ALTER TABLE functions ADD COLUMN defined_ns INTEGER;
UPDATE functions SET defined_ns = strftime('%s') * 1000000000;
CREATE INDEX functions_by_time ON functions (defined_ns);
ALTER TABLE registry ADD COLUMN put_ns INTEGER;
UPDATE registry SET put_ns = strftime('%s') * 1000000000;
CREATE INDEX agents_by_time ON agents (service, made_ns);
CREATE INDEX error_examples_by_time ON error_examples (service, end_ns);
CREATE TABLE crashes (id INTEGER PRIMARY KEY, service TEXT, time_ns INTEGER, series INTEGER,
  batch BLOB);
CREATE INDEX crashes_by_time ON crashes (service, time_ns, series);
CREATE TABLE horizons (service TEXT, kind INTEGER, time_ns INTEGER,
  PRIMARY KEY (service, kind)) WITHOUT ROWID;
CREATE TABLE audit (time_ns INTEGER, service TEXT, entry BLOB, PRIMARY KEY (time_ns, service));
)sql"};

absl::Status Upgrade(Connection& connection, int64_t version) {
  for (; version < kSchemaVersion; ++version) {
    FRAMETAP_TRY(connection.RunScript(
        absl::StrCat(kUpgrades[version - 1], "PRAGMA user_version = ", version + 1)));
  }
  return absl::OkStatus();
}

// A v1::Process with labels alone, in order, so that equal sets give equal bytes.
std::string EncodeLabels(const v1::Process& process) {
  v1::Process labelled;
  *labelled.mutable_labels() = process.labels();
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream output(&stream);
    output.SetSerializationDeterministic(true);
    labelled.SerializeToCodedStream(&output);
  }
  return bytes;
}

}  // namespace

absl::Status PrepareSchema(Connection& connection) {
  FRAMETAP_ASSIGN(const int64_t tables, connection.Integer("SELECT count(*) FROM sqlite_master"));
  if (tables == 0) {
    // Incremental vacuum can only be chosen now. It lets expiry give space back.
    FRAMETAP_TRY(connection.RunScript(
        "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"));
    return connection.Write([&connection] {
      FRAMETAP_TRY(
          connection.RunScript(absl::StrCat(kTables, "PRAGMA application_id = ", kApplicationId)));
      return Upgrade(connection, 1);
    });
  }
  FRAMETAP_ASSIGN(const int64_t application, connection.Integer("PRAGMA application_id"));
  if (application != kApplicationId) {
    return absl::FailedPreconditionError(
        "it is another program's database. Name another file with --store");
  }
  FRAMETAP_ASSIGN(const int64_t version, connection.Integer("PRAGMA user_version"));
  if (version < 1 || version > kSchemaVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("it has schema version ", version, ", and this Frametap reads version ",
                     kSchemaVersion, ". Upgrade Frametap, or move the file away"));
  }
  FRAMETAP_TRY(connection.RunScript("PRAGMA journal_mode = WAL"));  // A backup has lost it.
  return connection.Write([&] { return Upgrade(connection, version); });
}

absl::StatusOr<int64_t> SeriesOf(Connection& connection, const v1::Process& process) {
  const std::string labels = EncodeLabels(process);
  FRAMETAP_ASSIGN(const int64_t known,
                  connection.Integer("SELECT id FROM series WHERE service = ? AND labels = ?",
                                     process.service(), Blob{labels}));
  if (known != 0) return known;
  FRAMETAP_TRY(
      connection.Run("INSERT INTO series VALUES (NULL, ?, ?)", process.service(), Blob{labels}));
  return connection.Integer("SELECT last_insert_rowid()");
}

absl::StatusOr<SeriesSet> MatchingSeries(Connection& connection, const Filter& filter) {
  SeriesSet series;
  v1::Process process;
  const auto has = [&process](const auto& label) {
    const auto found = process.labels().find(label.first);
    return found != process.labels().end() && found->second == label.second;
  };
  const auto consider = [&](const Row& row) -> absl::StatusOr<bool> {
    if (!filter.labels.empty()) FRAMETAP_TRY(Parse(row.Bytes(1), process));
    if (std::all_of(filter.labels.begin(), filter.labels.end(), has)) series.insert(row.Integer(0));
    return true;
  };
  FRAMETAP_TRY(
      connection.Each("SELECT id, labels FROM series WHERE service = ?", consider, filter.service));
  return series;
}

}  // namespace frametap::sqlite
