#include "proto/model/condition_evaluator.h"

#include "proto/model/condition_numbers.h"

namespace frametap::condition {
namespace {

bool HasLength(ValueKind kind) {
  return kind == ValueKind::kStr || kind == ValueKind::kBytes ||
         (kind >= ValueKind::kList && kind <= ValueKind::kDict);
}

Verdict Truth(const Datum& datum) {
  if (datum.missing() || datum.kind == ValueKind::kNone) return Verdict::kFalse;
  if (datum.kind == ValueKind::kUnknown || (datum.overrides & kOverridesSize) != 0) {
    return Verdict::kUnknown;
  }
  if (HasLength(datum.kind)) return ToVerdict(datum.integer != 0);
  if (!IsNumber(datum.kind)) return Verdict::kTrue;
  const std::optional<std::partial_ordering> order = OrderNumbers(datum, Datum::Int(0));
  return order ? ToVerdict(std::is_neq(*order)) : Verdict::kUnknown;
}

Datum Apply(Operand::Form function, const Datum& datum) {
  if (function == Operand::Form::kLen) {
    const bool known = HasLength(datum.kind) && (datum.overrides & kOverridesSize) == 0;
    return known ? Datum::Int(datum.integer) : Datum::Unknown();
  }
  if (function == Operand::Form::kType) {
    return datum.type.empty() ? Datum::Unknown() : Datum::Text(datum.type);
  }
  const bool shown = datum.kind == ValueKind::kStr ||
                     (datum.kind >= ValueKind::kNumber && datum.kind <= ValueKind::kSymbol);
  return shown && !datum.cut ? Datum::Text(datum.text) : Datum::Unknown();
}

class Evaluator {
 public:
  Evaluator(Source& source, std::optional<uint64_t> duration_ns, Settled& settled)
      : source_(source), duration_ns_(duration_ns), settled_(settled) {}

  Verdict Judge(const Node& node, bool negated) {
    return node.kind >= Node::Kind::kComparison ? Recall(node, negated) : Combine(node, negated);
  }

 private:
  Verdict Combine(const Node& node, bool negated) {
    // `a and b` is `not (not a or not b)`, and `not a` is `not (a)`.
    AnyOf any;
    for (const Node& child : node.children) {
      const Verdict verdict = Judge(child, negated != (node.kind == Node::Kind::kNot));
      if (!any.Add(node.kind == Node::Kind::kAnd ? Not(verdict) : verdict)) break;
    }
    return node.kind == Node::Kind::kOr ? any.Result() : Not(any.Result());
  }

  Verdict Recall(const Node& test, bool negated) {
    const uint64_t bit = uint64_t{1} << test.test;
    if ((settled_.tests & bit) != 0) return ToVerdict((settled_.truths & bit) != 0);
    const Verdict verdict = Test(test);
    const bool against = source_.TakeAgainst();
    if (verdict == Verdict::kUnknown) return against ? ToVerdict(negated) : verdict;
    settled_.tests |= bit;
    if (verdict == Verdict::kTrue) settled_.truths |= bit;
    return verdict;
  }

  Verdict Test(const Node& test) {
    const Operand& first = test.operands.front();
    switch (test.kind) {
      case Node::Kind::kComparison:
        return Any(first, [&](const Datum& left) { return Chain(test, 1, left); });
      case Node::Kind::kTruth:
        return Any(first, [](const Datum& datum) { return Truth(datum); });
      case Node::Kind::kMissing:
        return Any(first, [](const Datum& datum) { return Not(Presence(datum)); });
      default:
        return Any(first, [](const Datum& datum) { return Presence(datum); });
    }
  }

  // In `a < b[*] < c`, one item stands on both sides.
  Verdict Chain(const Node& test, size_t next, const Datum& left) {
    if (left.missing()) return Verdict::kFalse;
    return Any(test.operands[next], [&](const Datum& right) {
      if (right.missing()) return Verdict::kFalse;
      const Verdict verdict = Compare(test.operators[next - 1], left, right, source_);
      if (verdict == Verdict::kFalse || next + 1 == test.operands.size()) return verdict;
      return And(verdict, Chain(test, next + 1, right));
    });
  }

  template <typename Visit>
  Verdict Any(const Operand& operand, const Visit& visit) {
    switch (operand.form) {
      case Operand::Form::kLiteral:
        return visit(operand.literal);
      case Operand::Form::kPath:
        return source_.AnyAt(operand, visit);
      default:
        return AnyComputed(operand, visit);
    }
  }

  Verdict AnyComputed(const Operand& operand, Visitor visit) {
    if (operand.form == Operand::Form::kDuration) {
      return visit(duration_ns_ ? Datum::Int(static_cast<int64_t>(*duration_ns_))
                                : Datum::Unknown());
    }
    return source_.AnyAt(operand, [&](const Datum& datum) {
      return visit(datum.missing() ? datum : Apply(operand.form, datum));
    });
  }

  Source& source_;
  const std::optional<uint64_t> duration_ns_;
  Settled& settled_;
};

}  // namespace

Verdict Evaluate(const Program& program, Source& source, std::optional<uint64_t> duration_ns,
                 Settled& settled) {
  return Evaluator(source, duration_ns, settled).Judge(program.top, false);
}

}  // namespace frametap::condition
