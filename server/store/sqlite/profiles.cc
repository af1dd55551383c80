#include "server/store/sqlite/profiles.h"

#include <map>
#include <span>

#include "proto/wire/profile_codec.h"
#include "server/store/profile_merger.h"
#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

// How long after a slot's end its last windows usually take to arrive.
constexpr int64_t kSettleNs = kSecondNs;
// A slot with fewer rows under it would save too little to be worth its space.
constexpr size_t kMinSources = 4;
// Marks the sum of all series. A slot with one series has none.
constexpr int64_t kAllSeries = 0;

// A row of `profiles`.
struct Source {
  int64_t id;
  int64_t series;
};

// Finds the fewest rows that together hold each window of a range once.
class Cover {
 public:
  // With `all_series`, a slot's sum of all series is taken in place of its parts.
  Cover(Connection& connection, std::string_view service, bool all_series)
      : connection_(connection), service_(service), all_series_(all_series) {}

  absl::Status Add(int tier, int64_t from, int64_t to) {
    if (from >= to) return absl::OkStatus();
    const int64_t width = kSlotNs[tier];
    std::vector<std::pair<int64_t, int64_t>> holes;
    int64_t covered_to = from;
    int64_t summed_slot = -1;
    const auto take = [&](const Row& row) {
      const int64_t start = row.Integer(0);
      if (start == summed_slot) return true;
      holes.emplace_back(covered_to, start);
      covered_to = start + width;
      const Source source{.id = row.Integer(2), .series = row.Integer(1)};
      if (source.series == kAllSeries) {
        if (!all_series_) return true;
        summed_slot = start;
      }
      sources_.push_back(source);
      return true;
    };
    FRAMETAP_TRY(
        connection_.Each("SELECT time_ns, series, id FROM profiles WHERE service = ? AND tier = ?"
                         " AND time_ns BETWEEN ? AND ? ORDER BY time_ns, series",
                         take, service_, tier, from, to - width));
    if (tier == 0) return absl::OkStatus();
    holes.emplace_back(covered_to, to);
    for (const auto& [start, end] : holes) FRAMETAP_TRY(Add(tier - 1, start, end));
    return absl::OkStatus();
  }

  const std::vector<Source>& sources() const { return sources_; }

 private:
  Connection& connection_;
  std::string_view service_;
  bool all_series_;
  std::vector<Source> sources_;
};

absl::StatusOr<v1::Profile> Sum(Connection& connection, std::span<const Source> sources,
                                ProfileParts parts, Interrupt interrupt) {
  const bool with_tree = parts == ProfileParts::kFunctionsAndTree;
  const char* sql =
      with_tree ? "SELECT elapsed_ns, recorded_ns, functions, tree FROM profiles WHERE id = ?"
                : "SELECT elapsed_ns, recorded_ns, functions FROM profiles WHERE id = ?";
  ProfileMerger merger;
  v1::Profile profile;
  const auto add = [&](const Row& row) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(UnpackProfile(row.Unsigned(0), row.Unsigned(1), row.Bytes(2),
                               with_tree ? row.Bytes(3) : std::string_view(), profile));
    merger.Add(profile);
    return true;
  };
  for (const Source& source : sources) {
    FRAMETAP_TRY(interrupt());
    FRAMETAP_TRY(connection.Each(sql, add, source.id));
  }
  return std::move(merger).Finish();
}

absl::StatusOr<int64_t> StampOf(Connection& connection, const Slot& slot) {
  return connection.Integer(
      "SELECT stamp FROM stale_slots WHERE tier = ? AND time_ns = ? AND service = ?", slot.tier,
      slot.start_ns, slot.service);
}

}  // namespace

absl::Status InsertWindows(Connection& connection, const v1::Batch& batch, int64_t series,
                           std::set<Slot>& touched) {
  const v1::Process& process = batch.process();
  int position = 0;
  for (const v1::ProfileWindow& window : batch.windows()) {
    const int64_t end = window.end_unix_ns();
    const PackedProfile packed = PackProfile(window.profile());
    FRAMETAP_TRY(connection.Run(
        "INSERT INTO profiles VALUES (NULL, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", process.service(),
        end, series, process.agent_id(), batch.sequence(), position++, window.start_unix_ns(),
        packed.elapsed_ns, packed.recorded_ns, Blob{packed.functions}, Blob{packed.tree}));
    for (int tier = 1; tier <= kTopTier; ++tier) {
      touched.insert({tier, end - end % kSlotNs[tier], process.service()});
    }
  }
  return absl::OkStatus();
}

