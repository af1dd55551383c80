#include "server/store/clickhouse/registry.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

constexpr const char* kIfNotDeleted = " GROUP BY key HAVING argMax(deleted, version) = 0";

std::string FromShelf(Registry kind, std::string_view service, std::optional<uint64_t> key) {
  return absl::StrCat(" FROM registry WHERE kind = ", static_cast<int>(kind),
                      " AND service = ", Quote(service),
                      key ? absl::StrCat(" AND key = ", *key) : "");
}

}  // namespace

absl::Status PutEntry(Cluster& cluster, Registry kind, std::string_view service, uint64_t key,
                      std::optional<std::string_view> value) {
  // The last version may be from a collector whose clock is ahead.
  FRAMETAP_ASSIGN(const uint64_t last,
                  cluster.Number("SELECT max(version)" + FromShelf(kind, service, key)));
  const int64_t now = absl::GetCurrentTimeNanos();
  RowWriter row;
  // A pause holds until it is lifted, so it lies in a partition that never expires.
  row.Add(kind, service, key, kind == Registry::kPauses ? kEndOfTime : now,
          std::max<uint64_t>(now, last + 1), !value, value.value_or(""));
  return cluster.Insert("registry", row);
}

absl::StatusOr<std::vector<std::string>> ReadEntries(Cluster& cluster, Registry kind,
                                                     std::string_view service,
                                                     std::optional<uint64_t> key) {
  std::vector<std::string> entries;
  FRAMETAP_TRY(cluster.Each("SELECT argMax(body, version)" + FromShelf(kind, service, key) +
                                kIfNotDeleted + " ORDER BY key",
                            [&entries](std::string_view entry) { entries.emplace_back(entry); }));
  return entries;
}

absl::StatusOr<std::vector<uint64_t>> KeysPutSince(Cluster& cluster, Registry kind,
                                                   int64_t unix_ns) {
  std::vector<uint64_t> keys;
  FRAMETAP_TRY(cluster.Each(absl::StrCat("SELECT key", FromShelf(kind, {}, std::nullopt),
                                         " AND time_ns >= ", unix_ns, kIfNotDeleted),
                            [&keys](uint64_t key) { keys.push_back(key); }));
  return keys;
}

absl::StatusOr<std::vector<Shelf>> ReadShelves(Cluster& cluster, std::span<const Registry> kinds) {
  std::vector<int> numbers;
  for (const Registry kind : kinds) numbers.push_back(static_cast<int>(kind));
  std::vector<Shelf> shelves;
  FRAMETAP_TRY(cluster.Each(
      absl::StrFormat("SELECT kind, service, sum(latest) FROM (SELECT kind, service, max(version)"
                      " AS latest FROM registry WHERE kind IN %s GROUP BY kind, service, key)"
                      " GROUP BY kind, service ORDER BY kind",
                      ListOf(numbers)),
      [&shelves](uint64_t kind, std::string_view service, uint64_t revision) {
        shelves.push_back({static_cast<Registry>(kind), std::string(service), revision});
      }));
  return shelves;
}

}  // namespace frametap::clickhouse
