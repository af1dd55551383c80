// Tokens and their roles, and the file in which a collector has them: one a line, as
// `NAME ROLE[,ROLE...] sha256:HEX`, with `#` before a comment. A token itself is stored nowhere.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace frametap {

// In the home, unless --tokens names another.
inline constexpr std::string_view kTokenListFile = "tokens";
inline constexpr size_t kMaxTokens = 10'000;

// Each from kMetrics on includes the one before it, and kAdmin includes all.
enum class Role : uint8_t { kIngest, kMetrics, kRead, kProbe, kAdmin };

std::string RoleName(Role role);

class Roles {
 public:
  Roles() = default;
  explicit Roles(Role role) : given_(1U << static_cast<int>(role)) {}

  // From names that commas part.
  static absl::StatusOr<Roles> Parse(std::string_view text);
  std::string Text() const;

  bool Has(Role role) const;
  // The names of all that it Has().
  std::vector<std::string> Names() const;

  bool operator==(const Roles&) const = default;

 private:
  unsigned given_ = 0;
};

// A token is 192 random bits, so its hash needs no salt and no slowing.
using TokenDigest = std::array<unsigned char, 32>;

absl::StatusOr<std::string> NewToken();
TokenDigest DigestOf(std::string_view token);
// Takes the same time whatever they hold.
bool AreEqual(const TokenDigest& a, const TokenDigest& b);

struct TokenEntry {
  std::string name;
  Roles roles;
  TokenDigest digest{};

  std::string Line() const;
  bool operator==(const TokenEntry&) const = default;
};

absl::Status CheckTokenName(std::string_view name);

struct TokenList {
  // A line that is malformed, or repeats a name or a hash, grants nothing.
  static TokenList Parse(std::string_view text, const std::string& path);

  std::vector<TokenEntry> entries;
  std::vector<int> lines;  // Of each entry, from 1.
  absl::Status first_fault;
};

}  // namespace frametap
