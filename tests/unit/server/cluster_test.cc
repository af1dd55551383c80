// What is particular to ClickHouse, and that it answers as SQLite does.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "server/store/clickhouse/copy.h"
#include "server/store/clickhouse/schema.h"
#include "tests/unit/server/store_fixture.h"

namespace frametap::synthetic {
namespace {

// `store_` is the SQLite one.
class ClusterTest : public SqliteTest {
 protected:
  static void AppendTo(Store& store, const std::vector<v1::ConnectRequest>& requests) {
    std::vector<const v1::ConnectRequest*> pointers;
    for (const v1::ConnectRequest& request : requests) pointers.push_back(&request);
    ASSERT_EQ(store.Append(pointers), absl::OkStatus());
  }

  // Four agents in three zones, with a window and an error report at each of these times.
  std::vector<v1::ConnectRequest> Input(int64_t start_ns, int64_t step_ns, int steps) {
    std::vector<v1::ConnectRequest> requests;
    for (int step = 0; step < steps; ++step) {
      for (const uint64_t agent : {uint64_t{1}, uint64_t{2}, uint64_t{3}, ~uint64_t{0}}) {
        const int64_t end = start_ns + step * step_ns;
        v1::ConnectRequest& request = requests.emplace_back(Request(agent, ++sequence_));
        v1::Batch& batch = *request.mutable_batch();
        batch.set_made_unix_ns(end);
        batch.mutable_status()->set_ended(true);
        (*batch.mutable_process()->mutable_labels())["zone"] = absl::StrCat("'", agent % 3);
        AddWindow(request, end, RandomTree(random_, 20, 8));
        AddErrorReport(request, end);
        AddErrors(request, random_() % 2 ? "KeyError" : "OSError", 1 + random_() % 9);
        if (step > 0 && random_() % 8 != 0) continue;
        AddSnapshot(request, "shop.checkout", end, static_cast<int64_t>(random_() % 5));
        AddTraceBlock(request, 9, end, "ab))");
        AddGap(request, v1::GAP_REASON_BUFFER_FULL, 3);
      }
    }
    return requests;
  }

  template <typename Query>
  static Query About(const Filter& filter) {
    auto query = Ask<Query>();
    query.mutable_selection()->set_since_unix_ns(filter.since_unix_ns);
    query.mutable_selection()->set_until_unix_ns(filter.until_unix_ns);
    query.mutable_selection()->mutable_labels()->insert(filter.labels.begin(), filter.labels.end());
    return query;
  }

  static std::string Answers(Store& store, const Filter& filter) {
    std::string text;
    const auto add = [&text](const auto& response) {
      text += response.Utf8DebugString();
      return absl::OkStatus();
    };
    auto exported = About<v1::ExportRequest>(filter);
    exported.set_format(v1::EXPORT_FORMAT_PERFETTO);
    auto function = About<v1::GetFunctionRequest>(filter);
    function.set_name("shop.handlers.f1");
    function.set_max_steps(5);
    for (const absl::Status& status :
         {add(Top(store, About<v1::TopRequest>(filter), kNeverStop).value()),
          add(Flame(store, About<v1::FlameRequest>(filter), kNeverStop).value()),
          add(GetFunction(store, function, kNeverStop).value()),
          add(ListErrors(store, About<v1::ListErrorsRequest>(filter), kNeverStop).value()),
          add(ListProcesses(store, About<v1::ListProcessesRequest>(filter), kNeverStop).value()),
          ListSnapshots(store, About<v1::ListSnapshotsRequest>(filter), kNeverStop, add),
          Export(store, exported, kNeverStop, add)}) {
      EXPECT_EQ(status, absl::OkStatus());
    }
    return text;
  }

  uint64_t RowsIn(const std::string& table) const {
    return clickhouse::OpenDatabase(address_)
        .value()
        ->Number("SELECT count() FROM " + table)
        .value();
  }

  // Often enough for each horizon to be published, and to ripen.
  void Age(int64_t now_ns) {
    for (int64_t step = 0; step < 5; ++step) {
      const int64_t later = now_ns + step * 11 * kMinuteNs;
      ASSERT_EQ(cluster_->Maintain(later, kNeverStop), absl::OkStatus());
      ASSERT_EQ(cluster_->Expire({.age_ns = 14 * kDayNs}, later, kNeverStop), absl::OkStatus());
    }
  }

