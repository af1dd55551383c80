// Tokens, roles, and the limits that stand before the store.
#include "server/access/access.h"

#include <gmock/gmock.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <fstream>
#include <future>

#include "absl/strings/str_cat.h"
#include "proto/model/probe_scope.h"
#include "server/ingest/census.h"
#include "server/ingest/parts.h"
#include "server/rpc/methods.h"
#include "server/rpc/turnstile.h"
#include "tests/unit/server/store_fixture.h"

namespace frametap::synthetic {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class AccessTest : public SqliteTest {
 protected:
  void List(const std::string& text) {
    std::ofstream(tokens_ + ".new") << text;
    std::filesystem::rename(tokens_ + ".new", tokens_);
  }
  static std::string Line(const std::string& name, Role role) {
    return TokenEntry{name, Roles(role), DigestOf("token of " + name)}.Line();
  }

  const std::string tokens_ = folder_ + "/tokens";
  const std::unique_ptr<Access> access_ = Access::Open({.tokens = tokens_}, *store_).value();
};

TEST_F(AccessTest, AMintedTokenEndsWithItsTimeOrItsOrigin) {
  List(Line("ana", Role::kRead));
  const Caller ana = access_->Identify("token of ana").value();
  const std::string once = access_->Mint(ana, absl::Hours(1)).value();
  const std::string session =
      access_->Mint(access_->Identify(once).value(), absl::Hours(1)).value();
  EXPECT_TRUE(access_->Withdraw(once));
  EXPECT_FALSE(access_->Withdraw(once));
  EXPECT_FALSE(access_->Withdraw("token of ana"));
  EXPECT_FALSE(access_->Identify(once).ok());
  EXPECT_FALSE(access_->Identify(access_->Mint(ana, -absl::Seconds(1)).value()).ok());

  List(Line("bo", Role::kAdmin) + Line("ana", Role::kRead));
  const Caller browser = access_->Identify(session).value();
  EXPECT_EQ(browser.name(), "ana");
  EXPECT_THAT(browser.roles().Names(), ElementsAre("metrics", "read"));

  List(Line("ana", Role::kIngest));
  access_->Refresh();
  EXPECT_FALSE(browser.IsValid());
  EXPECT_FALSE(access_->Identify(session).ok());
  EXPECT_FALSE(access_->Mint(ana, absl::Hours(1)).ok());
}

TEST_F(AccessTest, ABadLineVoidsItselfAloneButStopsAStart) {
  List("# Staff\r\nana reed" + Line("ana", Role::kRead).substr(8) + Line("bo", Role::kRead));
  EXPECT_FALSE(access_->Identify("token of ana").ok());
  EXPECT_TRUE(access_->Identify("token of bo").ok());
  EXPECT_THAT(Access::Open({.tokens = tokens_}, *store_).status().ToString(),
              HasSubstr("tokens:2: a role is"));
  std::filesystem::remove(tokens_);
  EXPECT_FALSE(access_->Identify("token of bo").ok());
}

TEST_F(AccessTest, OnlyThisHostGoesWithoutTls) {
  List(Line("ana", Role::kRead));
  for (const char* good : {"unix:/run/a", "127.0.0.1:1", "localhost:7477", "[::1]:7477"}) {
    EXPECT_TRUE(access_->CheckListener(good).ok()) << good;
  }
  for (const char* bad : {"0.0.0.0:1", "[::]:1", ":1", "127.0.0.1.example:1", "127.0.0.1",
                          "unix:", "localhost:1@example:1", ""}) {
    EXPECT_FALSE(access_->CheckListener(bad).ok()) << bad;
  }
}

TEST(Methods, EveryCallOfTheProtocolTakesAToken) {
  for (const std::string name : {"Ingest", "Query", "Control", "Admin"}) {
    const auto* found = google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
        "frametap.v1." + name + "Service");
    ASSERT_NE(found, nullptr) << name;
    const google::protobuf::ServiceDescriptor& service = *found;
    for (int index = 0; index < service.method_count(); ++index) {
      const Method* method =
          FindMethod(absl::StrCat("/", service.full_name(), "/", service.method(index)->name()));
      ASSERT_NE(method, nullptr) << service.method(index)->name();
      EXPECT_NE(method->kind, Method::kOpen);
    }
  }
  EXPECT_EQ(FindMethod("/frametap.v1.QueryService/Later"), nullptr);
}

