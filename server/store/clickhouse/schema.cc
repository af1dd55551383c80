#include "server/store/clickhouse/schema.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

// An empty table, whose name has the version of the schema.
constexpr std::string_view kMarkPrefix = "frametap_format_";
constexpr std::string_view kMark = "frametap_format_1";

// A table whose rows a resent batch repeats exactly, on the same shard.
Table Data(std::string_view name, const char* columns, int granularity = 8192) {
  return {.name = name,
          .columns = absl::StrCat("service String, time_ns Int64, agent UInt64, sequence UInt64,"
                                  " position UInt64, series UInt64, ",
                                  columns),
          .order = "service, time_ns, agent, sequence, position",
          .granularity = granularity};
}

std::vector<Table> DeclareTables() {
  Table windows =
      Data("windows", "elapsed_ns UInt64, recorded_ns UInt64, functions String, tree String", 32);
  windows.partition_ns = kHourNs;
  Table agents = Data(
      "agents", "start_ns Int64, received_ns Int64, ended UInt64, process String, status String");
  agents.order = "service, agent";
  agents.engine_argument = "sequence";
  agents.contents = Contents::kDefinitions;
  Table pointers =
      Data("pointers", "bytes UInt64, kind UInt64, topic UInt64, stamp Int64, number UInt64");
  pointers.order = "kind, topic, agent, sequence, position, number";
  Table recordings =
      Data("recording_parts", "recording UInt64, events UInt64, bytes UInt64, finished UInt64");
  recordings.order = "recording, agent, sequence, position";
  return {
      windows,
      agents,
      pointers,
      recordings,
      Data("snapshots", "bytes UInt64, body String, start_ns Int64, kinds Array(String)", 16),
      Data("trace_blocks",
           "bytes UInt64, body String, start_ns Int64, recording UInt64, thread UInt64", 2),
      Data("crashes", "bytes UInt64, body String", 16),
      Data("gaps", "start_ns Int64, reason UInt64, amount UInt64"),
      Data("errors", "first_ns Int64, site String, amount UInt64, scaled UInt64"),
      Data("error_sight",
           "start_ns Int64, observed_ns UInt64, blindness UInt64, no_application UInt64"),
      {.name = "slots",
       .columns = "tier UInt64, time_ns Int64, service String, version UInt64, windows UInt64",
       .order = "tier, time_ns, service, version",
       .shard_by = "cityHash64(service)",
       .engine = "Summing",
       .engine_argument = "windows"},
      {.name = "sums",
       .columns = "service String, tier UInt64, time_ns Int64, series UInt64, version UInt64,"
                  " elapsed_ns UInt64, recorded_ns UInt64, estimated_windows UInt64,"
                  " ids Array(UInt64), calls Array(UInt64), recorded_calls Array(UInt64),"
                  " errors Array(UInt64), total_ns Array(UInt64), self_ns Array(UInt64),"
                  " awaited_ns Array(UInt64), calls_variance Array(Float32),"
                  " total_variance Array(Float32), self_variance Array(Float32),"
                  " bucket_ids Array(UInt64), buckets Array(UInt32), bucket_calls Array(UInt64),"
                  " paths Array(UInt64), parent_paths Array(UInt64), depths Array(UInt32),"
                  " node_ids Array(UInt64), node_calls Array(UInt64), node_self_ns Array(UInt64)",
       .order = "service, tier, time_ns, series",
       .shard_by = "intHash64(version)",
       .engine = "",
       .granularity = 1},
      {.name = "label_sets",
       .columns = "service String, id UInt64, time_ns Int64, labels Array(String)",
       .order = "service, id",
       .shard_by = "id",
       .contents = Contents::kDefinitions},
      {.name = "functions",
       .columns = "id UInt64, time_ns Int64, body String",
       .order = "id",
       .shard_by = "id",
       .contents = Contents::kDefinitions},
      {.name = "registry",
       .columns = "kind UInt64, service String, key UInt64, time_ns Int64, version UInt64,"
                  " deleted UInt64, body String",
       .order = "kind, service, key",
       .shard_by = "cityHash64(service)",
       .engine_argument = "version",
       .contents = Contents::kEntries},
      {.name = "audit",
       .columns = "time_ns Int64, service String, version UInt64, body String",
       .order = "time_ns, service",
       .shard_by = "cityHash64(service)",
       .engine_argument = "version",
       .partition_ns = 30 * kDayNs,
       .contents = Contents::kAudit},
      {.name = "horizons",
       .columns = "service String, kind Int64, time_ns Int64, put_ns Int64",
       .order = "service, kind, time_ns",
       .shard_by = "kind",
       .engine = "",
       .partition_ns = kEndOfTime,
       .contents = Contents::kHorizons},
  };
}

