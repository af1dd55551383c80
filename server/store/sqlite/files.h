// The store as files on a disk. Each `path` is the database's.
#pragma once

#include <string>
#include <string_view>

#include "server/store/store.h"

namespace frametap::sqlite {

absl::StatusOr<Usage> UsageOf(const std::string& path);

// As Store::Backup, for one thread at a time. The copy is made beside the database.
absl::Status SendBackup(const std::string& path, Interrupt interrupt,
                        Store::Visitor<std::string_view> visit);
// A collector that is killed during a backup leaves the copy behind.
void RemoveUnsentBackup(const std::string& path);

}  // namespace frametap::sqlite
