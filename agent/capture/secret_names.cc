#include "agent/capture/secret_names.h"

#include <algorithm>
#include <bitset>

#include "proto/model/ascii.h"

namespace frametap::capture {
namespace {

// Anywhere in the name, even without a separator: PGPASSWORD.
constexpr std::string_view kSecretParts[] = {
    "password",   "passwd",     "passphrase", "passcode",      "apikey",     "privatekey",
    "privkey",    "accesskey",  "secretkey",  "authorization", "credential", "cookie",
    "cardnumber", "creditcard", "sessionid",  "sessid",        "mnemonic"};
// At the end of any word: `accesstoken`, but neither `tokenizer` nor `secretary`.
constexpr std::string_view kSecretEndings[] = {"token", "secret", "secrets"};
constexpr std::string_view kSecretWords[] = {"pwd", "pw",  "creds", "jwt",  "bearer", "cvv", "cvc",
                                             "ssn", "otp", "totp",  "csrf", "xsrf",   "psk"};
// These say so only as the last words: `db_auth`, but not `auth_user`.
constexpr std::string_view kSecretTails[] = {
    "auth",          "authheader", "authcode",  "authkey",    "authentication", "pin",
    "pincode",       "cardnum",    "cardno",    "ccnum",      "ccnumber",       "securitycode",
    "encryptionkey", "signingkey", "masterkey", "sessionkey", "licensekey",     "clientkey",
    "appkey",        "accountkey", "sshkey",    "hmackey",    "aeskey",         "subscriptionkey"};
constexpr std::string_view kTextTails[] = {"pass", "session", "card", "pan", "signature", "sig"};
// A last word that makes the name one of a fact about the secret: `token_type`.
constexpr std::string_view kFacts[] = {"count", "len",    "length", "size",    "type",    "name",
                                       "limit", "ttl",    "age",    "timeout", "expires", "expiry",
                                       "at",    "domain", "scheme", "usage",   "budget"};
// In capitals, as in an environment, any other `..._KEY` is taken for a vendor's API key.
constexpr std::string_view kPlainKeys[] = {"public",  "primary", "foreign",   "cache",
                                           "routing", "sort",    "partition", "idempotency"};
constexpr std::string_view kLabels[] = {"name",  "key",        "k",         "header",
                                        "field", "headername", "fieldname", "attr"};
constexpr std::string_view kLabelled[] = {"value", "val", "v", "headervalue", "fieldvalue"};

constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }

// A name in lower case without separators, and where its words start.
class Words {
 public:
  static constexpr size_t kMaxSize = 256;

  explicit Words(std::string_view name) {
    name = name.substr(0, kMaxSize);
    char previous = '_';
    for (size_t i = 0; i < name.size(); previous = name[i++]) {
      const char c = name[i];
      if (!IsInWord(c)) continue;
      const bool before_lower = i + 1 < name.size() && IsLower(name[i + 1]);
      starts_[size_] = !IsInWord(previous) || ascii::IsDigit(c) != ascii::IsDigit(previous) ||
                       (IsUpper(c) && (IsLower(previous) || before_lower));
      text_[size_++] = IsUpper(c) ? static_cast<char>(c | 0x20) : c;
    }
    starts_[size_] = true;
  }

  std::string_view text() const { return {text_, size_}; }

  // `cvv2` and `pin_1` end as `cvv` and `pin` do.
  bool EndsWith(std::string_view words) const {
    const std::string_view stem = text().substr(0, text().find_last_not_of("0123456789") + 1);
    return stem.ends_with(words) && starts_[stem.size() - words.size()];
  }

  bool Has(std::string_view words, bool from_a_start = true) const {
    for (size_t at = text().find(words); at != std::string_view::npos;
         at = text().find(words, at + 1)) {
      if ((starts_[at] || !from_a_start) && starts_[at + words.size()]) return true;
    }
    return false;
  }

 private:
  static bool IsInWord(char c) {
    return ascii::IsLetter(c) || ascii::IsDigit(c) || (c & 0x80) != 0;
  }

  char text_[kMaxSize];
  size_t size_ = 0;
  std::bitset<kMaxSize + 1> starts_;
};

std::vector<std::string> Squashed(std::span<const std::string> names) {
  std::vector<std::string> squashed;
  for (const std::string& name : names) {
    const Words words(name);
    if (!words.text().empty()) squashed.emplace_back(words.text());
  }
  return squashed;
}

}  // namespace

SecretNames::SecretNames(std::span<const std::string> added, std::span<const std::string> revealed)
    : added_(Squashed(added)), revealed_(Squashed(revealed)) {}

NameClass SecretNames::Classify(std::string_view name) const {
  using std::ranges::any_of;
  const Words words(name);
  const auto is = [&](std::string_view text) { return words.text() == text; };
  const auto has = [&](std::string_view text) { return words.Has(text); };
  const auto has_ending = [&](std::string_view text) { return words.Has(text, false); };
  const auto has_part = [&](std::string_view text) { return words.text().contains(text); };
  const auto ends_with = [&](std::string_view text) { return words.EndsWith(text); };

  if (any_of(added_, has)) return NameClass::kSecret;
  if (any_of(kLabels, is)) return NameClass::kLabel;
  if (any_of(kLabelled, is)) return NameClass::kLabelled;
  if (any_of(revealed_, is) || any_of(kFacts, ends_with)) return NameClass::kPlain;
  if (any_of(kSecretParts, has_part) || any_of(kSecretEndings, has_ending) ||
      any_of(kSecretWords, has) || any_of(kSecretTails, ends_with)) {
    return NameClass::kSecret;
  }
  if (has_ending("tokens")) return NameClass::kSecretUnlessNumber;
  if (any_of(kTextTails, ends_with) || (name.ends_with("_KEY") && !any_of(kPlainKeys, has))) {
    return NameClass::kSecretIfText;
  }
  return NameClass::kPlain;
}

bool SecretNames::IsSecretLabel(std::string_view text) const {
  return text.find_first_of(" =:/") == std::string_view::npos && IsSecret(Classify(text));
}

}  // namespace frametap::capture
