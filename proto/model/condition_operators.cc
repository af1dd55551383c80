// Python's comparison operators, on builtin values.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "proto/model/condition_evaluator.h"
#include "proto/model/condition_numbers.h"
#include "proto/model/value_literal.h"
#include "proto/model/value_quoting.h"

namespace frametap::condition {
namespace {

using enum Verdict;

constexpr size_t kMaxComparedNesting = 8;

bool IsText(ValueKind kind) { return kind == ValueKind::kStr || kind == ValueKind::kBytes; }
bool IsNan(const Datum& datum) { return datum.kind == ValueKind::kFloat && std::isnan(datum.real); }

bool IsComparable(const Datum& datum) {
  return datum.kind != ValueKind::kUnknown && !datum.cut &&
         (datum.overrides & kOverridesComparison) == 0;
}

// For values that have no order, so that asking for one is a TypeError.
Verdict HoldsIfEquality(Operator op, Verdict equal) {
  return op == Operator::kEqual ? equal : op == Operator::kNotEqual ? Not(equal) : kUnknown;
}

// `constant` is None, True or False. Those are never hidden under a name, so a type is enough.
Verdict Is(const Datum& datum, const Datum& constant) {
  if (datum.kind == ValueKind::kUnknown) {
    return datum.type.empty() || datum.type == constant.type ? kUnknown : kFalse;
  }
  return ToVerdict(datum.kind == constant.kind && datum.type == constant.type &&
                   datum.integer == constant.integer);
}

class Comparer {
 public:
  explicit Comparer(Source& source) : source_(source) {}

  Verdict Order(Operator op, const Datum& left, const Datum& right) {
    if (!IsComparable(left) || !IsComparable(right)) return kUnknown;
    if (IsNumber(left.kind) && IsNumber(right.kind)) {
      const std::optional<std::partial_ordering> order = OrderNumbers(left, right);
      return order && SpendOn(left.text) && SpendOn(right.text) ? Holds(op, *order) : kUnknown;
    }
    if (left.kind != right.kind) return HoldsIfEquality(op, kFalse);
    // UTF-8 sorts as its characters do.
    if (IsText(left.kind))
      return SpendOn(left.text) ? Holds(op, left.text <=> right.text) : kUnknown;
    if (depth_ == kMaxComparedNesting) return kUnknown;
    ++depth_;
    const Verdict verdict = OrderAlike(op, left, right);
    --depth_;
    return verdict;
  }

  Verdict In(const Datum& needle, const Datum& within) {
    if ((within.overrides & kOverridesMembership) != 0) return kUnknown;
    switch (within.kind) {
      case ValueKind::kStr:
      case ValueKind::kBytes:
        return InText(needle, within);
      case ValueKind::kDict:
        return IsComparable(needle) && IsHashable(needle) ? InKeys(needle, within) : kUnknown;
      case ValueKind::kSet:
        return IsHashable(needle) ? AmongItems(needle, within) : kUnknown;
      case ValueKind::kList:
      case ValueKind::kTuple:
        return AmongItems(needle, within);
      default:
        return kUnknown;
    }
  }

 private:
  bool SpendOn(std::string_view text) { return source_.Spend(text.size() / kBytesPerStep); }

  Verdict AnyItem(const Datum& container, Visitor visit) {
    return source_.AnyChild(container, nullptr, Need::kContent, visit);
  }

  // Containers take one object for equal to itself, and whether two NaNs are one is not known.
  Verdict SameItem(const Datum& left, const Datum& right) {
    return IsNan(left) && IsNan(right) ? kUnknown : Order(Operator::kEqual, left, right);
  }

  Verdict OrderAlike(Operator op, const Datum& left, const Datum& right) {
    switch (left.kind) {
      case ValueKind::kNone:
        return HoldsIfEquality(op, kTrue);
      case ValueKind::kList:
      case ValueKind::kTuple:
        return OrderSequences(op, left, right);
      case ValueKind::kSet:
        return OrderSets(op, left, right);
      case ValueKind::kDict:
        if (left.integer != right.integer) return HoldsIfEquality(op, kFalse);
        return HoldsIfEquality(op, left.integer == 0 ? kTrue : kUnknown);
      default:
        // Only a live object is known to have no `__eq__` of its own.
        return HoldsIfEquality(op, ToVerdict(left.handle == right.handle));
    }
  }

  Verdict OrderSequences(Operator op, const Datum& left, const Datum& right) {
    if (op <= Operator::kNotEqual && left.integer != right.integer) {
      return HoldsIfEquality(op, kFalse);
    }
    for (int64_t index = 0; index < std::min(left.integer, right.integer); ++index) {
      if (!source_.Spend()) return kUnknown;
      const StepView step = StepView::Index(index);
      Verdict same = kUnknown;
      const Verdict verdict = source_.AnyChild(left, &step, Need::kContent, [&](const Datum& a) {
        return source_.AnyChild(right, &step, Need::kContent, [&](const Datum& b) {
          same = SameItem(a, b);
          if (same != kFalse) return kUnknown;
          return op <= Operator::kNotEqual ? HoldsIfEquality(op, kFalse) : Order(op, a, b);
        });
      });
      if (same != kTrue) return verdict;
    }
    return Holds(op, left.integer <=> right.integer);
  }

  Verdict OrderSets(Operator op, const Datum& left, const Datum& right) {
    // Lengths can't decide it, as a literal may repeat an item.
    const Verdict left_over = HasItemOutside(left, right);
    const Verdict right_over = HasItemOutside(right, left);
    if (op <= Operator::kNotEqual) return HoldsIfEquality(op, And(Not(left_over), Not(right_over)));
    if (op == Operator::kLessOrEqual) return Not(left_over);
    if (op == Operator::kGreaterOrEqual) return Not(right_over);
    return op == Operator::kLess ? And(Not(left_over), right_over)
                                 : And(left_over, Not(right_over));
  }

