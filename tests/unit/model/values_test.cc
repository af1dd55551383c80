#include "proto/model/values.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "proto/model/value_display.h"
#include "proto/model/value_writer.h"

namespace frametap {
namespace {

using namespace std::string_view_literals;
using enum ValueKind;
using State = Found::State;

template <typename Write>
std::string Encode(uint64_t roots, Write write) {
  std::string bytes(4096, '\0');
  ValueWriter writer(std::as_writable_bytes(std::span(bytes)));
  const auto list = writer.OpenList();
  write(writer);
  writer.Close(list, roots);
  return bytes.substr(0, writer.size());
}

std::string Sample() {
  return Encode(2, [](ValueWriter& writer) {
    const auto order = writer.Open({StepView::Attr("order"), kObject, "Order"});
    writer.Integer({StepView::Attr("id"), kInt}, -7);
    writer.Empty({StepView::Attr("pin"), kUnknown, "str", Omission::kNone, Redaction::kName});
    const auto items = writer.Open({StepView::Attr("items"), kList});
    writer.Real({StepView::Index(0), kFloat}, 2);
    writer.Close(items, 3, Omission::kItems);
    writer.Close(order, 3);
    writer.Text({StepView::Attr("@return"), kStr, "", Omission::kString}, "a\"\x1b", 900);
  });
}

std::vector<std::string> Listing(std::string_view encoded, std::string (*show)(const Value&)) {
  std::vector<std::string> lines;
  Walk(ReadValues(encoded), [&](std::span<const StepView> path, const Value& value) {
    if (IsListed(value)) lines.push_back(PathText(path) + " = " + show(value));
    return true;
  });
  return lines;
}

TEST(Values, TheStoredBytesNeverChange) {
  EXPECT_EQ(Sample(),
            "\x01\x0f\x04\x00\x00\x02\0\0\0\x57\0\0\0"
            "\x0f\x44\x00\x05order\x05Order\x03\0\0\0\x2f\0\0\0"
            "\x03\x01\x00\x02id\x0d"
            "\x00\x40\x10\x03pin\x03str"
            "\x0b\x04\x02\x05items\x03\0\0\0\x0c\0\0\0"
            "\x04\x0a\x00\x00\0\0\0\0\0\0\0\x40"
            "\x05\x03\x03\x07@return\x84\x07\x03"
            "a\"\x1b"sv);
}

TEST(Values, AreListedWithTheirGaps) {
  EXPECT_THAT(
      Listing(Sample(), DisplayText),
      testing::ElementsAre("order.id = -7", "order.pin = <str, redacted: name>",
                           "order.items = <list, 3 items, cut: max_items>", "order.items[0] = 2.0",
                           R"(@return = 'a"\x1b'... <900 characters, cut: max_string>)"));
  EXPECT_EQ(Listing(Sample(), JsonText).back(),
            R"(@return = "a\"\u001b... <900 characters, cut: max_string>")");
}

TEST(Values, WhatWasLeftOutIsUnknownAndNotMissing) {
  const std::string encoded = Sample();
  const auto state = [&](std::string_view path) {
    return Find(ReadValues(encoded), AccessPath::Parse(path).value_or(AccessPath())).state;
  };
  EXPECT_EQ(state("order.items[0]"), State::kPresent);
  EXPECT_EQ(state("order.items[2]"), State::kUnknown);
  EXPECT_EQ(state("order.items[3]"), State::kMissing);
  EXPECT_EQ(state("order.pin[0]"), State::kUnknown);
  EXPECT_EQ(state("order.id.x"), State::kMissing);
  EXPECT_EQ(state("other"), State::kMissing);
}

TEST(Values, CutOrPaddedBytesAreInvalid) {
  const std::string encoded = Sample();
  EXPECT_TRUE(Validate(encoded));
  EXPECT_TRUE(Validate(""));
  EXPECT_FALSE(Validate(encoded + '\0'));
  for (size_t size = 1; size < encoded.size(); ++size) {
    EXPECT_FALSE(Validate(encoded.substr(0, size))) << size;
  }
}

TEST(Values, NestingIsBounded) {
  const auto nested = [](size_t depth) {
    return Encode(1, [depth](ValueWriter& writer) {
      std::vector<ValueWriter::Container> open(depth);
      for (auto& list : open) list = writer.Open({StepView::Index(0), kList});
      for (const auto& list : open) writer.Close(list, 1);
    });
  };
  EXPECT_TRUE(Validate(nested(kMaxValueDepth)));
  EXPECT_FALSE(Validate(nested(kMaxValueDepth + 1)));
}

TEST(Values, KindsOfALaterReleaseArePassedOver) {
  const std::string encoded = Encode(2, [](ValueWriter& writer) {
    writer.Text({StepView::Attr("a"), static_cast<ValueKind>(99), "Tensor"}, "new", 3);
    writer.Text({StepView::Attr("b"), kStr}, "\xff\xed\xa0\x80", 2);
  });
  EXPECT_TRUE(Validate(encoded));
  EXPECT_THAT(Listing(encoded, PlainText), testing::ElementsAre("a = <Tensor>", "b = �\\ud800"));
}

TEST(ValueWriter, RefusesWhatDoesNotFit) {
  std::byte bytes[64];
  ValueWriter writer(bytes);
  ASSERT_TRUE(writer.OpenList());
  const size_t size = writer.size();
  EXPECT_FALSE(writer.Text({StepView::Attr("a"), kStr}, std::string(60, 'x'), 60));
  EXPECT_EQ(writer.size(), size);
}

}  // namespace
}  // namespace frametap
