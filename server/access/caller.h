#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "proto/wire/token_list.h"

namespace frametap {

class Store;

namespace v1 {
class AuditEntry;
}

// What one token allows.
struct Grant {
  TokenEntry entry;
  absl::Time expiry = absl::InfiniteFuture();
  std::shared_ptr<const Grant> origin;  // Of a minted token: the lasting one that it stands for.
  std::atomic<bool> revoked = false;

  bool IsValid() const;
};

// Who makes a call. Thread-safe and cheap to copy. It must not outlive the store.
class Caller {
 public:
  Caller(std::shared_ptr<const Grant> grant, Store& store, std::string peer)
      : grant_(std::move(grant)), store_(&store), peer_(std::move(peer)) {}

  const std::string& name() const { return grant_->entry.name; }
  const Roles& roles() const { return grant_->entry.roles; }
  bool Has(Role role) const { return roles().Has(role); }
  // PERMISSION_DENIED, with the remedy, unless it Has() the role.
  absl::Status Require(Role role) const;
  // Whether its token is from Access::Mint().
  bool is_minted() const { return grant_->origin != nullptr; }
  // False once its token is revoked or has expired.
  bool IsValid() const { return grant_->IsValid(); }

  // Writes to the audit log, durably. Call it before the action, and give that up if this fails.
  absl::Status Audit(std::string_view action, std::string_view service,
                     std::string_view detail) const;
  // The same. It fills in who and when, and a second call with the entry replaces the first's.
  absl::Status Audit(v1::AuditEntry& entry) const;

 private:
  friend class Access;

  std::shared_ptr<const Grant> grant_;
  Store* store_;
  std::string peer_;
};

}  // namespace frametap
