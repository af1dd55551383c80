#include "server/store/clickhouse/sums.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

// Marks a bucket of `cut_durations`.
constexpr uint32_t kCutBucket = uint32_t{1} << 31;
constexpr size_t kMaxNodesRead = 8'000'000;

std::string SumsOf(std::initializer_list<std::string_view> columns) {
  return absl::StrJoin(columns, ", ", [](std::string* sql, std::string_view column) {
    *sql += SaturatingSum(column);
  });
}

// One sum, as its rows come from the cluster in any order.
class Assembly {
 public:
  struct Node {
    uint64_t depth, path, parent_path, id, calls, self_ns;

    auto operator<=>(const Node&) const = default;
  };

  v1::FunctionTable& AddRow(uint64_t id) {
    v1::FunctionTable& table = *profile.mutable_functions();
    rows_[id] = table.ids_size();
    table.add_ids(id);
    return table;
  }
  void AddBucket(uint64_t id, uint32_t bucket, uint64_t calls) {
    buckets_.emplace_back(id, bucket, calls);
  }
  void AddNode(const Node& node) { nodes_.push_back(node); }

  absl::Status Finish() {
    FRAMETAP_TRY(FillHistograms());
    std::ranges::sort(nodes_);
    absl::flat_hash_map<uint64_t, uint32_t> numbers = {{0, 0}};  // By path.
    v1::CallTree& tree = *profile.mutable_tree();
    for (const Node& node : nodes_) {
      const auto parent = numbers.find(node.parent_path);
      const auto row = rows_.find(node.id);
      if (parent == numbers.end() || row == rows_.end()) return Changed();
      tree.add_parents(parent->second);
      tree.add_functions(row->second);
      tree.add_calls(node.calls);
      tree.add_self_ns(node.self_ns);
      numbers[node.path] = tree.parents_size();
    }
    return absl::OkStatus();
  }

  v1::Profile profile;

 private:
  static absl::Status Changed() {
    return absl::AbortedError("the store's sums changed while they were read. Try again");
  }

  absl::Status FillHistograms() {
    v1::FunctionTable& table = *profile.mutable_functions();
    for (auto& [id, bucket, calls] : buckets_) {
      const auto row = rows_.find(id);
      if (row == rows_.end()) return Changed();
      id = row->second;
    }
    std::ranges::sort(buckets_);
    table.mutable_durations()->mutable_sizes()->Resize(table.ids_size(), 0);
    table.mutable_cut_durations()->mutable_sizes()->Resize(table.ids_size(), 0);
    for (const auto& [row, bucket, calls] : buckets_) {
      v1::Histograms& histograms =
          bucket < kCutBucket ? *table.mutable_durations() : *table.mutable_cut_durations();
      ++*histograms.mutable_sizes()->Mutable(static_cast<int>(row));
      histograms.add_buckets(bucket & ~kCutBucket);
      histograms.add_counts(calls);
    }
    return absl::OkStatus();
  }

  absl::flat_hash_map<uint64_t, uint32_t> rows_;  // By function id.
  std::vector<std::tuple<uint64_t, uint32_t, uint64_t>> buckets_;
  std::vector<Node> nodes_;
};

class SumReader {
 public:
  SumReader(Cluster& cluster, const std::string& condition, bool by_series)
      : cluster_(cluster), condition_(condition), group_(by_series ? "series" : "series * 0") {}

  absl::Status ReadTotals() {
    return Select(SumsOf({"elapsed_ns", "recorded_ns", "estimated_windows"}), {}, {},
                  [this](uint64_t series, uint64_t elapsed, uint64_t recorded, uint64_t estimated) {
                    v1::Profile& profile = assemblies[series].profile;
                    profile.set_elapsed_ns(elapsed);
                    profile.set_recorded_ns(recorded);
                    profile.mutable_functions()->set_estimated_windows(estimated);
                  });
  }

  absl::Status ReadFunctions() {
    const auto add = [this](uint64_t series, uint64_t id, uint64_t calls, uint64_t recorded,
                            uint64_t errors, uint64_t total_ns, uint64_t self_ns,
                            uint64_t awaited_ns, double of_calls, double of_total, double of_self) {
      v1::FunctionTable& table = assemblies[series].AddRow(id);
      table.add_calls(calls);
      table.add_recorded_calls(recorded);
      table.add_errors(errors);
      table.add_total_ns(total_ns);
      table.add_self_ns(self_ns);
      table.add_awaited_ns(awaited_ns);
      table.add_calls_variance(static_cast<float>(of_calls));
      table.add_total_variance(static_cast<float>(of_total));
      table.add_self_variance(static_cast<float>(of_self));
    };
    return Select(
        "ids, " +
            SumsOf({"calls", "recorded_calls", "errors", "total_ns", "self_ns", "awaited_ns"}) +
            ", sum(calls_variance), sum(total_variance), sum(self_variance)",
        "ids, calls, recorded_calls, errors, total_ns, self_ns, awaited_ns, calls_variance,"
        " total_variance, self_variance",
        ", ids", add);
  }

