#include <gmock/gmock.h>

#include "tests/unit/server/store_fixture.h"

namespace frametap::synthetic {
namespace {

constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kDay = 24 * kHour;
constexpr Retention kDefault = {.age_ns = 14 * kDay, .bytes = uint64_t{8} << 30};

class RetentionTest : public SqliteTest {
 protected:
  v1::ConnectRequest At(uint64_t agent, int64_t time_ns) {
    v1::ConnectRequest request = Request(agent, ++sequence_);
    request.mutable_batch()->set_made_unix_ns(time_ns);
    (*request.mutable_batch()->mutable_process()->mutable_labels())["odd"] = agent % 2 ? "1" : "0";
    return request;
  }
  void Expire(int64_t now_ns, const Retention& retention = kDefault) {
    ASSERT_EQ(store_->Maintain(now_ns, kNeverStop), absl::OkStatus());
    ASSERT_EQ(store_->Expire(retention, now_ns, kNeverStop), absl::OkStatus());
  }
  v1::TopResponse TopOf(int64_t since, int64_t until, bool odd_only = false) {
    auto request = Ask<v1::TopRequest>();
    request.mutable_selection()->set_since_unix_ns(since);
    request.mutable_selection()->set_until_unix_ns(until);
    if (odd_only) (*request.mutable_selection()->mutable_labels())["odd"] = "1";
    return Top(*store_, request, kNeverStop).value();
  }
  static uint64_t CallsIn(const v1::TopResponse& top) {
    return top.functions().empty() ? 0 : top.functions(0).calls();
  }

