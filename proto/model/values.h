// Reads a list of named value trees: the `bytes` fields of a Snapshot. The encoding is in
// value_format.h, the writer in value_writer.h, and display text in value_display.h.
//
// Everything here borrows from the encoded bytes, and is safe on any bytes: reading stops at the
// first malformed node. Call Validate() where bytes come in, so that this never passes unnoticed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>

#include "proto/model/access_path.h"
#include "proto/model/value_format.h"

namespace frametap {

class ValueIterator;

// One value. Iterating over it gives the children that were captured.
struct Value : ValueHead {
  ValueIterator begin() const;
  static std::default_sentinel_t end() { return {}; }

  // Nothing of this value itself is left out or hidden; its children speak for themselves.
  bool IsWhole() const { return omission == Omission::kNone && redaction == Redaction::kNone; }
  bool IsContainer() const { return kind >= ValueKind::kList && kind <= ValueKind::kException; }

  int64_t integer = 0;
  double real = 0;
  // UTF-8 with perhaps lone surrogates, or raw bytes. Show it through value_display.h.
  std::string_view text;
  // The true length of a string or container, however much of it was captured.
  uint64_t length = 0;
  std::string_view encoded_children;
};

// Decodes the node that `encoded` starts with, and removes it. False if it is malformed.
bool TakeValue(std::string_view& encoded, Value& value);

class ValueIterator {
 public:
  explicit ValueIterator(std::string_view encoded) : rest_(encoded) { ++*this; }

  const Value& operator*() const { return value_; }
  ValueIterator& operator++() {
    done_ = rest_.empty() || !TakeValue(rest_, value_);
    return *this;
  }
  bool operator==(std::default_sentinel_t /*end*/) const { return done_; }

 private:
  std::string_view rest_;
  Value value_;
  bool done_ = false;
};

inline ValueIterator Value::begin() const { return ValueIterator(encoded_children); }

// Whether `encoded` is a well-formed list, nested at most kMaxValueDepth deep. Linear in its size.
bool Validate(std::string_view encoded);

// The list as an object whose attributes are the named trees. It has an omission if some did not
// fit, or if `encoded` does not start as a list does.
Value ReadValues(std::string_view encoded);

// The outcome of looking for a path.
struct Found {
  enum class State : uint8_t {
    kPresent,
    kMissing,  // The captured program had nothing there.
    kUnknown,  // The way there was left out or hidden.
  };

  State state = State::kMissing;
  // The value if it is present; else the last one on the way to it.
  Value value;
};

Found Find(const Value& root, const AccessPath& path);
Found FindChild(const Value& parent, StepView step);

// Whether `parent` may have a child at `step` although none was captured there.
bool MayHide(const Value& parent, StepView step);

namespace values_internal {

template <typename Visit>
void Walk(const Value& parent, std::span<StepView> steps, size_t depth, Visit& visit) {
  if (depth == steps.size()) return;
  for (const Value& child : parent) {
    steps[depth] = child.step;
    if (visit(std::span<const StepView>(steps.first(depth + 1)), child) &&
        !child.encoded_children.empty()) {
      Walk(child, steps, depth + 1, visit);
    }
  }
}

}  // namespace values_internal

// Calls `bool visit(std::span<const StepView> path, const Value& value)` for everything below
// `root`, parents first. It returns whether to go into that value's children. PathText() and
// AccessPath's constructor take such a path.
template <typename Visit>
void Walk(const Value& root, Visit visit) {
  std::array<StepView, kMaxValueDepth> steps;
  values_internal::Walk(root, steps, 0, visit);
}

}  // namespace frametap
