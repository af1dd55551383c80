// The servers of a store, and statements on them. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "proto/wire/status.h"
#include "server/store/clickhouse/http/server.h"
#include "server/store/clickhouse/row_binary.h"

namespace frametap::clickhouse {

class Cluster {
 public:
  struct Member {
    std::unique_ptr<Server> server;
    uint64_t shard = 1;
  };

  static absl::StatusOr<std::unique_ptr<Cluster>> Connect(const Address& address);

  // `visit` takes the columns, each as a 64-bit number or a string_view. It gives nothing, or a
  // Status, or a StatusOr<bool> that says whether more rows are wanted. It may use the cluster.
  // Without `on`, the query goes to the server that leads to all shards.
  absl::Status Each(std::string sql, const auto& visit, const Member* on = nullptr) {
    return EachRow(std::move(sql), std::function(visit), on);
  }

  // The one column of the last row, or zero if there is none.
  absl::StatusOr<uint64_t> Number(std::string sql);

  // After OK every shard has its rows. After a failure any of them may have.
  absl::Status Insert(std::string_view table, RowWriter& rows);

  absl::Status Run(const Member& on, std::string sql);

  const Address& address() const { return address_; }
  const std::vector<Member>& members() const { return members_; }

  // From now on, tables that a statement names are those of the address's database.
  void EnterDatabase() { settings_.emplace("database", address_.database); }

 private:
  explicit Cluster(const Address& address) : address_(address), entrance_(address) {}

  absl::Status FindMembers();
  absl::Status Post(const Settings& settings, std::string body, Server::Receiver receive,
                    const Member* on);

  template <typename Result, typename... Column>
  absl::Status EachRow(std::string sql, const std::function<Result(Column...)>& visit,
                       const Member* on) {
    const auto take = [&visit](std::string_view& bytes) -> absl::StatusOr<bool> {
      std::tuple<Column...> row;
      const auto read = [](std::string_view& from, Column&... columns) {
        return (TakeColumn(from, columns) && ...);
      };
      for (std::string_view rest = bytes;
           std::apply([&](Column&... columns) { return read(rest, columns...); }, row);) {
        bytes = rest;
        if constexpr (std::is_void_v<Result>) {
          std::apply(visit, row);
        } else if constexpr (std::is_same_v<Result, absl::Status>) {
          FRAMETAP_TRY(std::apply(visit, row));
        } else {
          FRAMETAP_ASSIGN(const bool more, absl::StatusOr<bool>(std::apply(visit, row)));
          if (!more) return false;
        }
      }
      return true;
    };
    return Select(std::move(sql), take, on);
  }

  // `take` removes the whole rows from the front of the bytes.
  absl::Status Select(std::string sql,
                      absl::FunctionRef<absl::StatusOr<bool>(std::string_view&)> take,
                      const Member* on);

  const Address address_;
  Server entrance_;
  std::vector<Member> members_;
  Settings settings_;
  std::atomic<size_t> way_in_ = 0;  // Zero for `entrance_`, else a member's place plus one.
};

}  // namespace frametap::clickhouse
