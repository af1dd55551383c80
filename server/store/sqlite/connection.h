// A thin layer over SQLite's C interface.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/wire/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace frametap::sqlite {

// Bytes that are not text.
struct Blob {
  std::string_view bytes;
};

// The current row of a result. What it gives is valid until the visitor returns.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Integer(int column) const;
  // Unsigned numbers are stored as the signed ones with the same bits.
  uint64_t Unsigned(int column) const { return static_cast<uint64_t>(Integer(column)); }
  std::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// For one thread at a time. Each `sql` is a literal, whose address keys its prepared statement, and
// a visitor must not run the statement that called it.
class Connection {
 public:
  // Gives true for more rows, false for enough, or a failure to pass on.
  using RowVisitor = absl::FunctionRef<absl::StatusOr<bool>(const Row&)>;

  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& path);

  // Runs any number of statements that take no arguments.
  absl::Status RunScript(const std::string& sql);

  template <typename... Arguments>
  absl::Status Each(const char* sql, RowVisitor visit, const Arguments&... arguments) {
    FRAMETAP_ASSIGN(sqlite3_stmt * statement, Prepare(sql));
    [[maybe_unused]] int position = 0;
    (Bind(statement, ++position, arguments), ...);
    return Step(statement, visit);
  }

  template <typename... Arguments>
  absl::Status Run(const char* sql, const Arguments&... arguments) {
    return Each(sql, [](const Row&) { return true; }, arguments...);
  }

  // The first column of the last row, or zero if there is none.
  template <typename... Arguments>
  absl::StatusOr<int64_t> Integer(const char* sql, const Arguments&... arguments) {
    int64_t value = 0;
    const auto keep = [&value](const Row& row) {
      value = row.Integer(0);
      return true;
    };
    FRAMETAP_TRY(Each(sql, keep, arguments...));
    return value;
  }

  // Runs `body` on one unchanging state of the database, and holds up no writer.
  absl::Status Read(absl::FunctionRef<absl::Status()> body) { return Transact("BEGIN", body); }
  // Commits all that `body` does if it gives OK, and otherwise nothing.
  absl::Status Write(absl::FunctionRef<absl::Status()> body) {
    return Transact("BEGIN IMMEDIATE", body);
  }

  // Writes a compact copy of the database, as of one moment, to a new file.
  absl::Status CopyTo(const std::string& path, absl::FunctionRef<absl::Status()> interrupt);

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Connection() = default;

  static void Bind(sqlite3_stmt* statement, int position, int64_t value);
  static void Bind(sqlite3_stmt* statement, int position, std::string_view text);
  static void Bind(sqlite3_stmt* statement, int position, Blob blob);
  static void Bind(sqlite3_stmt* statement, int position, std::unsigned_integral auto value) {
    Bind(statement, position, static_cast<int64_t>(value));
  }

  absl::StatusOr<sqlite3_stmt*> Prepare(const char* sql);
  absl::Status Step(sqlite3_stmt* statement, RowVisitor visit);
  absl::Status Transact(const char* begin, absl::FunctionRef<absl::Status()> body);
  absl::Status LastError() const;

  std::unique_ptr<sqlite3, Closer> database_;
  absl::flat_hash_map<const void*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace frametap::sqlite
