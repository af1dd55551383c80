// The commands about probes and errors, against a real collector with simulated agents.
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "proto/model/limits.h"
#include "tests/unit/client/cli_fixture.h"
#include "tests/unit/server/fake_agent.h"

namespace frametap::synthetic {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ProbesTest : public CliFixture {
 protected:
  static v1::ArmedProbe AwaitProbe(FakeAgent& agent) {
    v1::SetProbes order;
    EXPECT_TRUE(Eventually([&] { return (order = agent.order()).probes_size() == 1; }));
    return order.probes().empty() ? v1::ArmedProbe() : order.probes(0);
  }
  static bool LosesProbes(FakeAgent& agent) {
    return Eventually([&] { return agent.order().probes().empty(); });
  }
  static std::vector<double> Quantities(const Outcome& outcome) {
    std::vector<double> quantities;
    for (const Fields& row : outcome.Rows()) {
      quantities.push_back(Object(row, "values").at("order['qty']").number_value());
    }
    return quantities;
  }
  static Fields Object(const Fields& row, const char* key) {
    return row.at(key).struct_value().fields();
  }
  static Fields Item(const Fields& row, const char* key, int index) {
    return row.at(key).list_value().values(index).struct_value().fields();
  }
};

TEST_F(ProbesTest, AFleetShowsExactlyItsHitLimit) {
  FakeAgent first(1);
  FakeAgent second(2);
  Command watch = Start("watch shop shop.pay --hits 3 --rate 5 --capture 'order[*]' --json");
  const v1::ArmedProbe armed = AwaitProbe(first);
  EXPECT_EQ(armed.max_hits(), 3);
  EXPECT_LE(armed.ttl_ns(), 15 * kSecond);
  EXPECT_EQ(armed.probe().rate(), 5);
  EXPECT_THAT(armed.probe().capture(), ElementsAre("order[*]"));
  ASSERT_TRUE(watch.Says("armed in 2 processes"));
  first.Hit({1, 2}, armed.probe().id());
  second.Hit({3, 4, 5}, armed.probe().id());
  const Outcome outcome = watch.Wait();
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(Quantities(outcome), ElementsAre(1, 2, 3));
  EXPECT_THAT(outcome.error, HasSubstr("reached its hit limit: 3 hits"));
  EXPECT_TRUE(LosesProbes(second));
  const Fields row = Run("probes shop --json").Rows().at(0);
  EXPECT_EQ(row.at("state").string_value(), "spent");
  EXPECT_EQ(Run("snapshots shop --json --probe " + row.at("id").string_value()).Rows().size(), 3);
  EXPECT_EQ(Run("snapshots shop --json --probe 1").Rows().size(), 0);
}

TEST_F(ProbesTest, AForegroundProbeIsRenewedSaysWhyItIsSilentAndEndsWithItsCommand) {
  v1::ProbeStatus status = StatusOf(v1::PROBE_STATE_ARMED, "one call was running");
  FakeAgent agent(1, status);
  Command watch = Start("watch shop shop.pay --when 'x > 1'");
  ASSERT_TRUE(watch.Says("never called; one call was running"));
  const size_t orders = agent.orders();
  EXPECT_TRUE(Eventually([&] { return agent.orders() > orders; }));
  status.set_examined(9);
  status.set_condition_false(6);
  status.set_condition_unknown(3);
  status.set_examined_share(0.25);
  agent.SetStatus(status);
  const Outcome outcome = watch.Stop(SIGINT);
  EXPECT_EQ(outcome.code, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.error, AllOf(HasSubstr("9 calls examined (25.0%"),
                                   HasSubstr("condition false 6 times, could not be judged 3")));
  ASSERT_TRUE(LosesProbes(agent));

  Command killed = Start("watch shop shop.pay");
  ASSERT_TRUE(killed.Says("armed"));
  killed.Stop(SIGKILL);
  EXPECT_TRUE(LosesProbes(agent));
  EXPECT_THAT(Run("probes").out, AllOf(HasSubstr("removed"), HasSubstr("abandoned")));
}

TEST_F(ProbesTest, AWatchOutlivesItsCollectorAndMissesNoHit) {
  FakeAgent agent(1);
  Command watch = Start("watch shop shop.pay --hits 5 --json");
  const uint64_t id = AwaitProbe(agent).probe().id();
  ASSERT_TRUE(watch.Says("armed"));
  int64_t quantity = 0;
  for (const int signal : {SIGTERM, SIGKILL}) {
    agent.Hit({++quantity}, id);
    ASSERT_TRUE(watch.Says(absl::StrCat("\"order['qty']\": ", quantity)));
    agent.Hit({++quantity}, id);
    const pid_t old = TemporaryHome::CollectorPid();
    ASSERT_GT(old, 0);
    kill(old, signal);
    ASSERT_TRUE(Eventually([old] {
      const pid_t pid = TemporaryHome::CollectorPid();
      return pid != 0 && pid != old;
    }));
    ASSERT_EQ(EnsureLocalCollector(), absl::OkStatus());
    agent.Reconnect();
    EXPECT_GT(AwaitProbe(agent).ttl_ns(), 0);
  }
  agent.Hit({5, 6}, id);
  const Outcome outcome = watch.Wait();
  EXPECT_EQ(outcome.code, 0) << outcome.error;
  EXPECT_THAT(Quantities(outcome), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(ProbesTest, BackgroundProbesAndPausesSurviveARestartAndReachLaterProcesses) {
  FakeAgent agent(1);
  const std::string id =
      Run("trace shop shop.pay --over 10ms --when 'a or b' --label n=2 --background --json")
          .Rows()
          .at(0)
          .at("id")
          .string_value();
  EXPECT_EQ(Run("probes --json").Rows().at(0).at("reason").string_value(), "no process is running");
  EXPECT_EQ(Run("pause shop").out, "Paused 'shop': 1 of 1 process confirmed.\n");
  EXPECT_EQ(Run("ps --json").Rows().at(0).at("state").string_value(), "paused");
  ASSERT_EQ(Run("stop").code, 0);
  ASSERT_EQ(EnsureLocalCollector(), absl::OkStatus());
  agent.Reconnect();
  EXPECT_TRUE(agent.order().probes().empty());

  FakeAgent later(2);
  EXPECT_TRUE(later.order().paused());
  const v1::ArmedProbe armed = AwaitProbe(later);
  EXPECT_EQ(armed.probe().when(), "@duration > 10ms and (a or b)");
  EXPECT_EQ(armed.max_hits(), 100);
  EXPECT_THAT(armed.ttl_ns(), AllOf(testing::Gt(400 * kSecond), testing::Lt(600 * kSecond)));
  EXPECT_EQ(Run("probes shop --json").Rows().at(0).at("reason").string_value(), "paused");
  EXPECT_THAT(Run("resume shop").out, HasSubstr("2 of 2"));
  EXPECT_THAT(Run("probes rm " + id).out, HasSubstr("was removed"));
  EXPECT_TRUE(LosesProbes(later));
  EXPECT_EQ(Run("probes rm " + id + " --json").Rows().at(0).at("pid").number_value(), 2);
  EXPECT_THAT(Run("watch shop shop.pay --ttl 100ms").error, HasSubstr("expired: 0 hits"));
}

TEST_F(ProbesTest, RefusesWhatCannotWork) {
  FakeAgent refusing(1, StatusOf(v1::PROBE_STATE_REFUSED, "did you mean shop.pay?"));
  for (const char* usage :
       {"watch shop pay", "watch shop a.b --capture 'x['", "watch shop a.b --ttl 8d",
        "watch shop a.b --ttl 0", "watch shop a.py:3 --lines", "trace shop a.py:3",
        "watch shop a.py:3 --when @return", "trace shop a.b --over 1ms --when 'a) or (b'",
        "snapshots shop --where 'x ='", "probes rm xyz", "probes rm"}) {
    EXPECT_EQ(Run(usage).code, 2) << usage;
  }
  EXPECT_THAT(Run("watch shop a.b --when 'x >'").error, HasSubstr("^\n"));
  EXPECT_THAT(Run("watch shpo a.b").error, HasSubstr("did you mean shop?"));
  EXPECT_EQ(Run("probes rm 12").code, 1);
  const Outcome refused = Run("watch shop shop.pya");
  EXPECT_EQ(refused.code, 1);
  EXPECT_THAT(refused.error, HasSubstr("did you mean shop.pay?"));
  EXPECT_TRUE(LosesProbes(refusing));
  EXPECT_TRUE(Run("probes --json").Rows().empty());

  const FakeAgent waiting(2, StatusOf(v1::PROBE_STATE_NOT_LOADED, "not imported"));
  const Outcome accepted = Run("watch shop shop.pya --background");
  EXPECT_EQ(accepted.code, 0);
  EXPECT_THAT(accepted.error, HasSubstr("not loaded in 1 process (not imported)"));
}

TEST_F(ProbesTest, AServiceHasOnlySoManyProbes) {
  const FakeAgent agent(1);
  const Client client = Client::Connect("").value();
  v1::AddProbeRequest request;
  request.set_service("shop");
  (*request.mutable_labels())["n"] = "none";
  request.mutable_probe()->set_kind(v1::PROBE_KIND_WATCH);
  request.mutable_probe()->set_target("shop.*");
  v1::RemoveProbeRequest removal;
  for (size_t count = 0; count < kMaxProbes; ++count) {
    removal.set_probe_id(client.AddProbe(request).value().probe().probe().id());
  }
  EXPECT_TRUE(absl::IsResourceExhausted(client.AddProbe(request).status()));
  ASSERT_EQ(client.RemoveProbe(removal).status(), absl::OkStatus());
  EXPECT_EQ(client.AddProbe(request).status(), absl::OkStatus());
}

TEST_F(ProbesTest, ListsAServicesOwnProbes) {
  FakeAgent(1).Send([](v1::ConnectRequest& request) {
    v1::ProbeStatus& status = *request.mutable_batch()->mutable_status()->add_probes();
    status = StatusOf(v1::PROBE_STATE_ARMED);
    status.set_probe_id(0xabc);
    status.set_target("shop.*");
    status.set_rate_limited(4);
  });
  const Fields row = Run("probes shop --json").Rows().at(0);
  EXPECT_EQ(row.at("target").string_value(), "shop.*");
  EXPECT_EQ(row.at("reason").string_value(), "rate limited 4 times");
  EXPECT_THAT(Run("probes rm abc").error, HasSubstr("own `watch` option"));
}

TEST_F(ProbesTest, ShowsWhatEachLineChanged) {
  std::ofstream(home_.folder() + "/pay.py") << "def pay(xs):\n  pct = 10 # \x1b[2J\n  xs.pop()\n";
  ASSERT_EQ(mkfifo((home_.folder() + "/pipe.py").c_str(), 0600), 0);
  FakeAgent agent(1);
  for (const char* file : {"/pipe.py", "/pay.py"}) {
    agent.Send([&](v1::ConnectRequest& request) {
      v1::Snapshot& call = AddSnapshot(request, "shop.pay", request.batch().made_unix_ns(), 1);
      v1::Function& function = *request.mutable_functions(0);
      function.set_file(home_.folder() + file);
      function.set_id(FunctionId(function.name(), function.file(), 1, function.kind()));
      call.set_function_id(function.id());
      call.set_locals(Numbers({{"xs", {1, 2, 3}}, {"same", {4}}}));
      call.set_exit_locals(Numbers({{"xs", {1, 9}}, {"same", {4}}, {"pct", {10}}}));
      call.set_request(Numbers({{"@request", {8}}}));
      call.add_lines()->set_line(2);
      call.add_lines()->set_line(3);
      call.mutable_lines(0)->set_changed(Numbers({{"pct", {10}}}));
      call.mutable_lines(1)->set_changed(Numbers({{"xs", {1, 9}}}));
    });
  }
  EXPECT_THAT(Run("snapshots shop").out, HasSubstr("    @request = 8\n"
                                                   "  lines:\n"
                                                   "       2 |   pct = 10 # \\x1b[2J\n"
                                                   "         > pct = 10\n"
                                                   "       3 |   xs.pop()\n"
                                                   "         > xs[1] = 9\n"
                                                   "         > del xs[2]\n"
                                                   "  at exit:\n"
                                                   "    pct = 10\n"
                                                   "    xs[1] = 9\n"
                                                   "    del xs[2]\n\n"));
  const std::vector<Fields> rows = Run("snapshots shop pay.py:7 --where 'pct == 10' --json").Rows();
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(Object(rows[0], "values").at("xs[1]").number_value(), 2);
  EXPECT_EQ(Object(rows[0], "exit_values").at("xs[1]").number_value(), 9);
  EXPECT_EQ(Object(Item(rows[0], "lines", 0), "values").at("pct").number_value(), 10);
  const std::string show = "show " + rows[0].at("id").string_value();
  EXPECT_EQ(Run(show + " 'xs[1]'").out, "xs[1] = 2\nat exit: xs[1] = 9\n");
  EXPECT_EQ(Run(show + " same").out, "same = 4\n");
}

TEST_F(ProbesTest, ShortensATraceToItsHeaviestRows) {
  FakeAgent(1).Send([](v1::ConnectRequest& request) {
    v1::CallTrace& trace =
        *AddSnapshot(request, "shop.pay", request.batch().made_unix_ns(), 1).mutable_trace();
    const auto add = [&](uint32_t parent, const std::string& name, uint64_t running_ns) {
      trace.add_parents(parent);
      trace.add_function_ids((*request.add_functions() = Function(name)).id());
      trace.add_calls(1);
      trace.add_errors(0);
      trace.add_running_ns(running_ns);
      trace.add_awaited_ns(0);
    };
    add(0, "shop.pay", 10'000);
    for (int index = 1; index <= 100; ++index) add(1, absl::StrCat("shop.f", index, "_"), index);
    add(101, "shop.leaf", 90);
    add(2, "shop.late", 1);
    trace.set_calls_omitted(12);
    trace.set_cut_short(true);
  });
  EXPECT_THAT(Run("snapshots shop").out,
              AllOf(HasSubstr("shop.leaf"), Not(HasSubstr("shop.f1_")), HasSubstr("43 lighter"),
                    HasSubstr("12 calls omitted"), HasSubstr("cut short")));
  const Fields row = Run("snapshots shop --json").Rows().at(0);
  EXPECT_EQ(Item(row, "trace", 0).at("self_ns").number_value(), 10'000 - 5050);
  EXPECT_EQ(Item(row, "trace", 2).at("function").string_value(), "shop.late");
  EXPECT_EQ(Item(row, "trace", 2).at("parent").number_value(), 1);
  EXPECT_THAT(Run("show " + row.at("id").string_value()).out, HasSubstr("shop.f1_"));
}

TEST_F(ProbesTest, WhereIsNoOracle) {
  FakeAgent(1).Hit({1, 2, 3}, 9);
  EXPECT_THAT(Quantities(Run("snapshots shop --json --where \"order['qty'] == 2\"")),
              ElementsAre(2));
  for (const std::string test : {"== 'x'", "!= 'x'"}) {
    const Outcome outcome = Run("snapshots shop --json --where \"order['card'] " + test + "\"");
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.error, HasSubstr("3 snapshots could not be judged"));
  }
  EXPECT_THAT(Run("snapshots shop --where 'ordr == 1'").out, HasSubstr("did you mean order?"));
}

TEST_F(ProbesTest, GroupsErrorsAndSaysWhatItCouldNotSee) {
  FakeAgent whole(1);
  EXPECT_THAT(Run("errors shop").out, HasSubstr("No process reports"));
  const int64_t now = absl::GetCurrentTimeNanos();
  whole.Send([now](v1::ConnectRequest& request) {
    AddErrorReport(request, now - kSecond).set_no_application_code(true);
  });
  EXPECT_THAT(Run("errors shop").out, AllOf(HasSubstr("--app PACKAGE"), Not(HasSubstr("Exact"))));
  whole.Send([now](v1::ConnectRequest& request) {
    AddErrorReport(request, now);
    AddErrors(request, "OSError", 1);
    AddErrors(request, "KeyError", 3, "shop.view");
    for (const int64_t quantity : {2, 1}) {
      v1::Snapshot& example = AddSnapshot(request, "shop.pay", now + quantity, quantity);
      example.set_trigger(v1::TRIGGER_ERROR);
      example.set_error_type("KeyError");
      example.add_stack()->set_function_id(kOtherFunctionId);
      example.mutable_stack(0)->set_locals(Numbers({{"attempt", {4}}}));
      example.set_result(Encode([](ValueWriter& writer) {
        const auto error = writer.Open({StepView::Attr("@exception"), ValueKind::kException});
        const auto args = writer.Open({StepView::Attr("args"), ValueKind::kTuple});
        writer.Text({StepView::Index(0), ValueKind::kStr}, "sku", 3);
        if (args) writer.Close(args, 1);
        if (error) writer.Close(error, 1);
      }));
    }
  });
  EXPECT_THAT(Run("errors shop").out,
              AllOf(testing::StartsWith("KeyError: sku\n"), HasSubstr("caught in shop.view"),
                    HasSubstr("not caught"), testing::EndsWith("\n\nExact.\n")));

  FakeAgent(2).Send([now](v1::ConnectRequest& request) {
    v1::ErrorReport& report = AddErrorReport(request, now);
    report.set_observed_ns(kSecond / 4);
    report.set_blindness(v1::BLINDNESS_NO_HOOK);
    AddErrors(request, "KeyError", 5, "shop.retry");
    AddGap(request, v1::GAP_REASON_ERROR_DROPPED, 77);
  });
  const Outcome outcome = Run("errors shop --json");
  EXPECT_THAT(outcome.error, AllOf(HasSubstr("75.0%"), HasSubstr("--errors all"), HasSubstr("77")));
  const Fields row = outcome.Rows().at(0);
  EXPECT_EQ(row.at("count").number_value(), 8);
  EXPECT_EQ(row.at("estimated_count").number_value(), 3 + 20);
  EXPECT_TRUE(row.at("estimated").bool_value());
  EXPECT_EQ(Item(row, "caught_in", 0).at("function").string_value(), "shop.retry");
  EXPECT_EQ(Object(row, "values").at("order['qty']").number_value(), 2);
  EXPECT_THAT(Run("show " + row.at("example").string_value()).out,
              HasSubstr("    (other)\n      attempt = 4\n"));
  EXPECT_THAT(Run("errors shop --label n=2").out, HasSubstr("no example"));
  EXPECT_THAT(Run("snapshots shop").out, AllOf(HasSubstr("No snapshots"), Not(HasSubstr("room"))));
  EXPECT_EQ(Run("snapshots shop --errors --json").Rows().size(), 2);
}

}  // namespace
}  // namespace frametap::synthetic
