#include "proto/model/suggest.h"

#include <gmock/gmock.h>

namespace frametap {
namespace {

TEST(Suggest, FindsMisspellingsAndParts) {
  const std::vector<std::string> known = {"depth", "watch", "watch_rate", "pricing.checkout"};
  EXPECT_EQ(DidYouMean("detph", known), "did you mean depth?");
  EXPECT_EQ(DidYouMean("MAX_DEPTH", known), "did you mean depth?");
  EXPECT_EQ(DidYouMean("checkout", known), "did you mean pricing.checkout?");
  EXPECT_THAT(NearNames("watchrate", known), testing::ElementsAre("watch_rate", "watch"));
  EXPECT_THAT(NearNames("watchrate", known, 1), testing::ElementsAre("watch_rate"));
  EXPECT_EQ(DidYouMean("colour", known), "");
  EXPECT_EQ(DidYouMean("", known), "");
}

}  // namespace
}  // namespace frametap
