// The collector's pure parts: validation, merging, percentiles, ids and addresses.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "server/ingest/validation.h"
#include "server/query/percentile.h"
#include "server/store/profile_merger.h"
#include "server/store/snapshot_id.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {
namespace {

// Writes the first window's profile back at the end of the statement.
class Edit {
 public:
  explicit Edit(v1::Batch& batch) : window_(*batch.mutable_windows(0)) {}
  Edit(const Edit&) = delete;
  ~Edit() { *window_.mutable_profile() = EncodeProfile(profile_); }

  v1::CallTree& tree() { return *profile_.mutable_tree(); }
  v1::FunctionTable& table() { return *profile_.mutable_functions(); }

 private:
  v1::ProfileWindow& window_;
  v1::Profile profile_ = ProfileOf(window_);
};

TEST(Validation, NamesEachFaultAndKeepsTheFunctions) {
  using B = v1::Batch;
  const std::vector<std::pair<const char*, void (*)(B&)>> faults = {
      {"agent id", [](B& b) { b.mutable_process()->set_agent_id(0); }},
      {"no name", [](B& b) { b.mutable_process()->clear_service(); }},
      {"limit is 200", [](B& b) { b.mutable_process()->set_service(std::string(201, 's')); }},
      {"sequence", [](B& b) { b.set_sequence(0); }},
      {"times", [](B& b) { b.set_made_unix_ns(INT64_MAX); }},
      {"share", [](B& b) { b.mutable_status()->set_overhead(NAN); }},
      {"windows[0]: times", [](B& b) { b.mutable_windows(0)->set_end_unix_ns(5); }},
      {"recorded", [](B& b) { b.mutable_windows(0)->mutable_profile()->set_elapsed_ns(1); }},
      {"profile is malformed",
       [](B& b) { b.mutable_windows(0)->mutable_profile()->set_tree("\n"); }},
      {"table's columns", [](B& b) { Edit(b).table().add_errors(1); }},
      {"ascending", [](B& b) { Edit(b).table().mutable_ids()->SwapElements(0, 1); }},
      {"do not agree", [](B& b) { Edit(b).table().mutable_durations()->set_sizes(0, UINT32_MAX); }},
      {"buckets", [](B& b) { Edit(b).table().mutable_durations()->set_buckets(0, kBucketCount); }},
      {"one for each", [](B& b) { Edit(b).table().mutable_cut_durations()->add_sizes(0); }},
      {"tree's columns", [](B& b) { Edit(b).tree().add_calls(1); }},
      {"before its parent", [](B& b) { Edit(b).tree().set_parents(1, 2); }},
      {"no row", [](B& b) { Edit(b).tree().set_functions(1, 2); }},
      {"snapshots[0]: times", [](B& b) { b.mutable_snapshots(0)->set_duration_ns(UINT64_MAX); }},
      {"malformed", [](B& b) { b.mutable_snapshots(0)->mutable_locals()->pop_back(); }},
      {"trace_blocks[0]", [](B& b) { b.mutable_trace_blocks(0)->set_event_count(5); }},
      {"gaps[0]", [](B& b) { b.mutable_gaps(0)->clear_reason(); }},
  };
  for (const auto& [expected, damage] : faults) {
    v1::ConnectRequest request = FullRequest(1, 1);
    ASSERT_EQ(Screen(request), absl::OkStatus());
    damage(*request.mutable_batch());
    EXPECT_THAT(Screen(request).ToString(), testing::HasSubstr(expected));
    EXPECT_FALSE(request.has_batch());
    EXPECT_EQ(request.functions_size(), FullRequest(1, 1).functions_size());
  }
}

TEST(Validation, DropsAFunctionThatClaimsAnothersId) {
  v1::ConnectRequest request = FullRequest(1, 1);
  const int functions = request.functions_size();
  request.mutable_functions(1)->set_name("impostor");
  EXPECT_THAT(Screen(request).ToString(), testing::HasSubstr("functions[1]: the id"));
  EXPECT_EQ(request.functions_size(), functions - 1);
}

uint64_t SelfTime(const v1::Profile& profile) {
  return std::accumulate(profile.tree().self_ns().begin(), profile.tree().self_ns().end(), 0UL);
}

TEST(ProfileMerger, PruningKeepsAllTheTimeWithinTheBound) {
  std::mt19937_64 random(4);
  for (size_t bound = 1; bound < 150; ++bound) {
    v1::ConnectRequest request;
    const v1::Profile profile = AddWindow(request, kSecond, RandomTree(random, 200, 30));
    ProfileMerger merger;
    merger.Add(profile);
    const v1::Profile pruned = std::move(merger).Finish(bound);
    ASSERT_LE(pruned.tree().parents_size(), bound);
    ASSERT_GE(pruned.tree().parents_size() + 1, bound);
    ASSERT_EQ(SelfTime(pruned), SelfTime(profile));
  }
}

TEST(ProfileMerger, StaysBoundedOnEverNewPaths) {
  std::mt19937_64 random(5);
  v1::ConnectRequest request;
  v1::Profile profile = AddWindow(request, kSecond, RandomTree(random, 30'000, 1000));
  ProfileMerger merger;
  for (int round = 0; round < 20; ++round) {
    auto& functions = *profile.mutable_tree()->mutable_functions();
    std::shuffle(functions.begin(), functions.end(), random);
    merger.Add(profile);
  }
  const v1::Profile sum = std::move(merger).Finish();
  EXPECT_LE(sum.tree().parents_size(), kMaxMergedNodes);
  EXPECT_EQ(SelfTime(sum), 20 * SelfTime(profile));
}

std::optional<v1::Percentile> Estimate(const std::vector<uint64_t>& ended_ns,
                                       const std::vector<uint64_t>& cut_ns, double share) {
  std::vector<uint32_t> buckets[2];
  std::vector<uint64_t> counts[2];
  for (const int side : {0, 1}) {
    std::map<uint32_t, uint64_t> histogram;
    for (const uint64_t ns : side == 0 ? ended_ns : cut_ns) ++histogram[BucketOf(ns)];
    for (const auto& [bucket, count] : histogram) {
      buckets[side].push_back(bucket);
      counts[side].push_back(count);
    }
  }
  return EstimatePercentile({buckets[0], counts[0]}, {buckets[1], counts[1]}, share);
}

TEST(Percentile, IsTheNearestRankWithNothingCut) {
  std::vector<uint64_t> durations(99, 5);
  durations.push_back(1'000'000);
  EXPECT_EQ(Estimate(durations, {}, 0.99).value().ns(), 5);
  durations.push_back(1'000'000);
  EXPECT_NEAR(Estimate(durations, {}, 0.99).value().ns(), 1e6, 0.0625e6);
  EXPECT_FALSE(Estimate({}, {}, 0.5));
}

TEST(Percentile, IsNotBiasedByCutCalls) {
  std::mt19937_64 random(6);
  std::exponential_distribution<double> exponential(1e-6);
  std::vector<uint64_t> ended;
  std::vector<uint64_t> cut;
  for (int call = 0; call < 100'000; ++call) {
    const double duration = exponential(random);
    const double sight = exponential(random);
    (duration < sight ? ended : cut).push_back(static_cast<uint64_t>(std::min(duration, sight)));
  }
  // The calls that ended have half this median.
  EXPECT_NEAR(Estimate(ended, cut, 0.5).value().ns(), std::log(2) * 1e6, 0.07e6);
}

TEST(Percentile, IsALowerBoundWhenTooManyAreCut) {
  const v1::Percentile p99 = Estimate({100, 100, 100}, {1 << 20}, 0.99).value();
  EXPECT_TRUE(p99.lower_bound());
  EXPECT_EQ(p99.ns(), 1 << 20);
  EXPECT_FALSE(Estimate({100, 100, 100}, {1 << 20}, 0.5).value().lower_bound());
}

TEST(SnapshotId, RoundTrips) {
  const std::string text = FormatSnapshotId({BatchKey(1, 2), 1000});
  EXPECT_EQ(text.size(), 13);
  EXPECT_EQ(ParseSnapshotId(text).value().batch_key, BatchKey(1, 2));
  EXPECT_EQ(ParseSnapshotId(text).value().index, 1000);
  EXPECT_FALSE(ParseSnapshotId(text.substr(0, 11)));
  EXPECT_FALSE(ParseSnapshotId(text + "!"));
}

}  // namespace
}  // namespace frametap::synthetic
