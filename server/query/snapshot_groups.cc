// Counts snapshots by their value at a path.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "proto/model/condition_evaluator.h"
#include "proto/model/value_display.h"
#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/snapshot_search.h"
#include "server/query/value_lister.h"

namespace frametap {
namespace {

using condition::Datum;

constexpr size_t kMaxGroups = 100'000;
constexpr size_t kMaxGroupBytes = size_t{32} << 20;

// What to group by: a path, its length or its type.
struct Key {
  enum class Of : uint8_t { kValue, kLength, kType };

  static absl::StatusOr<Key> Parse(const std::string& typed) {
    Key key;
    std::string text(absl::StripAsciiWhitespace(typed));
    for (const auto& [opening, of] :
         {std::pair<std::string_view, Of>("len(", Of::kLength), {"type(", Of::kType}}) {
      if (key.of != Of::kValue || !text.starts_with(opening) || !text.ends_with(')')) continue;
      text = text.substr(opening.size(), text.size() - opening.size() - 1);
      key.of = of;
    }
    if (text == "@duration") {
      return absl::InvalidArgumentError(
          "no two durations are alike. `frametap function` shows how they are spread");
    }
    std::string error = "it must start with a name";
    const std::optional<PathPattern> pattern = PathPattern::Parse(text, &error);
    if (!pattern || !pattern->steps.front().step) {
      return absl::InvalidArgumentError("cannot group by that: " + error);
    }
    key.pattern = *pattern;
    return key;
  }

  // Absent if it is unknown. It borrows from the datum.
  std::optional<Value> Read(const Datum& datum) const {
    Value value;
    if (of == Of::kType) {
      value.kind = ValueKind::kStr;
      value.text = datum.type;
      return datum.type.empty() ? std::nullopt : std::optional(value);
    }
    const bool is_text = datum.kind == ValueKind::kStr || datum.kind == ValueKind::kBytes;
    const bool is_container = datum.kind >= ValueKind::kList;
    if (of == Of::kLength) {
      value.kind = ValueKind::kInt;
      value.integer = datum.integer;
      const bool has_length = is_text || (is_container && datum.kind <= ValueKind::kDict);
      return has_length ? std::optional(value) : std::nullopt;
    }
    if (datum.kind == ValueKind::kUnknown || (datum.cut && !is_container)) return std::nullopt;
    value.kind = datum.kind;
    if (datum.type != TypeName(value)) value.type = datum.type;
    value.length = value.integer = datum.integer;
    value.real = datum.real;
    if (!is_container) value.text = datum.text;
    return value;
  }

  Of of = Of::kValue;
  PathPattern pattern;
};

// Finds paths just as `where` does.
class Finder final : public condition::Source {
 public:
  using Source::AnyInLists;
  Verdict AnyAt(const condition::Operand& /*operand*/, condition::Visitor /*visit*/) override {
    return Verdict::kUnknown;
  }
};

class Grouper {
 public:
  explicit Grouper(Key key) : key_(std::move(key)) {}

  void Add(const StoredSnapshot& stored) {
    ++snapshots_;
    bool any = false;
    const auto count = [&](const Datum& datum) {
      any = true;
      Count(GroupOf(datum), stored);
      return Verdict::kFalse;
    };
    if (Finder().AnyInLists(ListsOf(stored.snapshot), key_.pattern, count) == Verdict::kUnknown) {
      Count(Special(v1::GROUP_KIND_UNKNOWN), stored);
    } else if (!any) {
      Count(Special(v1::GROUP_KIND_MISSING), stored);
    }
    if (by_text_.empty()) names_.Note(stored.snapshot);
  }

  std::string Hint() const { return names_.HintFor(key_.pattern.steps.front().step->text); }
  uint64_t snapshots() const { return snapshots_; }

  std::vector<v1::SnapshotGroup> Finish() && {
    std::vector<v1::SnapshotGroup> groups;
    const auto take = [&groups](auto& sums) {
      for (auto& [key, sum] : sums) {
        const double mean_ns = sum.total_ns / static_cast<double>(std::max<uint64_t>(sum.timed, 1));
        sum.group.set_mean_duration_ns(static_cast<uint64_t>(mean_ns));
        groups.push_back(std::move(sum.group));
      }
    };
    take(by_text_);
    take(by_kind_);
    std::ranges::sort(groups, [](const v1::SnapshotGroup& a, const v1::SnapshotGroup& b) {
      if (a.count() != b.count()) return a.count() > b.count();
      return a.kind() != b.kind() ? a.kind() < b.kind() : a.value().text() < b.value().text();
    });
    return groups;
  }