  Verdict HasItemOutside(const Datum& set, const Datum& other) {
    return AnyItem(set, [&](const Datum& item) { return Not(AmongItems(item, other)); });
  }

  Verdict AmongItems(const Datum& needle, const Datum& container) {
    // It may be missing, and then even `not in []` is false.
    if (needle.kind == ValueKind::kUnknown) return kUnknown;
    return AnyItem(container, [&](const Datum& item) { return SameItem(needle, item); });
  }

  bool IsHashable(const Datum& datum) {
    if ((datum.overrides & kOverridesComparison) != 0) return false;
    if (datum.kind == ValueKind::kBytes) return datum.type != "bytearray";
    if (datum.kind != ValueKind::kTuple) {
      return datum.kind < ValueKind::kList || datum.kind > ValueKind::kDict;
    }
    if (depth_ == kMaxComparedNesting) return false;
    ++depth_;
    const Verdict any =
        AnyItem(datum, [&](const Datum& item) { return ToVerdict(!IsHashable(item)); });
    --depth_;
    return any == kFalse;
  }

  Verdict InText(const Datum& needle, const Datum& within) {
    if (within.cut || !SpendOn(within.text)) return kUnknown;
    if (needle.kind == within.kind && !needle.cut) {
      // Unlike find(), this takes linear time whatever the texts.
      return ToVerdict(
          needle.text.empty() ||
          (!within.text.empty() && memmem(within.text.data(), within.text.size(),
                                          needle.text.data(), needle.text.size()) != nullptr));
    }
    const bool byte = within.kind == ValueKind::kBytes && needle.integer >= 0 &&
                      needle.integer <= UINT8_MAX &&
                      (needle.kind == ValueKind::kInt || needle.kind == ValueKind::kBool);
    if (!byte) return kUnknown;
    return ToVerdict(within.text.contains(static_cast<char>(needle.integer)));
  }

  Verdict HasKey(const Datum& dict, StepForm form, std::string_view text) {
    const StepView step{form, 0, text};
    return source_.AnyChild(dict, &step, Need::kType,
                            [](const Datum& value) { return Presence(value); });
  }

  // Keys are known by the text of their literals.
  Verdict InKeys(const Datum& needle, const Datum& dict) {
    if (needle.kind == ValueKind::kStr) {
      return SpendOn(needle.text) ? HasKey(dict, StepForm::kStringKey, needle.text) : kUnknown;
    }
    if (needle.kind == ValueKind::kNone) return HasKey(dict, StepForm::kLiteralKey, "None");
    if (needle.kind == ValueKind::kBytes) return BytesInKeys(needle.text, dict);
    if (needle.kind < ValueKind::kBool || needle.kind > ValueKind::kFloat) return kUnknown;

    const bool is_float = needle.kind == ValueKind::kFloat;
    const double real = is_float ? needle.real : static_cast<double>(needle.integer);
    if (is_float && !(std::abs(real) < 0x1p63)) return kUnknown;
    const int64_t integer = is_float ? static_cast<int64_t>(real) : needle.integer;
    const bool both =
        OrderNumbers(Datum::Int(integer), Datum::Float(real)) == std::partial_ordering::equivalent;
    AnyOf any;
    const auto spelled = [&](std::string_view text) {
      if (any.Result() != kTrue) any.Add(HasKey(dict, StepForm::kLiteralKey, text));
    };
    char text[kMaxFloatText];
    if (both || !is_float) spelled({text, std::to_chars(text, std::end(text), integer).ptr});
    if (both || is_float) spelled({text, FormatFloat(real == 0 ? 0 : real, text)});
    if (real == 0) spelled("-0.0");
    if (real == 0 || real == 1) spelled(real == 0 ? "False" : "True");
    return any.Result();
  }

  Verdict BytesInKeys(std::string_view bytes, const Datum& dict) {
    constexpr size_t kMaxBytes = 64;
    if (bytes.size() > kMaxBytes) return kUnknown;
    char text[kMaxBytes * kMaxQuotedCharacter] = "b'";
    char* end = text + 2;
    for (const char byte : bytes) end = QuoteCharacter(static_cast<uint8_t>(byte), true, end);
    *end++ = '\'';
    return HasKey(dict, StepForm::kLiteralKey, {text, end});
  }

  Source& source_;
  size_t depth_ = 0;
};

[[gnu::noinline]] Verdict CompareAnything(Operator op, const Datum& left, const Datum& right,
                                          Source& source) {
  switch (op) {
    case Operator::kIs:
      return Is(left, right);
    case Operator::kIsNot:
      return Not(Is(left, right));
    case Operator::kIn:
      return Comparer(source).In(left, right);
    case Operator::kNotIn:
      return Not(Comparer(source).In(left, right));
    default:
      return Comparer(source).Order(op, left, right);
  }
}

}  // namespace

Verdict Compare(Operator op, const Datum& left, const Datum& right, Source& source) {
  // Nearly every comparison is one of these two.
  if (left.kind == right.kind && op < Operator::kIs && IsComparable(left) && IsComparable(right)) {
    if (left.kind == ValueKind::kInt) return Holds(op, left.integer <=> right.integer);
    if (left.kind == ValueKind::kStr && op <= Operator::kNotEqual &&
        left.text.size() != right.text.size()) {
      return HoldsIfEquality(op, kFalse);
    }
  }
  return CompareAnything(op, left, right, source);
}

}  // namespace frametap::condition