TEST(Turnstile, LetsAFewRunAndAFewWait) {
  Turnstile turnstile(2, 1);
  ASSERT_TRUE(turnstile.Enter(absl::ZeroDuration()).ok());
  ASSERT_TRUE(turnstile.Enter(absl::ZeroDuration()).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(turnstile.Enter(absl::Milliseconds(1))));
  const auto enter = [&turnstile] { return turnstile.Enter(absl::Minutes(1)).ok(); };
  std::array waiters = {std::async(std::launch::async, enter),
                        std::async(std::launch::async, enter)};
  // The one that finds the queue full returns at once.
  while (std::ranges::none_of(waiters, [](const auto& each) {
    return each.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
  })) {
  }
  turnstile.Leave();
  EXPECT_NE(waiters[0].get(), waiters[1].get());
}

TEST(Census, KeepsNewcomersOutUntilOthersHaveGone) {
  Census census({.services = 2, .label_sets = 2, .processes = 4});
  absl::Time now = absl::Now();
  const auto admit = [&](uint64_t agent, const char* service, const char* label,
                         bool ended = false) {
    v1::Batch batch = Request(agent, 1).batch();
    batch.mutable_process()->set_service(service);
    (*batch.mutable_process()->mutable_labels())["pod"] = label;
    batch.mutable_status()->set_ended(ended);
    return std::string(census.Admit(batch, now).message());
  };
  EXPECT_EQ(admit(1, "a", "1") + admit(2, "a", "2") + admit(3, "b", "1"), "");
  EXPECT_THAT(admit(4, "c", "1"), HasSubstr("2 services"));
  EXPECT_THAT(admit(4, "a", "3"), HasSubstr("2 sets of labels of 'a'"));
  EXPECT_EQ(admit(4, "a", "2"), "");
  EXPECT_THAT(admit(5, "a", "2"), HasSubstr("4 running processes"));
  EXPECT_EQ(admit(4, "a", "2", true), "");
  EXPECT_EQ(admit(5, "a", "2"), "");
  now += absl::Minutes(61);
  EXPECT_EQ(admit(6, "c", "1"), "");
}

TEST(Parts, AreCountedBeforeARequestIsParsed) {
  const auto count = [](const std::string& bytes) {
    google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
    return CountParts(stream);
  };
  EXPECT_EQ(count(FullRequest(1, 1).SerializeAsString()), absl::OkStatus());
  std::string empty_functions;
  for (size_t part = 0; part <= kMaxRequestParts; ++part) empty_functions.append("\x0a\x00", 2);
  EXPECT_TRUE(MayHaveTooManyParts(empty_functions.size()));
  EXPECT_FALSE(count(empty_functions).ok());
}

TEST(ProbeScope, ARuleCoversAllThatIsInsideWhatItNames) {
  std::string error;
  const ProbeScope scope =
      ProbeScope::Compile({.probe_allow = {"shop"}, .probe_deny = {"shop.auth:login", "*.Card"}},
                          &error)
          .value();
  for (const char* name : {"shop.total", "shop.auth.login_page", "shop.Cards.count"}) {
    EXPECT_EQ(scope.Refusal(name), "") << name;
  }
  for (const char* name :
       {"shopping.total", "shop.auth.login", "shop.auth.login.<locals>.check", "shop.Card.pay"}) {
    EXPECT_NE(scope.Refusal(name), "") << name;
  }
  for (const char* bad : {"shop/auth.py", "auth.py", "auth.py:3", "shop auth", "shop."}) {
    EXPECT_FALSE(ProbeScope::Compile({.probe_deny = {bad}}, &error)) << bad;
  }
}

}  // namespace
}  // namespace frametap::synthetic