  uint64_t sequence_ = 0;
  // Definitions and entries expire by the collector's own clock.
  const int64_t start_ = absl::GetCurrentTimeNanos() / kHour * kHour;
};

TEST_F(RetentionTest, AnAnswerIsExactOrSaysWhyNot) {
  std::mt19937_64 random(7);
  std::vector<std::pair<int64_t, bool>> calls;  // Each with whether its agent is odd.
  const auto add = [&](int count) {
    for (uint64_t agent = 1; agent <= 3; ++agent) {
      v1::ConnectRequest request = At(agent, start_ + 3 * kHour);
      for (int index = 0; index < count; ++index) {
        // Dense at first and sparse later, so that some slots are never summed.
        const int64_t span = std::array{kMinute, 20 * kMinute, 3 * kHour}[random() % 3];
        calls.emplace_back(start_ + static_cast<int64_t>(random() % span), agent % 2 == 1);
        AddWindow(request, calls.back().first, {{0, Function("shop.main"), 1, 1000}});
      }
      Append(request);
    }
  };
  add(200);
  int exact = 0;
  int rounded = 0;
  int expired = 0;
  for (const int64_t age : {3 * kHour, 6 * kHour, kDay + kHour, 5 * kDay, 14 * kDay + kHour}) {
    Expire(start_ + age);
    add(3);  // Late batches.
    for (int round = 0; round < 60; ++round) {
      const int64_t unit = std::array{kSecond, kMinute, 10 * kMinute, kHour}[random() % 4];
      const int64_t since = start_ + static_cast<int64_t>(random() % (3 * kHour / unit)) * unit;
      const int64_t until = since + (1 + static_cast<int64_t>(random() % (kHour / unit))) * unit;
      const bool odd_only = round % 2 == 1;
      const auto truth = [&](int64_t margin) -> uint64_t {
        return std::ranges::count_if(calls, [&](const auto& call) {
          return call.first >= since - margin && call.first < until + margin &&
                 (call.second || !odd_only);
        });
      };
      const v1::TopResponse top = TopOf(since, until, odd_only);
      const auto slot = static_cast<int64_t>(top.quality().rounded_to_ns());
      EXPECT_LE(CallsIn(top), truth(slot));
      if (top.quality().expired_before_unix_ns() != 0) {
        ++expired;
        continue;
      }
      EXPECT_GE(CallsIn(top), truth(-slot));
      ++(slot == 0 ? exact : rounded);
      EXPECT_LE(slot, unit == kHour ? 0 : kHour);
    }
    EXPECT_TRUE(age < 5 * kDay || Sql("SELECT count(*) FROM profiles") < 30);
  }
  EXPECT_GT(std::min({exact, rounded, expired}), 5);
}

TEST_F(RetentionTest, EveryTableEndsUpEmpty) {
  ASSERT_TRUE(store_->OpenHitLog(9, 0).ok());
  for (uint64_t sequence = 1; sequence <= 5; ++sequence) {
    v1::ConnectRequest request = FullRequest(1, sequence);
    const int64_t now = request.batch().made_unix_ns();
    AddSnapshot(request, "shop.pay", now, 1).set_probe_id(9);
    AddSnapshot(request, "shop.pay", now, 1).set_trigger(v1::TRIGGER_ERROR);
    AddErrorReport(request, now);
    AddErrors(request, "KeyError", 1);
    if (sequence == 5) {
      request.mutable_batch()->mutable_crash()->set_unix_ns(now);
      request.mutable_batch()->mutable_status()->set_ended(true);
    }
    Append(request);
  }
  ASSERT_TRUE(store_->PutEntry(Registry::kRecordings, "shop", 1, "").ok());
  ASSERT_TRUE(store_->PutEntry(Registry::kPauses, "shop", 0, "").ok());
  ASSERT_TRUE(store_->PutAuditEntry(start_, "shop", "").ok());
  const auto filled = [this] {
    std::vector<std::string> names;
    const auto db = sqlite::Connection::Open(path_).value();
    const auto look = [&](const sqlite::Row& row) {
      const std::string sql = "SELECT count(*) FROM " + std::string(row.Bytes(0));
      if (Sql(sql.c_str()) > 0) names.emplace_back(row.Bytes(0));
      return true;
    };
    EXPECT_TRUE(db->Each("SELECT name FROM sqlite_master WHERE type = 'table'", look).ok());
    return names;
  };
  // A new table must be given a row here, and so be shown to expire.
  EXPECT_EQ(filled().size() + 1, Sql("SELECT count(*) FROM sqlite_master WHERE type = 'table'"));

  Expire(start_ + 13 * kDay);
  EXPECT_EQ(TopOf(1, kEndOfTime).quality().expired_before_unix_ns(), 0);
  Expire(start_ + 30 * kDay);
  EXPECT_THAT(filled(),
              testing::UnorderedElementsAre("series", "registry", "hit_logs", "horizons", "audit"));
  ASSERT_TRUE(store_->DeleteEntry(Registry::kPauses, "shop", 0).ok());
  ASSERT_TRUE(store_->DeleteEntry(Registry::kProbes, "shop", 9).ok());
  Expire(start_ + 401 * kDay);
  EXPECT_THAT(filled(), testing::IsEmpty());
}

TEST_F(RetentionTest, AFullStoreLosesDetailThenOldDataAndShrinks) {
  std::mt19937_64 random(1);
  for (int64_t minute = 0; minute < 30; ++minute) {
    v1::ConnectRequest request = At(1, start_ + (minute + 1) * kMinute);
    for (int64_t second = 0; second < 60; second += 3) {
      std::mt19937_64 shape(1);
      AddWindow(request, start_ + minute * kMinute + second * kSecond, RandomTree(shape, 300, 100));
    }
    Append(request);
  }
  const int64_t now = start_ + 30 * kMinute;
  Expire(now);
  const uint64_t whole = std::filesystem::file_size(path_);
  const uint64_t calls = CallsIn(TopOf(1, kEndOfTime));

  Expire(now, {.age_ns = kDefault.age_ns, .bytes = whole / 2});
  EXPECT_LE(std::filesystem::file_size(path_), whole / 2);
  EXPECT_EQ(CallsIn(TopOf(1, kEndOfTime)), calls);

  for (int64_t minute = 0; minute < 30; ++minute) {
    v1::ConnectRequest request = At(1, now);
    std::string noise(100'000, '\0');
    for (char& c : noise) c = static_cast<char>('a' + random() % 26);
    AddSnapshot(request, "shop.pay", start_ + minute * kMinute, 1, noise);
    Append(request);
  }
  Expire(now, {.age_ns = kDefault.age_ns, .bytes = 1 << 20});
  EXPECT_LE(std::filesystem::file_size(path_), 1 << 20);
  EXPECT_GT(TopOf(1, kEndOfTime).quality().expired_before_unix_ns(), start_ + 10 * kMinute);
  EXPECT_GT(Sql("SELECT count(*) FROM snapshots"), 2);
  EXPECT_TRUE(absl::IsResourceExhausted(store_->Expire({kDay, 1000}, now, kNeverStop)));
}

TEST_F(RetentionTest, ALongRecordingPushesOutOnlyItself) {
  v1::ConnectRequest request = At(1, start_ + kHour);
  AddSnapshot(request, "shop.pay", start_, 1);
  for (int64_t block = 1; block <= 4000; ++block) {
    AddTraceBlock(request, 5, start_ + kMinute + block * kSecond / 2, "ab)c))");
  }
  Append(request);
  Expire(start_ + kHour);
  Expire(start_ + kHour, {.age_ns = kDay, .bytes = 700'000});
  const Expiry expiry = store_->ReadExpiry({.service = "shop"}).value();
  EXPECT_EQ(expiry.before_unix_ns, 0);
  EXPECT_GT(expiry.events_before_unix_ns, start_);
  EXPECT_GT(Sql("SELECT count(*) FROM trace_blocks"), 0);
}

}  // namespace
}  // namespace frametap::synthetic
