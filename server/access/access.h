#pragma once

#include <sys/stat.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/wire/tls_files.h"
#include "server/access/caller.h"

namespace frametap {

// Paths. Each may be empty but `tokens`, whose file may be missing.
struct AccessFiles {
  std::string tokens;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;  // Set for mutual TLS.
};

// The contents of the TLS files.
struct ServerTls {
  KeyPair identity;
  std::string client_authorities;  // Empty unless clients must show a certificate.
};

// Who may call the collector. Thread-safe.
class Access {
 public:
  // `store` takes the audit log, and must outlive the result.
  static absl::StatusOr<std::unique_ptr<Access>> Open(AccessFiles files, Store& store);

  const AccessFiles& files() const { return files_; }
  // If it is there, every TCP listener must use it.
  const std::optional<ServerTls>& tls() const { return tls_; }

  // Whether a listener may be opened: `unix:PATH` or `HOST:PORT`. Any takes a token in the file,
  // and one beyond loopback takes TLS too.
  absl::Status CheckListener(const std::string& address);

  // UNAUTHENTICATED, with the remedy, unless the token is valid. A change to the file counts at
  // once. The time that it takes says nothing of the valid tokens. `peer` is for the audit log.
  absl::StatusOr<Caller> Identify(std::string_view token, std::string peer = {});
  // Whoever can reach the home's socket. It has every role.
  Caller Owner(std::string peer = {}) const { return {owner_, store_, std::move(peer)}; }

  // A token with the caller's name and roles, which is kept in memory alone. It ends after `life`,
  // or with the token from the file that it goes back to.
  absl::StatusOr<std::string> Mint(const Caller& caller, absl::Duration life);
  // Ends a minted token. Returns whether it was valid, so of several calls only one gives true.
  bool Withdraw(std::string_view token);

  // Notices changes to the file, for calls that are under way, and audits them. Call it about once
  // a second.
  void Refresh();

 private:
  using Grants = std::vector<std::shared_ptr<Grant>>;
  // The file's inode, size and time of change.
  using Stamp = std::tuple<ino_t, off_t, time_t, long>;

  Access(AccessFiles files, Store& store);
  // Needs `mutex_`. What cannot be read grants nothing.
  absl::Status ReloadIfChanged();

  const AccessFiles files_;
  Store& store_;
  const std::shared_ptr<Grant> owner_;
  std::optional<ServerTls> tls_;
  std::mutex mutex_;
  Stamp stamp_{};
  Grants listed_;
  Grants minted_;
  std::vector<std::pair<const char*, std::string>> unaudited_;  // Actions and their details.
};

}  // namespace frametap
