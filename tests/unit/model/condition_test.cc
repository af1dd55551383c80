#include "proto/model/condition.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <utility>

#include "proto/model/condition_evaluator.h"
#include "proto/model/value_writer.h"

namespace frametap {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Ints(std::initializer_list<std::pair<std::string_view, int>> values,
                 Omission omission = Omission::kNone) {
  std::array<std::byte, 512> buffer{};
  ValueWriter writer(buffer);
  const auto list = writer.OpenList();
  for (const auto& [name, value] : values) {
    writer.Integer({StepView::Attr(name), ValueKind::kInt}, value);
  }
  writer.Close(list, values.size(), omission);
  return {reinterpret_cast<const char*>(buffer.data()), writer.size()};
}

Verdict Judge(std::string_view text, std::initializer_list<std::string_view> lists = {},
              std::optional<uint64_t> duration_ns = std::nullopt) {
  std::string error;
  const std::optional<Condition> condition = Condition::Parse(text, &error);
  EXPECT_EQ(error, "");
  return condition ? condition->Judge(lists, duration_ns) : Verdict::kUnknown;
}

std::string ErrorOf(std::string_view text) {
  std::string error;
  EXPECT_FALSE(Condition::Parse(text, &error)) << text;
  return error;
}

std::string Repeat(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Condition, NamesItsRootsAndPaths) {
  const auto condition = Condition::Parse(
      R"(a.b[*]["q"] > 1 and len(a) > @return or @duration > 1s or type(a) == int or .null)",
      nullptr);
  ASSERT_TRUE(condition);
  EXPECT_THAT(condition->roots(), ElementsAre("a", "@return", "@duration", "null"));
  EXPECT_THAT(condition->paths(), ElementsAre("a.b[*]['q']", "a", "@return", "null"));
}

TEST(Condition, ReadsLiteralsAndPrecedenceAsPythonDoes) {
  for (const std::string_view text :
       {"1_000 == 1e3 == 0x3e8", "-.5 < 0 < 1e-9", "(1) == 1 != (1,)", "{1, 1.0, 2} == {2, 1}",
        "9007199254740993 > 9007199254740992.0", "18446744073709551616 == 18446744073709551616.0",
        "1 or 0 and 0", "not 1 == 2", "not (0 or ())", "not {}", "'\\u00e9' in 'aé'",
        "(1, 2) < (1, 3) and\n[] != ()", "97 in b'a'", "1 is not True"}) {
    EXPECT_EQ(Judge(text), Verdict::kTrue) << text;
  }
}

TEST(Condition, UnknownGivesWayOnlyToWhatDecides) {
  EXPECT_EQ(Judge("@duration > 1s and 0"), Verdict::kFalse);
  EXPECT_EQ(Judge("@duration > 1s or 1"), Verdict::kTrue);
  EXPECT_EQ(Judge("not @duration > 1s and 1"), Verdict::kUnknown);
  EXPECT_EQ(Judge("1 < 'a' or 0"), Verdict::kUnknown);
  EXPECT_EQ(Judge("1m30s >= @duration > 0", {}, 90'000'000'000), Verdict::kTrue);
}

TEST(Condition, SearchesListsInOrder) {
  const std::string globals = Ints({{"x", 2}, {"y", 3}});
  EXPECT_EQ(Judge("x == 1 and y == 3 and missing(z)", {"", Ints({{"x", 1}}), globals}),
            Verdict::kTrue);
  const std::string cut = Ints({}, Omission::kSize);
  EXPECT_EQ(Judge("y == 3", {cut, globals}), Verdict::kUnknown);
  EXPECT_EQ(Judge("z not in []", {cut}), Verdict::kUnknown);
  EXPECT_EQ(Judge("@return == 1 and not @exception", {cut, Ints({{"@return", 1}})}),
            Verdict::kTrue);
  EXPECT_EQ(Judge("x == 1", {"not a list"}), Verdict::kUnknown);
}

TEST(Condition, WhatWasSettledIsNotReadAgain) {
  class OneValue final : public condition::Source {
   public:
    Verdict AnyAt(const condition::Operand& /*operand*/, condition::Visitor visit) override {
      return visit(std::exchange(value_, condition::Datum::Unknown()));
    }

   private:
    condition::Datum value_ = condition::Datum::Int(1);
  } source;
  const auto condition = Condition::Parse("x == 1 and @duration > 1ns", nullptr);
  ASSERT_TRUE(condition);
  condition::Settled settled;
  EXPECT_EQ(Evaluate(condition->program(), source, std::nullopt, settled), Verdict::kUnknown);
  EXPECT_EQ(Evaluate(condition->program(), source, 2, settled), Verdict::kTrue);
}

TEST(Condition, AnErrorPointsAtItsCharacter) {
  EXPECT_EQ(ErrorOf("é == '\x1b' && b"),
            "expected an operator, or the end at column 10\n"
            "  é == '\\x1b' && b\n"
            "              ^\n"
            "write and");
}

TEST(Condition, ErrorsSuggestWhatWasMeant) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"x = 1", "write =="},
      {"x === 1", "write =="},
      {"x => 1", "write >="},
      {"a || b", "write or"},
      {"!a", "write not"},
      {"a AND b", "write and"},
      {"x == null", "write None"},
      {"x == true", "write True"},
      {"@retrun == 1", "did you mean @return?"},
      {"@request.methd == 'GET'", "did you mean method?"},
      {"lenn(x) > 1", "did you mean len?"},
      {"any(x)", "[*] means any item"},
      {"x.startswith('a')", "calls no methods"},
      {"x + 1 > 2", "no arithmetic"},
      {"@duration > 10", "such as 10ms"},
      {"x > 10ms", "only with @duration"},
      {"x is 1", "only None, True or False"},
      {"@exception == KeyError", "type(@exception)"},
      {"@exception is None", "not @exception"},
      {"x == 'a", "never closed at column 6"},
      {"x[0 == 1", "expected ']'"},
      {"(a or b", "')'"},
      {"x in [y]", "expected a literal"},
      {"", "expected a path or a literal"},
      {Repeat("(", 5000), "32 deep"},
      {Repeat("not ", 33) + "x", "32 deep"},
      {"x == " + Repeat("[", 5000), "32 deep"},
      {"x" + Repeat(".a", 32), "32 steps"},
      {Repeat("x or ", 64) + "x", "64 tests"},
      {"1 < 2 < 3 < 4 < 5", "4 values"},
      {Repeat(" ", 1 << 20), "16 KB"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(ErrorOf(text), HasSubstr(expected));
}

}  // namespace
}  // namespace frametap