  absl::Status ReadHistograms() {
    return Select("bucket_ids, toUInt64(buckets), " + SaturatingSum("bucket_calls"),
                  "bucket_ids, buckets, bucket_calls", ", bucket_ids, buckets",
                  [this](uint64_t series, uint64_t id, uint64_t bucket, uint64_t calls) {
                    assemblies[series].AddBucket(id, bucket, calls);
                  });
  }

  absl::Status ReadTrees() {
    size_t nodes = 0;
    const auto add = [&](uint64_t series, uint64_t depth, uint64_t path, uint64_t parent,
                         uint64_t id, uint64_t calls, uint64_t self_ns) {
      assemblies[series].AddNode({depth, path, parent, id, calls, self_ns});
      if (++nodes <= kMaxNodesRead) return absl::OkStatus();
      return absl::ResourceExhaustedError(absl::StrCat("the range has more than ", kMaxNodesRead,
                                                       " call paths. Choose a shorter one"));
    };
    return Select("toUInt64(any(depths)), paths, any(parent_paths), any(node_ids), " +
                      SumsOf({"node_calls", "node_self_ns"}),
                  "depths, paths, parent_paths, node_ids, node_calls, node_self_ns", ", paths",
                  add);
  }

  std::map<uint64_t, Assembly> assemblies;

 private:
  absl::Status Select(std::string_view figures, std::string_view arrays, std::string_view keys,
                      const auto& visit) {
    return cluster_.Each(
        absl::StrFormat("SELECT %s AS grouped, %s FROM sums %s %s WHERE %s GROUP BY grouped%s",
                        group_, figures, arrays.empty() ? "" : "ARRAY JOIN", arrays, condition_,
                        keys),
        visit);
  }

  Cluster& cluster_;
  const std::string& condition_;
  const std::string_view group_;
};

}  // namespace

void AddSumColumns(const v1::Profile& profile, RowWriter& row) {
  const v1::FunctionTable& table = profile.functions();
  row.Add(profile.elapsed_ns(), profile.recorded_ns(), table.estimated_windows(), table.ids(),
          table.calls(), table.recorded_calls(), table.errors(), table.total_ns(), table.self_ns(),
          table.awaited_ns());
  for (auto variances : {table.calls_variance(), table.total_variance(), table.self_variance()}) {
    variances.Resize(table.ids_size(), 0);
    row.Add(variances);
  }

  std::vector<uint64_t> ids;
  std::vector<uint32_t> buckets;
  std::vector<uint64_t> counts;
  for (const uint32_t mark : {uint32_t{0}, kCutBucket}) {
    const v1::Histograms& histograms = mark == 0 ? table.durations() : table.cut_durations();
    for (int at = 0; at < histograms.sizes_size(); ++at) {
      ids.insert(ids.end(), histograms.sizes(at), table.ids(at));
    }
    for (const uint32_t bucket : histograms.buckets()) buckets.push_back(bucket | mark);
    counts.insert(counts.end(), histograms.counts().begin(), histograms.counts().end());
  }
  row.Add(ids, buckets, counts);

  // A path is named by a hash of its functions, and the root by zero.
  const v1::CallTree& tree = profile.tree();
  std::vector<uint64_t> paths;
  std::vector<uint64_t> parent_paths;
  std::vector<uint32_t> depths;
  ids.clear();
  for (int node = 0; node < tree.parents_size(); ++node) {
    const uint32_t parent = tree.parents(node);
    ids.push_back(table.ids(static_cast<int>(tree.functions(node))));
    parent_paths.push_back(parent == 0 ? 0 : paths[parent - 1]);
    depths.push_back(parent == 0 ? 0 : depths[parent - 1] + 1);
    paths.push_back(Scramble(parent_paths.back() ^ ids.back()));
  }
  row.Add(paths, parent_paths, depths, ids, tree.calls(), tree.self_ns());
}

absl::Status AddSums(Cluster& cluster, const std::string& condition, Interrupt interrupt,
                     Summation& summation) {
  SumReader reader(cluster, condition, summation.by_series);
  FRAMETAP_TRY(reader.ReadTotals());
  FRAMETAP_TRY(reader.ReadFunctions());
  FRAMETAP_TRY(reader.ReadHistograms());
  FRAMETAP_TRY(interrupt());
  if (summation.parts == ProfileParts::kFunctionsAndTree) FRAMETAP_TRY(reader.ReadTrees());
  for (auto& [series, assembly] : reader.assemblies) {
    FRAMETAP_TRY(assembly.Finish());
    summation.mergers[series].Add(assembly.profile);
  }
  return absl::OkStatus();
}

}  // namespace frametap::clickhouse
