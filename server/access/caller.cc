#include "server/access/caller.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "frametap/v1/admin.pb.h"
#include "proto/model/limits.h"
#include "proto/model/value_quoting.h"
#include "server/ingest/log.h"
#include "server/store/store.h"

namespace frametap {
namespace {

// A request is audited before it is checked, so it may be of any size.
constexpr size_t kMaxTextBytes = 2 * kMaxProbeTextBytes;

void Shorten(std::string& text, size_t limit) {
  const std::string start = text.substr(0, limit);
  text.clear();
  AppendValid(start, text);
}

// An entry is named by its time, so no two may have the same.
int64_t UniqueTime() {
  static std::mutex mutex;
  static int64_t last = 0;
  const std::lock_guard lock(mutex);
  const int64_t now = absl::GetCurrentTimeNanos();
  return last = now == last ? now + 1 : now;
}

}  // namespace

bool Grant::IsValid() const {
  return !revoked && (origin == nullptr || (origin->IsValid() && absl::Now() < expiry));
}

absl::Status Caller::Require(Role role) const {
  if (Has(role)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("this takes the role ", RoleName(role), ", and the token '", name(), "' has ",
                   roles().Text(), ". `frametap token add` on the collector's host makes another"));
}

absl::Status Caller::Audit(std::string_view action, std::string_view service,
                           std::string_view detail) const {
  v1::AuditEntry entry;
  entry.set_action(std::string(action));
  entry.set_service(std::string(service));
  entry.set_detail(std::string(detail));
  return Audit(entry);
}

absl::Status Caller::Audit(v1::AuditEntry& entry) const {
  const bool is_new = entry.unix_ns() == 0;
  if (is_new) entry.set_unix_ns(UniqueTime());
  entry.set_caller(name());
  entry.set_peer(peer_);
  Shorten(*entry.mutable_service(), kMaxServiceNameBytes);
  Shorten(*entry.mutable_detail(), kMaxTextBytes);
  Shorten(*entry.mutable_failure(), kMaxProbeDetailBytes);
  if (is_new) {
    LogInfo("audit", {{"caller", name()},
                      {"peer", peer_},
                      {"action", entry.action()},
                      {"service", entry.service()},
                      {"detail", entry.detail()}});
  }
  absl::Status status =
      store_->PutAuditEntry(entry.unix_ns(), entry.service(), entry.SerializeAsString());
  if (status.ok()) return status;
  LogWarning("cannot write the audit log", status);
  return absl::InternalError(absl::StrCat("cannot write the audit log: ", status.message()));
}

}  // namespace frametap
