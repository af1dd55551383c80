// The one evaluator of conditions, and what it asks of whoever holds the values. Nothing here
// allocates. Logic has three values: see docs/conditions.md.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "proto/model/condition.h"
#include "proto/model/condition_program.h"
#include "proto/model/values.h"

namespace frametap::condition {

// A step is one item or key looked at, or kBytesPerStep of text.
inline constexpr int64_t kMaxSteps = 100'000;
inline constexpr size_t kBytesPerStep = 16;

constexpr Verdict ToVerdict(bool truth) { return truth ? Verdict::kTrue : Verdict::kFalse; }

constexpr Verdict Not(Verdict verdict) {
  return verdict == Verdict::kUnknown ? verdict : ToVerdict(verdict == Verdict::kFalse);
}

constexpr Verdict And(Verdict left, Verdict right) {
  return left == Verdict::kFalse || right == Verdict::kTrue ? left : right;
}

// For the six operators that go by an order.
constexpr Verdict Holds(Operator op, std::partial_ordering order) {
  switch (op) {
    case Operator::kEqual:
      return ToVerdict(std::is_eq(order));
    case Operator::kNotEqual:
      return ToVerdict(std::is_neq(order));
    case Operator::kLess:
      return ToVerdict(std::is_lt(order));
    case Operator::kLessOrEqual:
      return ToVerdict(std::is_lteq(order));
    case Operator::kGreater:
      return ToVerdict(std::is_gt(order));
    default:
      return ToVerdict(std::is_gteq(order));
  }
}

// Of a datum that was read for its type.
inline Verdict Presence(const Datum& datum) {
  if (datum.missing()) return Verdict::kFalse;
  return datum.type.empty() ? Verdict::kUnknown : Verdict::kTrue;
}

// An `or` of many verdicts.
class AnyOf {
 public:
  // Returns whether the result is still open.
  bool Add(Verdict next) {
    if (next != Verdict::kFalse) verdict_ = next;
    return next != Verdict::kTrue;
  }
  // If not `all` were added, the rest are unknown.
  Verdict Result(bool all = true) const {
    return all || verdict_ == Verdict::kTrue ? verdict_ : Verdict::kUnknown;
  }

 private:
  Verdict verdict_ = Verdict::kFalse;
};

// A borrowed `Verdict(const Datum&)`. The datum lasts until it returns.
class Visitor {
 public:
  template <typename Visit>
  Visitor(const Visit& visit)  // NOLINT(google-explicit-constructor)
      : context_(&visit), call_([](const void* context, const Datum& datum) {
          return (*static_cast<const Visit*>(context))(datum);
        }) {}

  Verdict operator()(const Datum& datum) const { return call_(context_, datum); }

 private:
  const void* context_;
  Verdict (*call_)(const void*, const Datum&);
};

// The values of one evaluation. Each Any function gives `visit` whatever it finds, a missing or
// unknown datum too, and returns the `or` of the answers.
class Source {
 public:
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  virtual Verdict AnyAt(const Operand& operand, Visitor visit) = 0;
  // The child at `step`, or every item if it is null. This knows literal and stored containers.
  virtual Verdict AnyChild(const Datum& parent, const StepView* step, Need need, Visitor visit);

  // False once the evaluation has done all the work that it may.
  bool Spend(size_t steps = 1) { return (steps_left_ -= static_cast<int64_t>(steps)) >= 0; }

  // From now on, a test that is unknown and in doubt gets the verdict that makes the condition
  // falser. It is in doubt if Doubt() was called for it, or if the work has run out.
  void CountDoubtAgainst() { doubt_counts_against_ = true; }
  // Whether that goes for the test just judged.
  bool TakeAgainst() {
    return (std::exchange(doubt_, false) || steps_left_ < 0) && doubt_counts_against_;
  }
  bool had_doubt() const { return had_doubt_ || steps_left_ < 0; }

 protected:
  Source() = default;
  ~Source() = default;

  void Doubt() { had_doubt_ = doubt_ = true; }

  Verdict AnyInLists(std::span<const std::string_view> lists, const PathPattern& path,
                     Visitor visit);
  Verdict AnyBelow(const Value& value, std::span<const PatternStep> steps, Visitor visit);

 private:
  template <typename Matches>
  Verdict AnyMatch(const Value& parent, const StepView* step, Matches matches,
                   std::span<const PatternStep> rest, Visitor visit);

  int64_t steps_left_ = kMaxSteps;
  bool doubt_ = false;
  bool had_doubt_ = false;
  bool doubt_counts_against_ = false;
};

Datum ToDatum(const Value& value);

// Whether values of this kind behave as a builtin type does, unless their class overrides that.
constexpr bool IsBuiltin(ValueKind kind) {
  return kind <= ValueKind::kNumber || (kind >= ValueKind::kList && kind <= ValueKind::kDict);
}

// For a class of such a kind, by its name alone. Any that is not well known may override anything.
uint8_t OverridesOf(std::string_view type);

// What a value of this kind has at a step that none of its children matches; `[*]` if it is null.
// A subscript that only the class's own code could answer is unknown.
Datum AbsentChild(ValueKind kind, const StepView* step);

// The tests that an earlier evaluation of the same call has settled, a bit for each.
struct Settled {
  uint64_t tests = 0;
  uint64_t truths = 0;
};

// Takes the verdicts in `settled` as they are, and adds to them.
Verdict Evaluate(const Program& program, Source& source, std::optional<uint64_t> duration_ns,
                 Settled& settled);

// As Python's operator. Neither side is missing.
Verdict Compare(Operator op, const Datum& left, const Datum& right, Source& source);

}  // namespace frametap::condition
