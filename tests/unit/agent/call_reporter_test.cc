#include "agent/uplink/call_reporter.h"

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "proto/model/function_id.h"
#include "proto/wire/profile_codec.h"

namespace frametap::uplink {
namespace {

using buffer::Kind;

constexpr FunctionIndex kPlainFunctions = 12;
constexpr FunctionIndex kGenerator = 13;
constexpr FunctionIndex kCoroutine = 14;

struct Totals {
  uint64_t calls = 0;
  uint64_t errors = 0;
  uint64_t total_ns = 0;
  uint64_t self_ns = 0;
  uint64_t awaited_ns = 0;
  std::map<uint32_t, uint64_t> durations;
  std::map<uint32_t, uint64_t> cut_durations;

  bool operator==(const Totals&) const = default;
};

void AddRow(const v1::Histograms& histograms, int row, std::map<uint32_t, uint64_t>& sum) {
  const uint32_t first =
      std::accumulate(histograms.sizes().begin(), histograms.sizes().begin() + row, 0U);
  for (uint32_t entry = 0; entry < histograms.sizes(row); ++entry) {
    const int at = static_cast<int>(first + entry);
    sum[histograms.buckets(at)] += histograms.counts(at);
  }
}

// A tick is a nanosecond.
class CallReporterTest : public testing::Test {
 protected:
  CallReporterTest() {
    for (FunctionIndex index = 1; index <= kCoroutine; ++index) {
      const auto kind =
          static_cast<buffer::FunctionKind>(1 + std::max(index, kPlainFunctions) - kPlainFunctions);
      functions.Add({.kind = kind}, "f" + std::to_string(index), "");
    }
    Edge({.recording = 1});
  }

  void Record(Kind kind, uint32_t operand = 0, std::vector<uint64_t> payload = {}) {
    payload.insert(payload.begin(), buffer::Head(Code(kind, operand), now));
    ASSERT_TRUE(reporter.Read(payload, thread));
  }

  void Edge(buffer::Edge edge) {
    edge.ticks = now;
    std::vector<uint64_t> payload(sizeof edge / sizeof(uint64_t));
    std::memcpy(payload.data(), &edge, sizeof edge);
    Record(Kind::kEdge, 0, payload);
  }

  Totals Of(FunctionIndex function) const {
    Totals totals;
    for (const v1::ProfileWindow& window : batch.windows()) {
      const v1::FunctionTable table = ProfileOf(window).functions();
      for (int row = 0; row < table.ids_size(); ++row) {
        if (table.ids(row) != functions.id(function)) continue;
        totals.calls += table.calls(row);
        totals.errors += table.errors(row);
        totals.total_ns += table.total_ns(row);
        totals.self_ns += table.self_ns(row);
        totals.awaited_ns += table.awaited_ns(row);
        AddRow(table.durations(), row, totals.durations);
        AddRow(table.cut_durations(), row, totals.cut_durations);
      }
    }
    return totals;
  }

  // Makes random calls around this depth. Returns what they should add up to.
  std::map<FunctionIndex, Totals> Wander(size_t depth, int steps, int steps_per_window) {
    std::minstd_rand random(depth);
    std::map<FunctionIndex, Totals> expected;
    std::vector<std::pair<FunctionIndex, uint64_t>> stack;
    std::map<FunctionIndex, int> open;
    for (int step = 1; step < steps || !stack.empty(); ++step) {
      const uint64_t elapsed = 1 + random() % 50;
      now += elapsed;
      if (!stack.empty()) expected[stack.back().first].self_ns += elapsed;
      for (const auto& [function, count] : open)
        expected[function].total_ns += count > 0 ? elapsed : 0;
      if (step % steps_per_window == 0) Edge({.recording = 1, .ends_window = 1});
      if (step < steps && random() % (2 * depth) >= stack.size()) {
        // Some functions are rare, so that they first appear deep down.
        const FunctionIndex function = 1 + random() % (random() % 300 == 0 ? kPlainFunctions : 6);
        Record(Kind::kCall, function);
        stack.emplace_back(function, now);
        ++open[function];
        ++expected[function].calls;
      } else if (!stack.empty()) {
        const auto [function, start] = stack.back();
        const bool fails = random() % 10 == 0;
        Record(fails ? Kind::kUnwind : Kind::kReturn);
        stack.pop_back();
        --open[function];
        expected[function].errors += fails ? 1 : 0;
        ++expected[function].durations[BucketOf(now - start)];
      }
    }
    reporter.Finish();
    return expected;
  }

  void ExpectTreesAddUp() const {
    for (const v1::ProfileWindow& window : batch.windows()) {
      const v1::Profile profile = ProfileOf(window);
      const auto& tree = profile.tree();
      const auto& table = profile.functions();
      EXPECT_LE(tree.parents_size(), kMaxWindowNodes);
      EXPECT_EQ(std::reduce(tree.self_ns().begin(), tree.self_ns().end()),
                std::reduce(table.self_ns().begin(), table.self_ns().end()));
    }
  }

