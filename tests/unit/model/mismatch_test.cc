#include "proto/model/mismatch.h"

#include <gtest/gtest.h>

#include <string>

#include "proto/model/value_writer.h"

namespace frametap {
namespace {

// Three locals: `pin`, redacted; `tags`, a dict of one key; and `n`.
std::string Locals(std::string_view key, Omission omission, int64_t n) {
  std::string bytes(512, '\0');
  ValueWriter writer(std::as_writable_bytes(std::span(bytes)));
  const auto list = writer.OpenList();
  writer.Empty({.step = StepView::Attr("pin"), .redaction = Redaction::kName});
  const auto tags = writer.Open({StepView::Attr("tags"), ValueKind::kDict});
  writer.Empty({StepView::Key(key), ValueKind::kNone});
  writer.Close(tags, omission == Omission::kNone ? 1 : 2, omission);
  writer.Integer({StepView::Attr("n"), ValueKind::kInt}, n);
  writer.Close(list, 3);
  return bytes.substr(0, writer.size());
}

TEST(Diff, SeparatesWhatDiffersFromWhatIsUnknown) {
  const std::string whole = Locals("a", Omission::kNone, 1);
  const std::string cut = Locals("b", Omission::kItems, 2);
  const Differences found = Diff(ReadValues(whole), ReadValues(cut));
  // The cut dict may hold 'a' too, but the whole one surely lacks 'b'.
  ASSERT_EQ(found.mismatches.size(), 2);
  EXPECT_EQ(found.mismatches[0].a.ToString(), "tags['b']?");
  EXPECT_EQ(found.mismatches[0].b.ToString(), "tags['b']");
  EXPECT_EQ(found.mismatches[1].a.ToString(), "n");
  ASSERT_EQ(found.unknown.size(), 2);
  EXPECT_EQ(found.unknown[0].ToString(), "pin");
  EXPECT_EQ(found.unknown[1].ToString(), "tags");
  EXPECT_EQ(Diff(ReadValues(whole), ReadValues(cut), 1).mismatches.size(), 1);
}

}  // namespace
}  // namespace frametap
