// The grammar:
//
//   or      = and {"or" and}
//   and     = not {"and" not}
//   not     = "not" not | "(" or ")" | "missing" "(" path ")" | operand {operator operand}
//   operand = literal | path | ("len" | "type" | "text") "(" path ")"
#include "proto/model/condition.h"

#include <algorithm>

#include "proto/model/ascii.h"
#include "proto/model/condition_scanner.h"
#include "proto/model/suggest.h"

namespace frametap {
namespace condition {
namespace {

using Context = Scanner::Context;
using Form = Operand::Form;

bool IsIdentity(Operator op) { return op == Operator::kIs || op == Operator::kIsNot; }

std::string Suggest(std::string_view name, std::initializer_list<std::string> known,
                    std::string_view otherwise) {
  const std::string near = DidYouMean(name, known);
  return near.empty() ? std::string(otherwise) : near;
}

// The index of `item`, which is added if it is new.
template <typename Item, typename Same>
size_t Intern(std::vector<Item>& items, Item item, Same same) {
  const size_t index =
      std::ranges::find_if(items, [&](const Item& other) { return same(item, other); }) -
      items.begin();
  if (index == items.size()) items.push_back(std::move(item));
  return index;
}

class Parser {
 public:
  Parser(Scanner& scanner, Program& program) : in_(scanner), program_(program) {}

  std::optional<Node> ParseAll() {
    std::optional<Node> top = ParseJoined(Node::Kind::kOr, 0);
    return !top || in_.Rest().empty() ? std::move(top) : in_.Expected("an operator, or the end");
  }

 private:
  std::optional<Node> ParseJoined(Node::Kind kind, size_t nesting) {
    const bool is_or = kind == Node::Kind::kOr;
    Node node{kind};
    do {
      auto child = is_or ? ParseJoined(Node::Kind::kAnd, nesting) : ParseNot(nesting);
      if (!child) return std::nullopt;
      node.children.push_back(std::move(*child));
    } while (in_.TakeWord(is_or ? "or" : "and"));
    return std::move(node.children.size() == 1 ? node.children.front() : node);
  }

  std::optional<Node> ParseNot(size_t nesting) {
    const size_t start = in_.Position();
    if (nesting > kMaxNesting) return in_.Fail(start, "a condition can be nested 32 deep at most");
    if (in_.TakeWord("not")) {
      std::optional<Node> child = ParseNot(nesting + 1);
      if (!child) return std::nullopt;
      Node node{Node::Kind::kNot};
      node.children.push_back(std::move(*child));
      return node;
    }
    if (in_.Rest().starts_with('(') && !AtLiteral()) {
      in_.Take("(");
      std::optional<Node> inner = ParseJoined(Node::Kind::kOr, nesting + 1);
      return !inner || in_.Take(")") ? std::move(inner) : in_.Expected("an operator or ')'");
    }
    if (tests_ == kMaxTests) {
      return in_.Fail(start, "a condition can have 64 tests at most", "x in (a, b, c) is one test");
    }
    std::optional<Node> test = ParseTest();
    if (test) test->test = static_cast<uint8_t>(tests_++);
    return test;
  }

  bool AtLiteral() {
    Program scratch;
    return Scanner(in_.Rest(), scratch).TakeLiteral(Context::kValue).has_value();
  }

  std::optional<Node> ParseTest() {
    if (TakeCall("missing")) {
      const std::optional<Operand> path = ParseArgument(Form::kPath, Need::kType);
      if (!path) return std::nullopt;
      return Node{.kind = Node::Kind::kMissing, .operands = {*path}};
    }
    const size_t start = in_.Position();
    const Context context = ContextOfTest();
    Node test{Node::Kind::kComparison};
    for (;;) {
      const size_t at = in_.Position();
      const std::optional<Operand> operand = ParseOperand(context);
      if (!operand) return std::nullopt;
      test.operands.push_back(*operand);
      if (!test.operators.empty() && !CheckLastPair(test, context, at)) return std::nullopt;
      const std::optional<Operator> op = TakeOperator();
      if (!op) break;
      if (test.operands.size() == kMaxChainedOperands) {
        return in_.Fail(at, "a chain can compare 4 values at most", "join comparisons with and");
      }
      test.operators.push_back(*op);
    }
    Operand& first = test.operands.front();
    if (IsException(first)) return ExceptionTest(test, start);
    if (test.operators.empty()) {
      test.kind = Node::Kind::kTruth;
      if (first.form == Form::kPath) first.need = Need::kLength;
    }
    return test;
  }

