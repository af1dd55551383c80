#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/capture/masks.h"
#include "agent/capture/secret_names.h"
#include "agent/capture/secret_text.h"
#include "agent/capture/shape.h"
#include "agent/capture/verdict_cache.h"
#include "agent/cpython/objects.h"
#include "proto/model/options.h"
#include "proto/model/path_pattern.h"
#include "proto/model/text_pattern.h"

namespace frametap::capture {

struct TypeFacts {
  Shape shape;
  bool secret;
};

struct NameFacts {
  NameClass name;
  // The name is itself a secret, as a token that is used as a key.
  bool holds_secret;
};

// Limits, named paths and redaction rules, compiled once. Immutable, and safe between threads.
class Policy {
 public:
  static constexpr size_t kMaxPaths = 64;

  // Null if a path or a pattern is malformed, and then `error` says why. Needs no GIL.
  static std::unique_ptr<const Policy> Compile(const Options& options, std::string* error);

  uint32_t depth() const { return depth_; }
  uint32_t max_items() const { return max_items_; }
  uint32_t max_string() const { return max_string_; }
  // A buffer of this size is enough for Capture().
  uint32_t max_size() const { return max_size_; }
  std::span<const PathPattern> paths() const { return paths_; }
  const SecretNames& names() const { return names_; }
  // Whether a builtin type may be secret too.
  bool has_added_types() const { return !types_.empty(); }
  bool has_patterns() const { return !patterns_.empty(); }

  // Needs the GIL.
  TypeFacts FactsOf(PyTypeObject* type) const {
    const uint64_t version = cpython::TypeVersion(type);
    const auto judge = [&] { return Judge(type); };
    const uint64_t key =
        version << 32 | static_cast<uint32_t>(reinterpret_cast<uintptr_t>(type) >> 4);
    return Unpack<TypeFacts, Shape>(version == 0 ? judge() : type_cache_.Get(key, judge));
  }

  // `hash` is any good hash of `name`.
  NameFacts FactsOf(std::string_view name, uint64_t hash) const {
    return Unpack<NameFacts, NameClass>(name_cache_.Get(hash, [&] { return Judge(name); }));
  }

  NameFacts FactsOf(std::string_view name) const {
    return FactsOf(name, std::hash<std::string_view>()(name));
  }

  // Masks secrets of every shape and pattern that start in the first `shown` bytes.
  void FindSecrets(cpython::Prefix text, size_t shown, Masks& masks) const {
    capture::FindSecrets(text.text, shown, names_, masks);
    FindPatterns(text, masks);
  }

  // The user's patterns alone.
  void FindPatterns(cpython::Prefix text, Masks& masks) const {
    const auto hide = [](void* context, size_t begin, size_t end) {
      static_cast<Masks*>(context)->Add(begin, end, Redaction::kPattern);
    };
    for (const TextPattern& pattern : patterns_)
      pattern.FindAll(text.text, text.whole, hide, &masks);
  }

 private:
  static constexpr uint8_t kFlag = 0x80;

  template <typename Facts, typename Enum>
  static Facts Unpack(uint8_t verdict) {
    return {static_cast<Enum>(verdict & ~kFlag), (verdict & kFlag) != 0};
  }

  explicit Policy(const Options& options);
  uint8_t Judge(PyTypeObject* type) const;
  uint8_t Judge(std::string_view name) const;
  bool IsSecretType(const PyTypeObject* type) const;

  uint32_t depth_;
  uint32_t max_items_;
  uint32_t max_string_;
  uint32_t max_size_;
  std::vector<PathPattern> paths_;
  SecretNames names_;
  std::vector<std::string> types_;
  std::vector<TextPattern> patterns_;
  VerdictCache<256> type_cache_;
  VerdictCache<2048> name_cache_;
};

}  // namespace frametap::capture
