// A parsed condition, and the values that it compares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "proto/model/path_pattern.h"
#include "proto/model/value_format.h"

namespace frametap::condition {

inline constexpr size_t kMaxTextBytes = 16 << 10;
// Of parentheses, `not` and literals; of the steps in a path; of containers that are compared.
inline constexpr size_t kMaxNesting = 32;
inline constexpr size_t kMaxTests = 64;
inline constexpr size_t kMaxPaths = 32;
inline constexpr size_t kMaxChainedOperands = 4;

inline constexpr std::string_view kReturn = "@return";
inline constexpr std::string_view kException = "@exception";
inline constexpr std::string_view kDuration = "@duration";
inline constexpr std::string_view kRequest = "@request";

// What a value's class may do differently from the builtin type of its kind, a bit for each.
enum Override : uint8_t {
  kOverridesComparison = 1,
  kOverridesSize = 2,  // Its length or its truth.
  kOverridesMembership = 4,
  kOverridesAll = 7,
};

// One value, or the lack of one. It borrows everything.
struct Datum {
  enum class Origin : uint8_t { kMissing, kLiteral, kStored, kLive };

  static Datum Missing() { return {.origin = Origin::kMissing}; }
  // With a type, a value that is there but can't be seen. Without, it may not even be there.
  static Datum Unknown(std::string_view type = {}) { return {.type = type}; }
  static Datum Int(int64_t number) { return {.kind = ValueKind::kInt, .integer = number}; }
  static Datum Float(double number) { return {.kind = ValueKind::kFloat, .real = number}; }
  static Datum Text(std::string_view text) { return {.kind = ValueKind::kStr, .text = text}; }

  bool missing() const { return origin == Origin::kMissing; }

  ValueKind kind = ValueKind::kUnknown;
  Origin origin = Origin::kLiteral;
  uint8_t overrides = 0;
  // Whether any text or children were left out. The length is true all the same.
  bool cut = false;
  // For a string or a container, its length.
  int64_t integer = 0;
  double real = 0;
  // For a stored container, its encoded children.
  std::string_view text;
  // Set whenever it is what an operand needs.
  std::string_view type;
  // A live object, or the first Datum among a literal's items.
  const void* handle = nullptr;
};

// How much of a value is looked at. A source need read no more.
enum class Need : uint8_t { kType, kLength, kContent };

struct Path {
  PathPattern pattern;  // Its first step is the root.
  size_t root = 0;      // In Program::roots.
};

struct Operand {
  enum class Form : uint8_t { kLiteral, kDuration, kPath, kLen, kType, kText };

  bool has_path() const { return form >= Form::kPath; }

  Form form = Form::kLiteral;
  Need need = Need::kContent;
  size_t path = 0;  // In Program::paths.
  Datum literal;
};

enum class Operator : uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIs,
  kIsNot,
  kIn,
  kNotIn,
};

struct Node {
  // Those from kComparison on are tests: they have operands, and no children.
  enum class Kind : uint8_t { kAnd, kOr, kNot, kComparison, kTruth, kMissing, kPresent };

  Kind kind = Kind::kAnd;
  uint8_t test = 0;  // Its number, below kMaxTests.
  std::vector<Node> children;
  std::vector<Operand> operands;
  std::vector<Operator> operators;  // Those between the operands.
};

struct Program {
  Node top;
  std::vector<std::string> roots;
  std::vector<Path> paths;
  // What the literals borrow.
  std::deque<std::string> texts;
  std::deque<std::vector<Datum>> items;
};

}  // namespace frametap::condition