  // Looks ahead for `type(` or `@duration` among the operands, as `int == type(x)` needs.
  Context ContextOfTest() {
    Program scratch;
    Scanner ahead(in_.Rest(), scratch);
    Parser parser(ahead, scratch);
    for (size_t i = 0; i < kMaxChainedOperands; ++i) {
      if (parser.TakeCall("type")) return Context::kTypeName;
      if (ahead.PeekWord() == kDuration) return Context::kDuration;
      const size_t start = ahead.Position();
      if (!parser.ParseOperand(Context::kValue)) {
        ahead.MoveTo(start);
        if (!ahead.TakeLiteral(Context::kDuration)) break;
      }
      if (!parser.TakeOperator()) break;
    }
    return Context::kValue;
  }

  bool CheckLastPair(Node& test, Context context, size_t at) {
    Operator& op = test.operators.back();
    Operand& left = test.operands[test.operands.size() - 2];
    const Operand& right = test.operands.back();
    if (!IsIdentity(op)) return true;
    if (context == Context::kTypeName) {
      op = op == Operator::kIs ? Operator::kEqual : Operator::kNotEqual;
      return true;
    }
    const ValueKind constant = right.literal.kind;
    if (constant != ValueKind::kNone && constant != ValueKind::kBool) {
      in_.Fail(at, "only None, True or False can follow is", "write == or != to compare");
      return false;
    }
    if (left.form == Form::kPath && test.operands.size() == 2) left.need = Need::kType;
    return true;
  }

  bool IsException(const Operand& operand) const {
    if (operand.form != Form::kPath) return false;
    const Path& path = program_.paths[operand.path];
    return path.pattern.steps.size() == 1 && program_.roots[path.root] == kException;
  }

  // Any comparison but `is not None` could never be true.
  std::optional<Node> ExceptionTest(const Node& test, size_t start) {
    Operand exception = test.operands.front();
    exception.need = Need::kType;
    const bool with_none = test.operands.back().literal.kind == ValueKind::kNone;
    const bool denied = test.operators.size() == 1 && (test.operators[0] == Operator::kIsNot ||
                                                       test.operators[0] == Operator::kNotEqual);
    if (test.operators.empty() || (with_none && denied)) {
      return Node{.kind = Node::Kind::kPresent, .operands = {exception}};
    }
    return in_.Fail(start, "@exception cannot be compared",
                    with_none ? "write not @exception for a call that returned"
                              : "write type(@exception) == KeyError, or @exception.args[0] == 'a'");
  }

  std::optional<Operator> TakeOperator() {
    constexpr std::pair<std::string_view, Operator> kSymbols[] = {
        {"==", Operator::kEqual},       {"!=", Operator::kNotEqual},
        {"<=", Operator::kLessOrEqual}, {">=", Operator::kGreaterOrEqual},
        {"<", Operator::kLess},         {">", Operator::kGreater}};
    for (const auto& [symbol, op] : kSymbols) {
      if (in_.Take(symbol)) return op;
    }
    if (in_.TakeWord("is")) return in_.TakeWord("not") ? Operator::kIsNot : Operator::kIs;
    const size_t start = in_.Position();
    const bool negated = in_.TakeWord("not");
    if (in_.TakeWord("in")) return negated ? Operator::kNotIn : Operator::kIn;
    in_.MoveTo(start);
    return std::nullopt;
  }

  bool TakeCall(std::string_view function) {
    const size_t start = in_.Position();
    if (in_.TakeWord(function) && in_.Take("(")) return true;
    in_.MoveTo(start);
    return false;
  }

