// Lists snapshots, and shows one.
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/snapshot_search.h"
#include "server/query/snapshot_view.h"

namespace frametap {
namespace {

// A place in the order of a scan. Snapshots that come meanwhile do not move it.
struct Place {
  explicit Place(const StoredSnapshot& stored) : end_ns(EndOf(stored.snapshot)), id(stored.id) {}
  Place() = default;

  static absl::StatusOr<Place> Parse(const std::string& token) {
    Place place;
    if (token.empty()) return place;
    const std::pair<std::string, std::string> parts = absl::StrSplit(token, '-');
    const std::optional<SnapshotId> id = ParseSnapshotId(parts.second);
    if (!id || !absl::SimpleHexAtoi(parts.first, &place.end_ns) || place.end_ns >= kEndOfTime) {
      return absl::InvalidArgumentError("'" + token + "' is not a page that a listing named");
    }
    place.id = *id;
    return place;
  }

  std::string Token() const { return absl::StrCat(absl::Hex(end_ns), "-", FormatSnapshotId(id)); }
  auto Key() const { return std::tuple(end_ns, id.batch_key, id.index); }

  int64_t end_ns = kEndOfTime;
  SnapshotId id;
};

}  // namespace

absl::Status ListSnapshots(Store& store, const v1::ListSnapshotsRequest& request,
                           Interrupt interrupt, Sink<v1::ListSnapshotsResponse> sink) {
  FRAMETAP_ASSIGN(const Place first, Place::Parse(request.page_token()));
  FunctionDirectory functions(store);
  std::string next_page;
  uint64_t sent = 0;
  const auto send = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    if (Place(stored).Key() > first.Key()) return true;
    if (request.limit() != 0 && sent++ == request.limit()) {
      next_page = Place(stored).Token();
      return false;
    }
    v1::ListSnapshotsResponse response;
    FRAMETAP_TRY(Describe(stored, AccessPath(), functions, *response.mutable_snapshot()));
    FRAMETAP_TRY(sink(response));
    return true;
  };
  v1::ListSnapshotsResponse last;
  FRAMETAP_ASSIGN(*last.mutable_summary(),
                  SearchSnapshots(store, request, first.end_ns + 1, functions, interrupt, send));
  last.mutable_summary()->set_more(!next_page.empty());
  last.mutable_summary()->set_next_page_token(next_page);
  return sink(last);
}

absl::StatusOr<v1::GetSnapshotResponse> GetSnapshot(Store& store,
                                                    const v1::GetSnapshotRequest& request) {
  std::string error;
  const std::optional<AccessPath> path = AccessPath::Parse(request.path(), &error);
  if (!path) return absl::InvalidArgumentError("that is not an access path: " + error);
  v1::GetSnapshotResponse response;
  FunctionDirectory functions(store);
  FRAMETAP_TRY(WithSnapshot(store, request.id(), [&](const StoredSnapshot& stored) {
    return Describe(stored, *path, functions, *response.mutable_snapshot());
  }));
  return response;
}

}  // namespace frametap