std::string EngineOf(const Address& address, const Cluster::Member& member, const Table& table) {
  std::vector<std::string> arguments;
  if (address.replicated) {
    arguments = {Quote(absl::StrFormat("/frametap/%s/%s/%d/%s", address.cluster, address.database,
                                       member.shard, table.name)),
                 Quote(member.server->host())};
  }
  if (!table.engine_argument.empty()) arguments.emplace_back(table.engine_argument);
  std::string engine = absl::StrFormat(
      "%s%sMergeTree(%s) PARTITION BY (%sintDiv(time_ns, %d)) ORDER BY (%s)"
      " SETTINGS index_granularity = %d",
      address.replicated ? "Replicated" : "", table.engine, absl::StrJoin(arguments, ", "),
      table.name == "sums" ? "tier, " : "", table.partition_ns, table.order, table.granularity);
  if (table.granularity == Table().granularity) return engine;
  // Larger parts would gain nothing, and old servers hold 8,192 rows of each part that they merge.
  return engine +
         ", max_bytes_to_merge_at_max_space_in_pool = 268435456,"
         " parts_to_delay_insert = 10000, parts_to_throw_insert = 20000";
}

using Names = std::set<std::string, std::less<>>;

absl::StatusOr<Names> TablesOn(Cluster& cluster, const Cluster::Member& member) {
  const std::string& database = cluster.address().database;
  Names names;
  FRAMETAP_TRY(cluster.Each(
      "SELECT name FROM system.tables WHERE database = " + Quote(database),
      [&names](std::string_view name) { names.emplace(name); }, &member));
  if (names.empty() || names.contains(kMark)) return names;
  const auto mark = names.lower_bound(kMarkPrefix);
  return absl::FailedPreconditionError(
      absl::StrCat("the database '", database, "' on ", member.server->host(),
                   mark != names.end() && mark->starts_with(kMarkPrefix)
                       ? " has a newer schema than this Frametap reads. Upgrade Frametap"
                       : " holds another program's tables. Name another"));
}

absl::Status CreateOn(Cluster& cluster, const Cluster::Member& member, const Names& present) {
  const Address& address = cluster.address();
  const std::string database = "`" + address.database + "`";
  if (present.contains("windows") && present.contains("windows_local") == address.cluster.empty()) {
    return absl::FailedPreconditionError(address.cluster.empty()
                                             ? "the database is a cluster's. Add ?cluster=NAME"
                                             : "the database was made without ?cluster=");
  }
  const auto create = [&](std::string_view name, std::string_view columns,
                          std::string_view engine) {
    if (present.contains(name)) return absl::OkStatus();
    return cluster.Run(member, absl::StrFormat("CREATE TABLE IF NOT EXISTS %s.%s (%s) ENGINE = %s",
                                               database, name, columns, engine));
  };
  if (present.empty())
    FRAMETAP_TRY(cluster.Run(member, "CREATE DATABASE IF NOT EXISTS " + database));
  FRAMETAP_TRY(create(kMark, "unused UInt8", "Null"));
  std::string syncs;
  FRAMETAP_TRY(cluster.Each(
      "SELECT name FROM system.merge_tree_settings WHERE name IN"
      " ('fsync_after_insert', 'fsync_part_directory', 'min_rows_to_fsync_after_merge')",
      [&syncs](std::string_view name) { absl::StrAppendFormat(&syncs, ", %s = 1", name); },
      &member));
  for (const Table& table : Tables()) {
    const std::string local = LocalName(cluster, table);
    FRAMETAP_TRY(create(local, table.columns, EngineOf(address, member, table) + syncs));
    if (address.cluster.empty()) continue;
    FRAMETAP_TRY(create(table.name, table.columns,
                        absl::StrFormat("Distributed(%s, %s, %s, %s)", Quote(address.cluster),
                                        Quote(address.database), local, table.shard_by)));
  }
  return absl::OkStatus();
}

absl::Status PrepareSchema(Cluster& cluster) {
  std::vector<std::pair<const Cluster::Member*, Names>> reached;
  absl::Status absence;
  bool is_new = true;
  for (const Cluster::Member& member : cluster.members()) {
    absl::StatusOr<Names> names = TablesOn(cluster, member);
    if (absl::IsAborted(names.status())) {
      absence = names.status();
      continue;
    }
    FRAMETAP_TRY(names.status());
    is_new &= !names->contains(Tables().back().name);
    reached.emplace_back(&member, *std::move(names));
  }
  // Later, a replica that is down does not keep a collector from starting.
  if (is_new) FRAMETAP_TRY(absence);
  for (const auto& [member, names] : reached) FRAMETAP_TRY(CreateOn(cluster, *member, names));
  cluster.EnterDatabase();
  return absl::OkStatus();
}

}  // namespace

std::span<const Table> Tables() {
  static const auto* const tables = new std::vector(DeclareTables());
  return *tables;
}

std::string LocalName(const Cluster& cluster, const Table& table) {
  return std::string(table.name) + (cluster.address().cluster.empty() ? "" : "_local");
}

absl::StatusOr<std::unique_ptr<Cluster>> OpenDatabase(const Address& address) {
  absl::StatusOr<std::unique_ptr<Cluster>> cluster = Cluster::Connect(address);
  const absl::Status status = cluster.ok() ? PrepareSchema(**cluster) : cluster.status();
  if (status.ok()) return cluster;
  return absl::Status(status.code(), absl::StrCat("cannot open the store: ", status.message()));
}

}  // namespace frametap::clickhouse
