#include "server/access/access.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/wire/address.h"
#include "proto/wire/credentials.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"

namespace frametap {
namespace {

std::string UserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> text{};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found == nullptr ? std::to_string(geteuid()) : found->pw_name;
}

std::shared_ptr<Grant> NewGrant(TokenEntry entry) {
  auto grant = std::make_shared<Grant>();
  grant->entry = std::move(entry);
  return grant;
}

// Compares with all, so that the time taken is the same for any digest.
std::shared_ptr<Grant> Find(const std::vector<std::shared_ptr<Grant>>& grants,
                            const TokenDigest& digest) {
  std::shared_ptr<Grant> found;
  for (const std::shared_ptr<Grant>& grant : grants) {
    if (AreEqual(grant->entry.digest, digest)) found = grant;
  }
  return found;
}

}  // namespace

Access::Access(AccessFiles files, Store& store)
    : files_(std::move(files)),
      store_(store),
      owner_(NewGrant({.name = "local:" + UserName(), .roles = Roles(Role::kAdmin)})) {}

absl::StatusOr<std::unique_ptr<Access>> Access::Open(AccessFiles files, Store& store) {
  std::unique_ptr<Access> access(new Access(std::move(files), store));
  const AccessFiles& paths = access->files_;
  if (!paths.tls_cert.empty() || !paths.tls_key.empty() || !paths.tls_client_ca.empty()) {
    ServerTls& tls = access->tls_.emplace();
    FRAMETAP_ASSIGN(tls.identity, ReadKeyPair(paths.tls_cert, paths.tls_key));
    if (!paths.tls_client_ca.empty()) {
      FRAMETAP_ASSIGN(tls.client_authorities, ReadAuthorities(paths.tls_client_ca));
    }
  }
  const std::lock_guard lock(access->mutex_);
  FRAMETAP_TRY(access->ReloadIfChanged());
  access->unaudited_.clear();
  return access;
}

absl::Status Access::CheckListener(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  const bool is_tcp = !IsUnixAddress(address);
  if (is_tcp ? colon == std::string::npos || colon == 0 ||
                   !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > 65535
             : address == "unix:") {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", address, "' is not an address. Use HOST:PORT, such as 0.0.0.0:7477, or unix:PATH"));
  }
  if (is_tcp && !IsLoopbackAddress(address) && !tls_) {
    return absl::InvalidArgumentError(
        absl::StrCat("listening on ", address, " takes TLS and tokens. `frametap setup` makes ",
                     "both, and prints the command to run. 127.0.0.1 takes tokens alone"));
  }
  const std::lock_guard lock(mutex_);
  FRAMETAP_TRY(ReloadIfChanged());
  if (!listed_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("listening on ", address, " takes tokens, and there are none in ", files_.tokens,
                   ". Run `frametap token add NAME --role ROLE`, or name a file with --tokens"));
}

absl::StatusOr<Caller> Access::Identify(std::string_view token, std::string peer) {
  if (token.empty()) {
    return absl::UnauthenticatedError(
        "the collector wants a token. Put one in FRAMETAP_TOKEN, or name its file in token_file");
  }
  const TokenDigest digest = DigestOf(token);
  const std::lock_guard lock(mutex_);
  ReloadIfChanged().IgnoreError();
  for (const std::shared_ptr<Grant>& grant : {Find(listed_, digest), Find(minted_, digest)}) {
    if (grant != nullptr && grant->IsValid()) return Caller(grant, store_, std::move(peer));
  }
  return absl::UnauthenticatedError(
      "the collector does not know the token, which may have been revoked. `frametap token add` "
      "on the collector's host makes another");
}

absl::StatusOr<std::string> Access::Mint(const Caller& caller, absl::Duration life) {
  if (!caller.IsValid()) return absl::UnauthenticatedError("the token is no longer valid");
  FRAMETAP_ASSIGN(std::string token, NewToken());
  const std::shared_ptr<Grant> grant = NewGrant({caller.name(), caller.roles(), DigestOf(token)});
  grant->expiry = absl::Now() + life;
  grant->origin = caller.grant_->origin != nullptr ? caller.grant_->origin : caller.grant_;

  // Each token has a share of its own, so that none can crowd out the others' sign-ins.
  constexpr int kMaxOfOneOrigin = 100;
  const auto is_sibling = [&grant](const auto& other) { return other->origin == grant->origin; };
  const std::lock_guard lock(mutex_);
  std::erase_if(minted_, [](const auto& other) { return !other->IsValid(); });
  if (std::ranges::count_if(minted_, is_sibling) >= kMaxOfOneOrigin) {
    (*std::ranges::find_if(minted_, is_sibling))->revoked = true;
  }
  minted_.push_back(grant);
  return token;
}

bool Access::Withdraw(std::string_view token) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Grant> grant = Find(minted_, DigestOf(token));
  return grant != nullptr && grant->IsValid() && !grant->revoked.exchange(true);
}

void Access::Refresh() {
  std::unique_lock lock(mutex_);
  ReloadIfChanged().IgnoreError();
  const auto changes = std::exchange(unaudited_, {});
  lock.unlock();
  const Caller file(NewGrant({.name = "file:" + files_.tokens}), store_, {});
  for (const auto& [action, detail] : changes) file.Audit(action, "", detail).IgnoreError();
}

absl::Status Access::ReloadIfChanged() {
  struct stat file{};
  const bool exists = stat(files_.tokens.c_str(), &file) == 0;
  const Stamp stamp(file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  if (stamp == stamp_) return absl::OkStatus();
  const absl::StatusOr<std::string> text =
      exists ? ReadSmallFile(files_.tokens, "the tokens in") : std::string();
  // A failure may pass, as when descriptors have run out, so it is tried again.
  stamp_ = text.ok() ? stamp : Stamp();
  const TokenList list = TokenList::Parse(text.value_or(""), files_.tokens);

  std::map<std::string, std::shared_ptr<Grant>> before;
  for (const auto& grant : std::exchange(listed_, {})) before[grant->entry.Line()] = grant;
  for (const TokenEntry& entry : list.entries) {
    const auto kept = before.extract(entry.Line());
    listed_.push_back(kept ? kept.mapped() : NewGrant(entry));
    if (!kept) unaudited_.emplace_back("add-token", entry.name + " " + entry.roles.Text());
  }
  for (const auto& [line, grant] : before) {
    grant->revoked = true;
    unaudited_.emplace_back("revoke-token", grant->entry.name + " " + grant->entry.roles.Text());
  }
  const absl::Status status = text.ok() ? list.first_fault : text.status();
  if (!status.ok()) LogWarning("some tokens are void", status);
  return status;
}

}  // namespace frametap
