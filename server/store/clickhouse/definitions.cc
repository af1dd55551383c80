#include "server/store/clickhouse/definitions.h"

#include "proto/model/function_id.h"
#include "server/store/ages.h"
#include "server/store/clickhouse/rows.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

constexpr size_t kMostWritten = 1'000'000;
constexpr size_t kMostRead = 100'000;
constexpr size_t kIdsPerQuery = 20'000;

}  // namespace

absl::Status Definitions::Store(std::span<const v1::ConnectRequest* const> requests,
                                int64_t now_unix_ns) {
  Rows rows;
  decltype(written_) fresh;
  std::unique_lock lock(mutex_);
  const auto is_new = [&](uint64_t id, int64_t time_ns) {
    const std::pair key(id, time_ns / kDayNs);
    return !written_.contains(key) && fresh.insert(key).second;
  };
  for (const v1::ConnectRequest* request : requests) {
    for (const v1::Function& function : request->functions()) {
      if (!is_new(function.id(), now_unix_ns)) continue;
      rows.AddFunction(function.id(), function.SerializeAsString(), now_unix_ns);
    }
    const v1::Batch& batch = request->batch();
    if (request->has_batch() && is_new(SeriesOf(batch.process()), batch.made_unix_ns())) {
      rows.AddSeries(batch.process(), batch.made_unix_ns());
    }
  }
  lock.unlock();
  FRAMETAP_TRY(rows.Send(cluster_));
  lock.lock();
  if (written_.size() > kMostWritten) written_.clear();
  written_.merge(fresh);
  return absl::OkStatus();
}

absl::StatusOr<absl::flat_hash_map<uint64_t, v1::Function>> Definitions::ReadFunctions(
    std::span<const uint64_t> ids) {
  absl::flat_hash_map<uint64_t, v1::Function> functions;
  std::vector<uint64_t> missing;
  std::unique_lock lock(mutex_);
  for (const uint64_t id : ids) {
    if (const auto known = read_.find(id); known != read_.end()) {
      functions.insert(*known);
    } else if (id != kOtherFunctionId) {
      missing.push_back(id);
    }
  }
  lock.unlock();
  const auto keep = [&](uint64_t id, std::string_view body) {
    FRAMETAP_TRY(Parse(body, functions[id]));
    const std::lock_guard relock(mutex_);
    if (read_.size() >= kMostRead) read_.clear();
    read_[id] = functions[id];
    return absl::OkStatus();
  };
  for (std::span rest(missing); !rest.empty();) {
    const std::span some = rest.first(std::min(rest.size(), kIdsPerQuery));
    FRAMETAP_TRY(cluster_.Each(
        "SELECT id, any(body) FROM functions WHERE id IN " + ListOf(some) + " GROUP BY id", keep));
    rest = rest.subspan(some.size());
  }
  return functions;
}

}  // namespace frametap::clickhouse
