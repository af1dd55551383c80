#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "server/ingest/validation.h"
#include "server/query/answers.h"
#include "server/store/clickhouse/clickhouse_store.h"
#include "server/store/sqlite/connection.h"
#include "server/store/sqlite/sqlite_store.h"
#include "tests/unit/server/synthetic.h"

namespace frametap::synthetic {

inline constexpr int64_t kHour = 3600 * kSecond;
inline constexpr int64_t kStart = 480'000 * kHour;
inline constexpr auto kNeverStop = [] { return absl::OkStatus(); };

// A new database in the ClickHouse that tests/integration/cluster has started.
inline clickhouse::Address NewDatabase() {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  clickhouse::Address address = clickhouse::ParseAddress(std::getenv("TEST_STORE")).value();
  address.password = std::getenv("TEST_STORE_PASSWORD");
  // NOLINTEND(concurrency-mt-unsafe)
  address.database = "test_" + std::to_string(absl::GetCurrentTimeNanos());
  return address;
}

class SqliteTest : public testing::Test {
 protected:
  ~SqliteTest() override { std::filesystem::remove_all(folder_); }

  void Append(v1::ConnectRequest request) {
    ASSERT_EQ(Screen(request), absl::OkStatus());
    const v1::ConnectRequest* pointer = &request;
    ASSERT_EQ(store_->Append({&pointer, 1}), absl::OkStatus());
  }
  int64_t Sql(const char* sql) {
    return sqlite::Connection::Open(path_).value()->Integer(sql).value();
  }

  template <typename Query>
  static Query Ask() {
    Query query;
    query.mutable_selection()->set_service("shop");
    query.mutable_selection()->set_since_unix_ns(1);
    return query;
  }
  v1::TopResponse TopNow() { return Top(*store_, Ask<v1::TopRequest>(), kNeverStop).value(); }

  std::string template_ = testing::TempDir() + "frametap-XXXXXX";
  const std::string folder_ = mkdtemp(template_.data());
  const std::string path_ = folder_ + "/store.sqlite";
  std::unique_ptr<Store> store_ = OpenSqliteStore(path_).value();
};

// For what holds on every engine. It runs on ClickHouse if TEST_STORE names one.
class StoreTest : public SqliteTest {
 protected:
  StoreTest() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (std::getenv("TEST_STORE") != nullptr) store_ = OpenClickHouseStore(NewDatabase()).value();
  }
};

}  // namespace frametap::synthetic