  FunctionTable functions;
  TickScale scale{0, 0, 1.0};
  v1::Batch batch;
  uint64_t now = (uint64_t{1} << 42) - 1000;  // The bits that a record keeps are about to wrap.
  uint64_t thread = 1;
  CallReporter reporter{functions, scale, now, batch};
};

TEST_F(CallReporterTest, RandomCallsAgreeWithAPlainCount) {
  for (const auto& [function, totals] : Wander(5, 100'000, 7001)) EXPECT_EQ(Of(function), totals);
  ExpectTreesAddUp();
}

TEST_F(CallReporterTest, FunctionsStayExactPastTheTreesDepth) {
  for (const auto& [function, totals] : Wander(600, 50'000, 9001)) EXPECT_EQ(Of(function), totals);
  ExpectTreesAddUp();
}

TEST_F(CallReporterTest, FunctionsStayExactWhenTheTreeOverflows) {
  for (const auto& [function, totals] : Wander(40, 1'300'000, INT_MAX))
    EXPECT_EQ(Of(function), totals);
  EXPECT_GT(batch.windows_size(), 1);
  EXPECT_EQ(ProfileOf(batch.windows(0)).functions().ids(0), kOtherFunctionId);
  ExpectTreesAddUp();
}

TEST_F(CallReporterTest, SuspendedTimeCountsForACoroutineButNotForAGenerator) {
  for (const FunctionIndex function : {kGenerator, kCoroutine}) {
    Record(Kind::kCall, function);
    now += 10;
    Record(Kind::kYield, 0, {0xabc});
    now += 1000;
    Record(Kind::kResume, function, {0xabc});
    now += 20;
    Record(Kind::kReturn);
  }
  reporter.Finish();
  EXPECT_EQ(Of(kGenerator), (Totals{1, 0, 30, 30, 0, {{BucketOf(30), 1}}}));
  EXPECT_EQ(Of(kCoroutine), (Totals{1, 0, 30, 30, 1000, {{BucketOf(1030), 1}}}));
}

TEST_F(CallReporterTest, ASpellIsScaledAndItsEdgesCutCalls) {
  Record(Kind::kStack, 1, {0x1, 1});  // Already running, so no call.
  now += 40;
  Record(Kind::kCall, 2);
  now += 60;
  Record(Kind::kCut, buffer::kCutAllThreads);
  Edge({});
  now += 900;
  Edge({.unrecorded_ticks = 900, .ends_window = 1});
  EXPECT_EQ(batch.windows(0).profile().recorded_ns(), 100);
  EXPECT_EQ(Of(1), (Totals{0, 0, 1000, 400}));
  EXPECT_EQ(Of(2), (Totals{10, 0, 600, 600, 0, {}, {{BucketOf(60), 10}}}));

  // The process ends before the next spell, so the last window stands in for the rest.
  now += 500;
  Edge({.unrecorded_ticks = 1400, .ends_window = 1});
  EXPECT_EQ(Of(2).calls, 15);
}

TEST_F(CallReporterTest, ALateEndGivesTheWholeDuration) {
  const uint64_t start = now;
  Record(Kind::kCall, 1);
  now += 100;
  Record(Kind::kCut, buffer::kCutAllThreads | buffer::kCutLateEndsFollow);
  Edge({});
  now += 100;
  Record(Kind::kLateEnd, 1, {start, 1});
  reporter.Finish();
  EXPECT_EQ(Of(1), (Totals{2, 2, 200, 200, 0, {{BucketOf(200), 2}}}));
}

TEST_F(CallReporterTest, ARecordingOpensWithTheStackAndItsBlocksDecodeAlone) {
  Record(Kind::kCall, 1);
  for (int window = 0; window < 2; ++window) {
    now += 100;
    Edge({.recording_id = 5, .recording = 1, .ends_window = 1});
    Record(Kind::kCall, 2);
    Record(Kind::kUnwind);
  }
  reporter.Finish();
  ASSERT_EQ(batch.trace_blocks_size(), 2);
  EXPECT_FALSE(batch.trace_blocks(0).continues());
  EXPECT_TRUE(batch.trace_blocks(1).continues());
  EXPECT_EQ(batch.finished_recordings(0), 5);
  std::vector<v1::EventKind> kinds;
  TraceBlockReader reader(batch.trace_blocks(1));
  for (TraceEvent event{}; reader.Next(&event);) kinds.push_back(event.kind);
  EXPECT_EQ(kinds, (std::vector{v1::EVENT_KIND_ENTER, v1::EVENT_KIND_CALL, v1::EVENT_KIND_UNWIND,
                                v1::EVENT_KIND_LEAVE}));
}

}  // namespace
}  // namespace frametap::uplink