  const clickhouse::Address address_ = NewDatabase();
  const std::unique_ptr<Store> cluster_ = OpenClickHouseStore(address_).value();
  // Definitions expire by the collector's own clock.
  const int64_t today_ = absl::GetCurrentTimeNanos() / kDayNs * kDayNs;
  std::mt19937_64 random_{5};
  uint64_t sequence_ = 0;
};

TEST_F(ClusterTest, TheSameInputGivesTheSameAnswers) {
  const auto compare = [this] {
    for (const Filter& filter :
         {Filter{"", {}, 1}, Filter{"", {{"zone", "'0"}}, kStart + 3 * kSecond, kStart + kHour}}) {
      EXPECT_EQ(Answers(*cluster_, filter), Answers(*store_, filter));
    }
  };
  // Dense enough for the finest slots, and then across an hour.
  for (const auto& input : {Input(kStart, kSecond / 8, 96), Input(kStart, 15 * kMinuteNs, 5)}) {
    for (Store* store : {store_.get(), cluster_.get(), cluster_.get()}) AppendTo(*store, input);
  }
  compare();
  for (const int64_t now : {kStart + 30 * kSecond, kStart + 3 * kHour}) {
    ASSERT_EQ(cluster_->Maintain(now, kNeverStop), absl::OkStatus());
    compare();
  }
  EXPECT_GT(RowsIn("sums WHERE tier = 1"), 0);
  const auto late = Input(kStart + 5 * kSecond, 0, 1);
  for (Store* store : {store_.get(), cluster_.get()}) AppendTo(*store, late);
  compare();
}

TEST_F(ClusterTest, OldDataLosesDetailAndThenGoesAndAnswersSaySo) {
  const auto input = Input(today_ + 10 * kSecond, 20 * kMinuteNs, 4);
  AppendTo(*cluster_, input);
  ASSERT_EQ(cluster_->PutEntry(Registry::kPauses, "shop", 0, ""), absl::OkStatus());
  const auto top = [this](int64_t since) {
    return Top(*cluster_, About<v1::TopRequest>({"", {}, since}), kNeverStop).value();
  };
  const std::string whole = top(today_).DebugString();

  for (const auto& [age, gone, slot] :
       {std::tuple(9 * kHour, "windows", kMinuteNs),
        std::tuple(2 * kDayNs, "sums WHERE tier < 4", 10 * kMinuteNs),
        std::tuple(5 * kDayNs, "sums WHERE tier < 5", kHour)}) {
    Age(today_ + age);
    EXPECT_EQ(RowsIn(gone), 0) << gone;
    EXPECT_EQ(top(today_).DebugString(), whole);
    EXPECT_EQ(top(today_ + 20 * kSecond).quality().rounded_to_ns(), slot);
    EXPECT_EQ(top(today_ + 20 * kSecond).functions(0).calls(), top(today_).functions(0).calls());
  }
  // Whether this one is a resend can no longer be told, so it must not be counted.
  const uint64_t calls = top(today_).functions(0).calls();
  AppendTo(*cluster_, {input.front()});
  EXPECT_EQ(top(today_).functions(0).calls(), calls);
  EXPECT_EQ(top(today_).quality().gaps().rbegin()->reason(), v1::GAP_REASON_BATCH_DROPPED);
  EXPECT_THAT(CopyToClickHouse(path_, address_, [](auto...) {}).ToString(),
              testing::HasSubstr("new database"));

  Age(today_ + 15 * kDayNs);
  EXPECT_EQ(top(today_).function_count(), 0);
  EXPECT_EQ(top(today_).quality().expired_before_unix_ns(), today_ + kDayNs);
  Age(today_ + 20 * kDayNs);
  for (const clickhouse::Table& table : clickhouse::Tables()) {
    if (table.name == "registry" || table.name == "horizons") continue;
    EXPECT_EQ(RowsIn(std::string(table.name)), 0) << table.name;
  }
  EXPECT_EQ(cluster_->ReadEntries(Registry::kPauses, "shop").value().size(), 1);
}

TEST_F(ClusterTest, ACopyHasWhatSqliteKeptOnlyAsSums) {
  AppendTo(*store_, Input(today_, 15 * kSecond, 20));
  AppendTo(*store_, Input(today_ + 4 * kHour, 15 * kSecond, 5));
  ASSERT_EQ(store_->Maintain(today_ + 5 * kHour, kNeverStop), absl::OkStatus());
  ASSERT_EQ(store_->Expire({kDayNs, 1 << 30}, today_ + 5 * kHour, kNeverStop), absl::OkStatus());
  ASSERT_GT(Sql("SELECT count(*) FROM profiles WHERE tier = 0 AND agent IS NULL"), 0);
  for (int copy = 0; copy < 2; ++copy) {
    ASSERT_EQ(CopyToClickHouse(path_, address_, [](auto...) {}), absl::OkStatus());
  }
  const std::unique_ptr<Store> copied = OpenClickHouseStore(address_).value();
  for (const Filter& filter :
       {Filter{"", {}, today_}, Filter{"", {{"zone", "'1"}}, today_ + kMinuteNs}}) {
    EXPECT_EQ(Answers(*copied, filter), Answers(*store_, filter));
  }
}

TEST_F(ClusterTest, AReaderOfHitsGoesOnThroughAnotherCollector) {
  std::vector<uint32_t> pids;
  const auto keep = [&pids](const StoredSnapshot& stored) {
    pids.push_back(stored.process.pid());
    return true;
  };
  const auto send = [this](uint64_t agent) {
    v1::ConnectRequest request = Request(agent, 1);
    AddSnapshot(request, "shop.pay", kStart, 1).set_probe_id(5);
    AppendTo(*cluster_, {request});
  };
  send(1);
  send(2);
  ASSERT_EQ(cluster_->ScanHits(5, 0, keep), absl::OkStatus());
  send(3);
  send(1);  // By the time of storing, it would now be the last.
  ASSERT_EQ(OpenClickHouseStore(address_).value()->ScanHits(5, 2, keep), absl::OkStatus());
  EXPECT_THAT(pids, testing::ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace frametap::synthetic