  std::optional<Operand> ParseOperand(Context context) {
    if (TakeCall("len")) return ParseArgument(Form::kLen, Need::kLength);
    if (TakeCall("type")) return ParseArgument(Form::kType, Need::kType);
    if (TakeCall("text")) return ParseArgument(Form::kText, Need::kContent);
    const size_t start = in_.Position();
    const std::string_view word = in_.PeekWord();
    if (word == kDuration) {
      in_.Take(word);
      Intern(program_.roots, std::string(word), std::equal_to());
      return Operand{Form::kDuration};
    }
    if (in_.AtLiteral() || context != Context::kValue) {
      const std::optional<Datum> literal = in_.TakeLiteral(context);
      return literal ? std::optional(Operand{.literal = *literal}) : std::nullopt;
    }
    if (!word.empty() && !IsReserved(word) && TakeCall(word)) {
      if (word == "missing") return in_.Fail(start, "missing() is a test, and cannot be compared");
      return in_.Fail(start, "there is no function " + ascii::Excerpt(word) + "()",
                      Suggest(word, {"len", "type", "text", "missing"},
                              "there are len(), type(), text() and missing(); [*] means any item"));
    }
    return ParsePath(Form::kPath, Need::kContent);
  }

  std::optional<Operand> ParseArgument(Form form, Need need) {
    if (in_.AtLiteral() || in_.PeekWord() == kDuration) return in_.Expected("a path");
    const std::optional<Operand> operand = ParsePath(form, need);
    return !operand || in_.Take(")") ? operand : in_.Expected("')'");
  }

  // A variable of such a name can be written with a leading dot.
  static bool IsReserved(std::string_view word) {
    return word == "and" || word == "or" || word == "not" || word == "in" || word == "is" ||
           (word != "contains" && !HintForWord(word).empty());
  }

  std::optional<Operand> ParsePath(Form form, Need need) {
    const size_t start = in_.Position();
    const std::string_view word = in_.PeekWord();
    if (IsReserved(word) || (word.empty() && !in_.Rest().starts_with('.'))) {
      return in_.Expected("a path or a literal");
    }
    if (word.starts_with('@') && word != kReturn && word != kException && word != kRequest) {
      return in_.Fail(start, "there is no " + ascii::Excerpt(word),
                      Suggest(word, {"@return", "@exception", "@duration", "@request"},
                              "there are @return, @exception, @duration and @request"));
    }
    std::optional<PathPattern> pattern = in_.TakePath();
    if (!pattern) return std::nullopt;
    if (pattern->steps.size() > kMaxNesting) {
      return in_.Fail(start, "a path can have 32 steps at most");
    }
    if (word == kRequest && !CheckRequest(*pattern, start + word.size())) return std::nullopt;
    const size_t root = Intern(program_.roots, pattern->steps[0].step->text, std::equal_to());
    const size_t path = Intern(program_.paths, {std::move(*pattern), root},
                               [](const Path& a, const Path& b) { return a.pattern == b.pattern; });
    if (path == kMaxPaths) return in_.Fail(start, "a condition can name 32 paths at most");
    return Operand{form, need, path};
  }

  bool CheckRequest(const PathPattern& path, size_t at) {
    if (path.steps.size() == 1) return true;
    const std::initializer_list<std::string> fields = {"method",   "route", "path", "request_id",
                                                       "trace_id", "task",  "tags"};
    const AccessStep step = path.steps[1].step.value_or(AccessStep());
    if (step.form == StepForm::kAttr && std::ranges::count(fields, step.text) != 0) return true;
    in_.Fail(
        at, "@request has no such field",
        Suggest(step.text, fields,
                "it has .method, .route, .path, .request_id, .trace_id, .task and .tags['k']"));
    return false;
  }

  Scanner& in_;
  Program& program_;
  size_t tests_ = 0;
};

}  // namespace
}  // namespace condition

std::optional<Condition> Condition::Parse(std::string_view text, std::string* error) {
  auto program = std::make_shared<condition::Program>();
  condition::Scanner scanner(text, *program);
  std::optional<condition::Node> top =
      text.size() > condition::kMaxTextBytes
          ? scanner.Fail(condition::kMaxTextBytes, "a condition can be 16 KB long at most")
          : condition::Parser(scanner, *program).ParseAll();
  if (!top) {
    if (error != nullptr) *error = scanner.ErrorText();
    return std::nullopt;
  }
  program->top = std::move(*top);
  return Condition(std::move(program));
}

std::span<const std::string> Condition::roots() const { return program_->roots; }

std::vector<std::string> Condition::paths() const {
  std::vector<std::string> texts;
  texts.reserve(program_->paths.size());
  for (const condition::Path& path : program_->paths) texts.push_back(path.pattern.ToString());
  return texts;
}

}  // namespace frametap
