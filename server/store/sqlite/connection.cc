#include "server/store/sqlite/connection.h"

#include <sqlite3.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace frametap::sqlite {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

// SQLite takes a null pointer for NULL, even with a size of zero.
const char* NeverNull(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Connection::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void Connection::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path) {
  std::unique_ptr<Connection> connection(new Connection);
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection->database_.reset(database);
  if (code != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(database, kBusyTimeoutMs);
  return connection;
}

absl::Status Connection::RunScript(const std::string& sql) {
  const int code = sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastError();
}

void Connection::Bind(sqlite3_stmt* statement, int position, int64_t value) {
  sqlite3_bind_int64(statement, position, value);
}

void Connection::Bind(sqlite3_stmt* statement, int position, std::string_view text) {
  sqlite3_bind_text64(statement, position, NeverNull(text), text.size(), nullptr, SQLITE_UTF8);
}

void Connection::Bind(sqlite3_stmt* statement, int position, Blob blob) {
  sqlite3_bind_blob64(statement, position, NeverNull(blob.bytes), blob.bytes.size(), nullptr);
}

absl::StatusOr<sqlite3_stmt*> Connection::Prepare(const char* sql) {
  auto& cached = statements_[sql];
  if (cached == nullptr) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(database_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           nullptr) != SQLITE_OK) {
      return LastError();
    }
    cached.reset(statement);
  }
  return cached.get();
}

absl::Status Connection::Step(sqlite3_stmt* statement, RowVisitor visit) {
  const absl::Cleanup reset = [statement] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  while (true) {
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return code == SQLITE_DONE ? absl::OkStatus() : LastError();
    FRAMETAP_ASSIGN(const bool more, visit(Row(statement)));
    if (!more) return absl::OkStatus();
  }
}

absl::Status Connection::Transact(const char* begin, absl::FunctionRef<absl::Status()> body) {
  FRAMETAP_TRY(Run(begin));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // After some failures SQLite has rolled back already, and this one fails harmlessly.
  if (!status.ok()) Run("ROLLBACK").IgnoreError();
  return status;
}

absl::Status Connection::CopyTo(const std::string& path,
                                absl::FunctionRef<absl::Status()> interrupt) {
  constexpr int kStepsBetweenChecks = 10'000;
  const auto is_interrupted = [](void* check) {
    return (*static_cast<decltype(interrupt)*>(check))().ok() ? 0 : 1;
  };
  sqlite3_progress_handler(database_.get(), kStepsBetweenChecks, is_interrupted, &interrupt);
  absl::Status status = Run("VACUUM INTO ?", path);
  sqlite3_progress_handler(database_.get(), 0, nullptr, nullptr);
  FRAMETAP_TRY(interrupt());
  return status;
}

absl::Status Connection::LastError() const {
  const int code = sqlite3_errcode(database_.get());
  return {code == SQLITE_CORRUPT ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal,
          absl::StrCat("SQLite: ", sqlite3_errmsg(database_.get()))};
}

}  // namespace frametap::sqlite