absl::Status InvalidateSlots(Connection& connection, const std::set<Slot>& slots) {
  for (const Slot& slot : slots) {
    FRAMETAP_TRY(
        connection.Run("DELETE FROM profiles WHERE service = ? AND tier = ? AND time_ns = ?",
                       slot.service, slot.tier, slot.start_ns));
    FRAMETAP_TRY(connection.Run("REPLACE INTO stale_slots VALUES (?, ?, ?, random() | 1)",
                                slot.tier, slot.start_ns, slot.service));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Profile> MergeWindows(Connection& connection, const Filter& filter,
                                         ProfileParts parts, Interrupt interrupt) {
  Cover cover(connection, filter.service, filter.labels.empty());
  FRAMETAP_TRY(cover.Add(kTopTier, filter.since_unix_ns, filter.until_unix_ns));
  std::vector<Source> sources = cover.sources();
  if (!filter.labels.empty()) {
    FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection, filter));
    std::erase_if(sources, [&](const Source& source) { return !series.contains(source.series); });
  }
  return Sum(connection, sources, parts, interrupt);
}

absl::StatusOr<std::vector<Slot>> DueSlots(Connection& connection, int64_t now_unix_ns) {
  std::vector<Slot> slots;
  for (int tier = 1; tier <= kTopTier; ++tier) {
    const auto keep = [&](const Row& row) {
      slots.push_back({tier, row.Integer(0), std::string(row.Bytes(1))});
      return true;
    };
    FRAMETAP_TRY(
        connection.Each("SELECT time_ns, service FROM stale_slots WHERE tier = ? AND time_ns <= ?",
                        keep, tier, now_unix_ns - kSettleNs - kSlotNs[tier]));
  }
  return slots;
}

absl::StatusOr<SlotSums> SumSlot(Connection& connection, const Slot& slot, Interrupt interrupt) {
  SlotSums sums;
  FRAMETAP_ASSIGN(sums.stamp, StampOf(connection, slot));
  Cover cover(connection, slot.service, /*all_series=*/false);
  FRAMETAP_TRY(cover.Add(slot.tier - 1, slot.start_ns, slot.start_ns + kSlotNs[slot.tier]));
  if (cover.sources().size() < kMinSources) return sums;

  std::map<int64_t, std::vector<Source>> by_series;
  for (const Source& source : cover.sources()) by_series[source.series].push_back(source);
  ProfileMerger all;
  for (const auto& [series, sources] : by_series) {
    FRAMETAP_ASSIGN(const v1::Profile sum,
                    Sum(connection, sources, ProfileParts::kFunctionsAndTree, interrupt));
    sums.by_series.emplace_back(series, PackProfile(EncodeProfile(sum)));
    if (by_series.size() > 1) all.Add(sum);
  }
  if (by_series.size() > 1) {
    sums.by_series.emplace_back(kAllSeries, PackProfile(EncodeProfile(std::move(all).Finish())));
  }
  return sums;
}

absl::Status FillSlot(Connection& connection, const Slot& slot, const SlotSums& sums) {
  FRAMETAP_ASSIGN(const int64_t stamp, StampOf(connection, slot));
  if (stamp == 0 || stamp != sums.stamp) return absl::OkStatus();
  for (const auto& [series, packed] : sums.by_series) {
    FRAMETAP_TRY(connection.Run(
        "INSERT INTO profiles (service, tier, time_ns, series, elapsed_ns, recorded_ns, functions,"
        " tree) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        slot.service, slot.tier, slot.start_ns, series, packed.elapsed_ns, packed.recorded_ns,
        Blob{packed.functions}, Blob{packed.tree}));
  }
  return connection.Run("DELETE FROM stale_slots WHERE tier = ? AND time_ns = ? AND service = ?",
                        slot.tier, slot.start_ns, slot.service);
}

absl::Status CollapseSlot(Connection& connection, const Slot& slot) {
  const int64_t start = slot.start_ns;
  const int64_t end = start + kSlotNs[slot.tier];
  for (int tier = 0; tier < slot.tier; ++tier) {
    for (const char* sql :
         {"DELETE FROM profiles WHERE service = ? AND tier = ? AND time_ns >= ? AND time_ns < ?",
          "DELETE FROM stale_slots WHERE service = ? AND tier = ? AND time_ns >= ?"
          " AND time_ns < ?"}) {
      FRAMETAP_TRY(connection.Run(sql, slot.service, tier, start, end));
    }
  }
  FRAMETAP_TRY(connection.Run(
      "DELETE FROM profiles WHERE service = ? AND tier = ? AND time_ns = ? AND series = ?",
      slot.service, slot.tier, start, kAllSeries));
  // In the middle, so that a range's end is in effect rounded to the nearest edge of a slot.
  return connection.Run(
      "UPDATE profiles SET tier = 0, time_ns = ?4, start_ns = ?3"
      " WHERE service = ?1 AND tier = ?2 AND time_ns = ?3",
      slot.service, slot.tier, start, start + (end - start) / 2);
}

}  // namespace frametap::sqlite
