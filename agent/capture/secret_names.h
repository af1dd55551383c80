// Which names of variables, fields, keys and headers say that their value is secret.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frametap::capture {

enum class NameClass : uint8_t {
  kPlain,
  kLabel,               // `name`, `key`: its value may be a secret's name, and then...
  kLabelled,            // ...the `value` that follows is that secret.
  kSecretIfText,        // `session`, `card`: an object of that name is read like any other.
  kSecretUnlessNumber,  // `tokens`
  kSecret,
};

constexpr bool IsSecret(NameClass name) { return name >= NameClass::kSecretIfText; }

// Immutable. Names are compared by their words, whatever the case and separators.
class SecretNames {
 public:
  SecretNames() = default;
  // `added` wins over `revealed`.
  SecretNames(std::span<const std::string> added, std::span<const std::string> revealed);

  NameClass Classify(std::string_view name) const;

  // Whether a text could be a secret's name in a pair such as ("cookie", value). Prose cannot.
  bool IsSecretLabel(std::string_view text) const;

 private:
  std::vector<std::string> added_;
  std::vector<std::string> revealed_;
};

}  // namespace frametap::capture
