#include "server/store/clickhouse/bodies.h"

#include "absl/strings/str_format.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

// Few at first, since many readers want no more than a page.
constexpr size_t kFirstBodies = 16;
constexpr size_t kMostBodies = 1024;
constexpr uint64_t kMostBodyBytes = uint64_t{16} << 20;

}  // namespace

absl::StatusOr<std::vector<Head>> ReadHeads(Cluster& cluster, std::string_view table,
                                            std::string_view condition, std::string_view order) {
  std::vector<Head> heads;
  FRAMETAP_TRY(cluster.Each(
      absl::StrFormat("SELECT time_ns, agent, sequence, position, max(bytes) FROM %s WHERE %s"
                      " GROUP BY time_ns, agent, sequence, position ORDER BY %s",
                      table, condition, order),
      [&heads](int64_t time_ns, uint64_t agent, uint64_t sequence, uint64_t position,
               uint64_t bytes) { heads.push_back({time_ns, agent, sequence, position, bytes}); }));
  return heads;
}

absl::StatusOr<bool> VisitBodies(Cluster& cluster, std::string_view table, std::string_view service,
                                 std::span<const Head> heads,
                                 Store::Visitor<Head, std::string_view> visit) {
  for (size_t most = kFirstBodies; !heads.empty(); most = std::min(4 * most, kMostBodies)) {
    std::vector<int64_t> times;
    std::vector<std::string> names;
    uint64_t bytes = 0;
    for (const Head& head : heads.first(std::min(most, heads.size()))) {
      times.push_back(head.time_ns);
      names.push_back(ListOf(head.Name()));
      bytes += head.bytes;
      if (bytes >= kMostBodyBytes) break;
    }
    absl::flat_hash_map<decltype(Head().Name()), std::string> bodies;
    const auto [earliest, latest] = std::ranges::minmax(times);
    FRAMETAP_TRY(cluster.Each(
        absl::StrFormat("SELECT agent, sequence, position, body FROM %s"
                        " PREWHERE (agent, sequence, position) IN %s"
                        " WHERE service = %s AND time_ns BETWEEN %d AND %d AND time_ns IN %s",
                        table, ListOf(names), Quote(service), earliest, latest, ListOf(times)),
        [&bodies](uint64_t agent, uint64_t sequence, uint64_t position, std::string_view body) {
          bodies.try_emplace({agent, sequence, position}, body);
        }));
    for (const Head& head : heads.first(times.size())) {
      const auto body = bodies.find(head.Name());
      if (body == bodies.end()) continue;
      FRAMETAP_ASSIGN(const bool more, visit(head, body->second));
      if (!more) return false;
    }
    heads = heads.subspan(times.size());
  }
  return true;
}

}  // namespace frametap::clickhouse
