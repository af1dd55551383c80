#include "server/store/clickhouse/cluster.h"

#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

// Those that a server does not know are left out.
Settings WantedSettings() {
  return {
      // Nothing is acknowledged before it is stored, and no answer lacks a shard.
      {"insert_distributed_sync", "1"},
      {"async_insert", "0"},
      {"skip_unavailable_shards", "0"},
      // Equal inserts into `slots` must each count.
      {"insert_deduplicate", "0"},
      {"deduplicate_insert", "disable"},
      // Reads go to the replica that was written to, and never to one that has fallen behind.
      {"load_balancing", "in_order"},
      {"max_replica_delay_for_distributed_queries", "3"},
      {"fallback_to_stale_replicas_for_distributed_queries", "0"},
      {"connect_timeout_with_failover_ms", "1000"},
      {"receive_timeout", "30"},
      {"send_timeout", "30"},
      // Batches are stored together, so one with odd times must not fail the rest.
      {"max_partitions_per_insert_block", "0"},
      {"max_query_size", "67108864"},
      {"max_ast_elements", "5000000"},
      {"max_expanded_ast_elements", "5000000"},
      {"log_queries", "0"},
  };
}

absl::StatusOr<bool> Ignore(std::string_view /*bytes*/) { return true; }

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Connect(const Address& address) {
  std::unique_ptr<Cluster> cluster(new Cluster(address));
  Settings wanted = WantedSettings();
  // Otherwise a failure would follow the rows so far, as text, in an answer that began as a
  // success.
  Settings known = {{"wait_end_of_query", "1"}, {"buffer_size", "67108864"}};
  FRAMETAP_TRY(cluster->Each("SELECT name FROM system.settings", [&](std::string_view name) {
    known.insert(wanted.extract(std::string(name)));
  }));
  cluster->settings_ = std::move(known);
  FRAMETAP_TRY(cluster->FindMembers());
  return cluster;
}

absl::Status Cluster::FindMembers() {
  if (address_.cluster.empty()) {
    members_.push_back({std::make_unique<Server>(address_)});
    return absl::OkStatus();
  }
  std::vector<Member> members;
  const auto add = [&](std::string_view host, uint64_t shard) {
    Address address = address_;
    address.host = host;
    members.push_back({std::make_unique<Server>(address), shard});
  };
  FRAMETAP_TRY(Each("SELECT host_name, toUInt64(shard_num) FROM system.clusters WHERE cluster = " +
                        Quote(address_.cluster) + " ORDER BY shard_num, replica_num",
                    add));
  if (members.empty()) {
    return absl::NotFoundError("the server's remote_servers has no cluster named '" +
                               address_.cluster + "'");
  }
  if (members.back().shard != members.size() && !address_.replicated) {
    return absl::FailedPreconditionError("the cluster has replicas. Add replicated=1 to the URL");
  }
  members_ = std::move(members);
  return absl::OkStatus();
}

absl::Status Cluster::Post(const Settings& settings, std::string body, Server::Receiver receive,
                           const Member* on) {
  absl::Status status;
  if (on != nullptr || !address_.replicated) {
    status = (on == nullptr ? entrance_ : *on->server).Post(settings, std::move(body), receive);
  } else {
    // Any server leads to all shards, so another is tried if one is down.
    const size_t first = way_in_;
    for (size_t tried = 0; tried <= members_.size(); ++tried) {
      const size_t way = (first + tried) % (members_.size() + 1);
      status = (way == 0 ? entrance_ : *members_[way - 1].server).Post(settings, body, receive);
      if (absl::IsUnavailable(status)) continue;
      way_in_ = way;
      break;
    }
  }
  // To a client, UNAVAILABLE would mean that the collector is down.
  return absl::IsUnavailable(status) ? absl::AbortedError(status.message()) : status;
}

absl::Status Cluster::Select(std::string sql,
                             absl::FunctionRef<absl::StatusOr<bool>(std::string_view&)> take,
                             const Member* on) {
  std::string pending;
  absl::StatusOr<bool> more = true;
  const auto receive = [&](std::string_view bytes) {
    std::string_view rest = pending += bytes;
    more = take(rest);
    pending.erase(0, pending.size() - rest.size());
    return more.value_or(false);
  };
  FRAMETAP_TRY(Post(settings_, std::move(sql) + " FORMAT RowBinary", receive, on));
  if (!more.value_or(false) || pending.empty()) return more.status();
  return absl::AbortedError("an answer from ClickHouse ends inside a row");
}

absl::StatusOr<uint64_t> Cluster::Number(std::string sql) {
  uint64_t last = 0;
  FRAMETAP_TRY(Each(std::move(sql), [&last](uint64_t number) { last = number; }));
  return last;
}

absl::Status Cluster::Insert(std::string_view table, RowWriter& rows) {
  if (rows.size() == 0) return absl::OkStatus();
  Settings settings = settings_;
  settings.emplace("query", "INSERT INTO " + std::string(table) + " FORMAT RowBinary");
  return Post(settings, rows.Take(), Ignore, nullptr);
}

absl::Status Cluster::Run(const Member& on, std::string sql) {
  return Post(settings_, std::move(sql), Ignore, &on);
}

}  // namespace frametap::clickhouse
