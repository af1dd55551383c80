// The stored encoding of a list of named value trees. Every later release must read it, so numbers
// here are only ever added. Varints are LEB128; other integers are little-endian.
//
//   list    = nothing | version:u8 node       an object whose attributes are the named trees
//   node    = kind:u8 form:u8 gaps:u8 step [type] payload
//   form    = layout (bits 0-2), StepForm (bits 3-5), whether a type follows (bit 6)
//   gaps    = Omission (bits 0-3), Redaction (bits 4-7)
//   step    = [index:varint] [text]           as its StepForm needs
//   type    = text
//   text    = size:varint bytes
//   payload = by Layout, below
//
// The layout alone says how long a node is, so a reader can pass over kinds that it doesn't know.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "proto/model/access_path.h"

namespace frametap {

static_assert(std::endian::native == std::endian::little);

// The most steps in the path of a stored value, its root's name included.
inline constexpr size_t kMaxValueDepth = 64;

enum class ValueKind : uint8_t {
  kUnknown = 0,  // No content: `omission` or `redaction` says why.
  kNone = 1,
  kBool = 2,     // integer
  kInt = 3,      // integer
  kFloat = 4,    // real
  kStr = 5,      // text, and length in characters
  kBytes = 6,    // text, and length in bytes
  kNumber = 7,   // text: a Decimal, or an int beyond 64 bits
  kText = 8,     // text: the usual form of a datetime, UUID, path or complex number
  kSymbol = 9,   // text: the name of an enum member, class, function or module
  kOpaque = 10,  // Nothing but its type can be read.
  kList = 11,    // This kind and the next five have children, and a length.
  kTuple = 12,
  kSet = 13,
  kDict = 14,
  kObject = 15,
  kException = 16,
};

// Why all or part of a value was left out.
enum class Omission : uint8_t {
  kNone = 0,
  kDepth = 1,
  kItems = 2,
  kString = 3,
  kSize = 4,
  kCycle = 5,       // It contains itself, and was captured further up.
  kUnreadable = 6,  // It could not be read safely just then.
  kNotLoaded = 7,   // A model's field that is still in the database.
};

// Why all of a value (of kind kUnknown) or part of its text was hidden.
enum class Redaction : uint8_t {
  kNone = 0,
  kName = 1,
  kType = 2,
  kShape = 3,
  kPattern = 4,
  kCopy = 5,  // It repeats a secret that was found elsewhere.
};

// What stands in a text for a part that was hidden.
inline constexpr std::string_view kMask = "<redacted>";

// What every value has.
struct ValueHead {
  // From its parent. A root's step is an attribute: the local's name, `@return` or `@exception`.
  StepView step;
  ValueKind kind = ValueKind::kUnknown;
  // Empty for the builtin type that goes with the kind. See TypeName().
  std::string_view type;
  Omission omission = Omission::kNone;
  Redaction redaction = Redaction::kNone;
};

namespace value_format {

inline constexpr uint8_t kVersion = 1;

enum class Layout : uint8_t {
  kEmpty = 0,
  kInteger = 1,   // zigzag varint
  kReal = 2,      // f64
  kText = 3,      // length:varint text
  kChildren = 4,  // length:u32 size:u32, then `size` bytes of nodes
};

inline constexpr int kStepShift = 3;
inline constexpr uint8_t kFieldMask = 7;
inline constexpr uint8_t kHasType = 1 << 6;
inline constexpr int kRedactionShift = 4;
inline constexpr uint8_t kOmissionMask = 15;

constexpr bool HasIndex(StepForm form) {
  return form == StepForm::kIndex || form == StepForm::kOpaqueKey;
}
constexpr bool HasText(StepForm form) { return form != StepForm::kIndex; }

}  // namespace value_format
}  // namespace frametap
