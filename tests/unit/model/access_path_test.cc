#include "proto/model/access_path.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "proto/model/path_pattern.h"

namespace frametap {
namespace {

std::string Reprinted(std::string_view text) {
  std::string error;
  const std::optional<AccessPath> path = AccessPath::Parse(text, &error);
  return path ? path->ToString() : error;
}

TEST(AccessPath, CanonicalTextComesBackUnchanged) {
  for (const char* text :
       {"", "order.items[3]['dims']", "@return['total']", ".'a b'.'@x'.''", "[-1]?.x?", "größe",
        "[key=1][key=-1.5][key=None][key=True][key=nan][key=1e+16]", R"([key=b'\x00\xff'])",
        "[key=(1, ('a',), ())]", "[key=18446744073709551616]", "[<Color #2>][<'a b' #0>]",
        R"(['\'\\\n\x00\ud800\u202e€'])"}) {
    EXPECT_EQ(Reprinted(text), text);
  }
}

TEST(AccessPath, OtherSpellingsAreMadeCanonical) {
  EXPECT_EQ(Reprinted(R"(.a[ "it's" ].'b')"), R"(a['it\'s'].b)");
  EXPECT_EQ(Reprinted("[key='a'][key=007][key=-0][key=1.50][key=( 1,2, )][key=(1)]"),
            "['a'][key=7][key=0][key=1.5][key=(1, 2)][key=1]");
}

TEST(AccessPath, ErrorsGiveThePosition) {
  EXPECT_EQ(Reprinted("a.b[12"), R"(expected ']' at column 7 of "a.b[12")");
  EXPECT_EQ(Reprinted("é b"), R"(expected '.' or '[' at column 2 of "é b")");
  for (const char* text :
       {"a.", "a[", "a['x", "a[*]", "a.@b", "1a", "a??", R"(['\q'])", "[key=]",
        "[99999999999999999999]", "[key=((((((((((((((((((1))))))))))))))))))]"}) {
    EXPECT_FALSE(AccessPath::Parse(text)) << text;
  }
}

TEST(AccessPath, CanBeDeeperThanTheStack) {
  AccessPath path;
  for (int i = 0; i < 300000; ++i) path = path.ArrayItem(0);
  EXPECT_TRUE(AccessPath::Parse(path.ToString()) == path);
}

bool Matches(std::string_view pattern, StepView step) {
  return PathPattern::Parse(pattern).value_or(PathPattern()).steps.at(0).Matches(step, 4);
}

TEST(PathPattern, MatchesItemsAndKeys) {
  EXPECT_TRUE(Matches("[*]", StepView::Key("a")));
  EXPECT_FALSE(Matches("[*]", StepView::Attr("a")));
  EXPECT_TRUE(Matches("[1]", StepView::Index(1)));
  EXPECT_TRUE(Matches("[1]", {StepForm::kLiteralKey, 0, "1"}));
  EXPECT_FALSE(Matches("[1]", {StepForm::kLiteralKey, 0, "1.5"}));
  EXPECT_FALSE(Matches("[1]", StepView::Key("1")));
  EXPECT_TRUE(Matches("[-1]", StepView::Index(3)));
}

TEST(PathPattern, StopsWhereAConditionGoesOn) {
  TextCursor cursor{"order.items[*].sku == 3"};
  EXPECT_EQ(PathPattern::ParsePrefix(cursor).value_or(PathPattern()).ToString(),
            "order.items[*].sku");
  EXPECT_EQ(cursor.Rest(), " == 3");
  EXPECT_FALSE(PathPattern::Parse(cursor.text));
  EXPECT_FALSE(PathPattern::Parse(""));
}

}  // namespace
}  // namespace frametap
