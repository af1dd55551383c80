#include "server/query/explain/call_sample.h"

#include <bit>

namespace frametap::explain {

EntryValues Call::lists() const {
  EntryValues lists;
  size_t offset = 0;
  for (size_t scope = 0; scope < kScopes; ++scope) {
    lists[scope] = std::string_view(values).substr(offset, sizes[scope]);
    offset += sizes[scope];
  }
  return lists;
}

void CallSample::Add(SnapshotId id, uint64_t agent_id, int64_t start_unix_ns,
                     const EntryValues& lists, int halvings) {
  if (halvings > halvings_) Thin(halvings);
  // A hash stands in for chance, so that asking again gives the same answer.
  const int survived = halvings + std::countr_zero(BatchKey(id.batch_key, id.index));
  if (survived < halvings_) return;
  Call& call = calls_.emplace_back(Call{id, agent_id, start_unix_ns});
  call.halvings_survived = survived;
  call.values.reserve(lists[0].size() + lists[1].size() + lists[2].size());
  for (size_t scope = 0; scope < kScopes; ++scope) {
    call.values += lists[scope];
    call.sizes[scope] = lists[scope].size();
  }
  bytes_ += call.values.size();
  while (calls_.size() > kMaxCalls || bytes_ > kMaxBytes) Thin(halvings_ + 1);
}

void CallSample::Thin(int halvings) {
  halvings_ = halvings;
  std::erase_if(calls_, [this](const Call& call) { return call.halvings_survived < halvings_; });
  bytes_ = 0;
  for (const Call& call : calls_) bytes_ += call.values.size();
}

}  // namespace frametap::explain
