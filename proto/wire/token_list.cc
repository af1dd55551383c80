#include "proto/wire/token_list.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <charconv>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "proto/model/ascii.h"
#include "proto/model/token.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr std::array<const char*, 5> kRoleNames = {"ingest", "metrics", "read", "probe", "admin"};
constexpr std::string_view kHashPrefix = "sha256:";
constexpr size_t kMaxNameBytes = 100;

template <size_t kSize>
std::string Hex(const std::array<unsigned char, kSize>& bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), kSize});
}

std::vector<std::string> Split(std::string_view text, const char* separators) {
  return absl::StrSplit(std::string(text), absl::ByAnyChar(separators), absl::SkipEmpty());
}

bool ParseDigest(std::string_view text, TokenDigest& digest) {
  if (!text.starts_with(kHashPrefix) || text.size() != kHashPrefix.size() + 2 * digest.size()) {
    return false;
  }
  const char* next = text.data() + kHashPrefix.size();
  return std::ranges::all_of(digest, [&next](unsigned char& byte) {
    next += 2;
    return std::from_chars(next - 2, next, byte, 16).ptr == next;
  });
}

// No error quotes the line, in which someone may have put a token.
absl::StatusOr<TokenEntry> ParseEntry(const std::vector<std::string>& words) {
  TokenEntry entry{.name = words.front()};
  if (words.size() < 3 || !ParseDigest(ascii::Lower(words.back()), entry.digest)) {
    return absl::InvalidArgumentError(
        "expected NAME ROLES sha256:HASH, as `frametap token add` writes it");
  }
  FRAMETAP_TRY(CheckTokenName(entry.name));
  FRAMETAP_ASSIGN(entry.roles,
                  Roles::Parse(absl::StrJoin(words.begin() + 1, words.end() - 1, ",")));
  return entry;
}

}  // namespace

std::string RoleName(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

absl::StatusOr<Roles> Roles::Parse(std::string_view text) {
  Roles roles;
  bool known = true;
  for (const std::string& word : Split(ascii::Lower(text), ", ")) {
    const auto* name = std::ranges::find(kRoleNames, word);
    known &= name != kRoleNames.end();
    roles.given_ |= 1U << (name - kRoleNames.begin());
  }
  if (known && roles.given_ != 0) return roles;
  return absl::InvalidArgumentError("a role is ingest, metrics, read, probe or admin");
}

std::string Roles::Text() const {
  std::vector<std::string> names;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    if ((given_ >> role & 1U) != 0) names.emplace_back(kRoleNames[role]);
  }
  return absl::StrJoin(names, ",");
}

bool Roles::Has(Role role) const {
  if (role == Role::kIngest) return (given_ & 1U) != 0 || Has(Role::kAdmin);
  return given_ >> static_cast<int>(role) != 0;
}

std::vector<std::string> Roles::Names() const {
  std::vector<std::string> names;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    if (Has(static_cast<Role>(role))) names.emplace_back(kRoleNames[role]);
  }
  return names;
}

absl::StatusOr<std::string> NewToken() {
  std::array<unsigned char, 24> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    return absl::InternalError("OpenSSL has no random numbers to give");
  }
  return std::string(kTokenPrefix) + Hex(bytes);
}

TokenDigest DigestOf(std::string_view token) {
  TokenDigest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

bool AreEqual(const TokenDigest& a, const TokenDigest& b) {
  return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string TokenEntry::Line() const {
  return absl::StrCat(name, " ", roles.Text(), " ", std::string(kHashPrefix), Hex(digest), "\n");
}

absl::Status CheckTokenName(std::string_view name) {
  const auto is_plain = [](char c) {
    return ascii::IsLetter(c) || ascii::IsDigit(c) || std::string_view("._-@+").contains(c);
  };
  // Names are logged.
  if (!name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, is_plain) &&
      !name.contains(kTokenPrefix)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a token's name is up to 100 ASCII letters, digits and ._-@+, such as ana@example.com");
}

TokenList TokenList::Parse(std::string_view text, const std::string& path) {
  TokenList list;
  absl::flat_hash_set<std::string> seen;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(std::string(text), '\n')) {
    ++number;
    const std::vector<std::string> words =
        Split(std::string(line.substr(0, line.find('#'))), " \t\r");
    if (words.empty()) continue;
    absl::StatusOr<TokenEntry> entry = ParseEntry(words);
    if (entry.ok() &&
        !(seen.insert(entry->name).second && seen.insert(Hex(entry->digest)).second)) {
      entry = absl::InvalidArgumentError("an earlier line has the same name or hash");
    } else if (list.entries.size() == kMaxTokens) {
      entry = absl::InvalidArgumentError(absl::StrCat("the limit is ", kMaxTokens, " tokens"));
    }
    if (entry.ok()) {
      list.entries.push_back(*std::move(entry));
      list.lines.push_back(number);
    } else if (list.first_fault.ok()) {
      list.first_fault = absl::FailedPreconditionError(
          absl::StrCat(path, ":", number, ": ", entry.status().message()));
    }
  }
  return list;
}

}  // namespace frametap
