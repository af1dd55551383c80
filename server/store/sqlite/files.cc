#include "server/store/sqlite/files.h"

#include <fcntl.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "proto/host/descriptor.h"
#include "server/store/sqlite/connection.h"

namespace frametap::sqlite {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

std::string CopyOf(const std::string& path) { return path + "-copy"; }

absl::StatusOr<Descriptor> MakeCopy(const std::string& path, Interrupt interrupt) {
  // Filling the disk would stop ingest.
  FRAMETAP_ASSIGN(const Usage usage, UsageOf(path));
  if (usage.free_bytes < usage.bytes + usage.bytes / 4) {
    return absl::ResourceExhaustedError(absl::StrCat("a backup is first written beside ", path,
                                                     ", and that disk has too little room for it"));
  }
  FRAMETAP_ASSIGN(const std::unique_ptr<Connection> reader, Connection::Open(path));
  FRAMETAP_TRY(reader->CopyTo(CopyOf(path), interrupt));
  Descriptor copy(open(CopyOf(path).c_str(), O_RDONLY | O_CLOEXEC));
  if (!copy) return absl::ErrnoToStatus(errno, "cannot open the copy");
  return copy;
}

}  // namespace

absl::StatusOr<Usage> UsageOf(const std::string& path) {
  std::error_code error;
  Usage usage{.free_bytes = std::filesystem::space(path, error).available};
  if (error) return absl::ErrnoToStatus(error.value(), "cannot look at " + path);
  for (const char* suffix : {"", "-wal"}) {
    const uintmax_t bytes = std::filesystem::file_size(path + suffix, error);
    if (!error) usage.bytes += bytes;
  }
  return usage;
}

absl::Status SendBackup(const std::string& path, Interrupt interrupt,
                        Store::Visitor<std::string_view> visit) {
  const absl::StatusOr<Descriptor> copy = MakeCopy(path, interrupt);
  RemoveUnsentBackup(path);
  FRAMETAP_TRY(copy.status());
  std::string piece(kPieceBytes, '\0');
  for (bool more = true; more;) {
    FRAMETAP_TRY(interrupt());
    const ssize_t size = read(copy->get(), piece.data(), piece.size());
    if (size < 0) return absl::ErrnoToStatus(errno, "cannot read the copy");
    if (size == 0) break;
    FRAMETAP_ASSIGN(more, visit(std::string_view(piece).substr(0, size)));
  }
  return absl::OkStatus();
}

void RemoveUnsentBackup(const std::string& path) {
  for (const char* suffix : {"", "-journal"}) unlink((CopyOf(path) + suffix).c_str());
}

}  // namespace frametap::sqlite
