// Lists where two snapshots differ.
#include "absl/container/flat_hash_set.h"
#include "proto/model/mismatch.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/snapshot_search.h"
#include "server/query/snapshot_view.h"
#include "server/query/value_lister.h"

namespace frametap {
namespace {

using Lists = std::array<std::string, std::tuple_size_v<decltype(ListsOf({}))>>;

// In the order of ListsOf.
constexpr std::array<v1::SnapshotPart, std::tuple_size_v<Lists>> kParts = {
    v1::SNAPSHOT_PART_LOCALS, v1::SNAPSHOT_PART_RESULT, v1::SNAPSHOT_PART_REQUEST,
    v1::SNAPSHOT_PART_EXIT_LOCALS, v1::SNAPSHOT_PART_GLOBALS};

absl::StatusOr<Lists> Read(Store& store, const std::string& id, v1::SnapshotView& view) {
  Lists lists;
  FunctionDirectory functions(store);
  FRAMETAP_TRY(WithSnapshot(store, id, [&](const StoredSnapshot& stored) {
    std::ranges::copy(ListsOf(stored.snapshot), lists.begin());
    return Describe(stored, AccessPath(), functions, view);
  }));
  return lists;
}

v1::Mismatch Describe(const AccessPath& path, const Value& left, const Value& right) {
  v1::Mismatch mismatch;
  mismatch.set_path(path.ToString());
  if (const Found found = Find(left, path); found.state == Found::State::kPresent) {
    ListValue(found.value, *mismatch.mutable_left());
  }
  if (const Found found = Find(right, path); found.state == Found::State::kPresent) {
    ListValue(found.value, *mismatch.mutable_right());
  }
  return mismatch;
}

}  // namespace

absl::StatusOr<v1::DiffSnapshotsResponse> DiffSnapshots(Store& store,
                                                        const v1::DiffSnapshotsRequest& request,
                                                        Interrupt interrupt) {
  v1::DiffSnapshotsResponse response;
  FRAMETAP_ASSIGN(const Lists lefts, Read(store, request.left_id(), *response.mutable_left()));
  FRAMETAP_ASSIGN(const Lists rights, Read(store, request.right_id(), *response.mutable_right()));
  size_t bytes = response.ByteSizeLong();
  absl::flat_hash_set<std::string> on_entry;
  for (size_t part = 0; part < kParts.size(); ++part) {
    const Value left = ReadValues(lefts[part]);
    const Value right = ReadValues(rights[part]);
    const auto add = [&](const AccessPath& path, bool undecided) -> absl::Status {
      FRAMETAP_TRY(interrupt());
      v1::Mismatch mismatch = Describe(path, left, right);
      mismatch.set_undecided(undecided);
      // What differed on entry, and is still so at the exit, is said once.
      if (kParts[part] == v1::SNAPSHOT_PART_LOCALS) on_entry.insert(mismatch.SerializeAsString());
      if (kParts[part] == v1::SNAPSHOT_PART_EXIT_LOCALS &&
          on_entry.contains(mismatch.SerializeAsString())) {
        return absl::OkStatus();
      }
      mismatch.set_part(kParts[part]);
      bytes += mismatch.ByteSizeLong();
      *response.add_mismatches() = std::move(mismatch);
      if (bytes < kMaxMessageBytes * 7 / 8) return absl::OkStatus();
      return absl::ResourceExhaustedError(
          "the differences do not fit in a message. Look at parts with `frametap show ID PATH`");
    };
    const Differences differences = Diff(left, right);
    for (const auto& [a, b] : differences.mismatches) {
      FRAMETAP_TRY(add(a.depth() > 0 && a.step().missing ? b : a, false));
    }
    for (const AccessPath& path : differences.unknown) FRAMETAP_TRY(add(path, true));
  }
  return response;
}

}  // namespace frametap