 private:
  struct Sum {
    v1::SnapshotGroup group;
    uint64_t last_snapshot = 0;
    uint64_t timed = 0;
    double total_ns = 0;
  };

  Sum& Special(v1::GroupKind kind) {
    Sum& sum = by_kind_[kind];
    sum.group.set_kind(kind);
    return sum;
  }

  Sum& GroupOf(const Datum& datum) {
    if (datum.missing()) return Special(v1::GROUP_KIND_MISSING);
    const std::optional<Value> value = key_.Read(datum);
    if (!value) return Special(v1::GROUP_KIND_UNKNOWN);
    const std::string text = std::string(value->type) + ' ' + DisplayText(*value);
    if (const auto found = by_text_.find(text); found != by_text_.end()) return found->second;
    bytes_ += text.size();
    if (by_text_.size() == kMaxGroups || bytes_ > kMaxGroupBytes) {
      return Special(v1::GROUP_KIND_OTHER);
    }
    Sum& sum = by_text_[text];
    sum.group.set_kind(v1::GROUP_KIND_VALUE);
    ListValue(*value, *sum.group.mutable_value());
    return sum;
  }

  void Count(Sum& sum, const StoredSnapshot& stored) const {
    if (std::exchange(sum.last_snapshot, snapshots_) == snapshots_) return;
    v1::SnapshotGroup& group = sum.group;
    if (group.count() == 0) group.set_example_id(FormatSnapshotId(stored.id));
    group.set_count(group.count() + 1);
    if (stored.snapshot.outcome() == v1::OUTCOME_RAISED) group.set_failed(group.failed() + 1);
    if (const std::optional<uint64_t> duration_ns = DurationOf(stored.snapshot)) {
      ++sum.timed;
      sum.total_ns += static_cast<double>(*duration_ns);
    }
  }

  const Key key_;
  uint64_t snapshots_ = 0;
  size_t bytes_ = 0;
  absl::flat_hash_map<std::string, Sum> by_text_;
  absl::flat_hash_map<v1::GroupKind, Sum> by_kind_;
  KnownNames names_;
};

}  // namespace

absl::StatusOr<v1::GroupSnapshotsResponse> GroupSnapshots(Store& store,
                                                          const v1::GroupSnapshotsRequest& request,
                                                          Interrupt interrupt) {
  FRAMETAP_ASSIGN(Key key, Key::Parse(request.path()));
  const v1::ListSnapshotsRequest& listing = request.snapshots();
  size_t next = 0;
  if (!listing.page_token().empty() && !absl::SimpleAtoi(listing.page_token(), &next)) {
    return absl::InvalidArgumentError("'" + listing.page_token() + "' is not a page of groups");
  }
  Grouper grouper(std::move(key));
  const auto add = [&grouper](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    grouper.Add(stored);
    return true;
  };
  FunctionDirectory functions(store);
  v1::GroupSnapshotsResponse response;
  v1::SnapshotsSummary& summary = *response.mutable_summary();
  FRAMETAP_ASSIGN(summary, SearchSnapshots(store, listing, kEndOfTime, functions, interrupt, add));
  if (summary.hint().empty()) summary.set_hint(grouper.Hint());
  response.set_snapshot_count(grouper.snapshots());

  std::vector<v1::SnapshotGroup> groups = std::move(grouper).Finish();
  response.set_group_count(groups.size());
  const uint64_t limit = listing.limit() == 0 ? groups.size() : listing.limit();
  for (size_t bytes = 0; next < groups.size() && bytes < kMaxListBytes &&
                         std::cmp_less(response.groups_size(), limit);
       ++next) {
    bytes += groups[next].ByteSizeLong();
    *response.add_groups() = std::move(groups[next]);
  }
  summary.set_more(next < groups.size());
  if (summary.more()) summary.set_next_page_token(std::to_string(next));
  return response;
}

}  // namespace frametap
