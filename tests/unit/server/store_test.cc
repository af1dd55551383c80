// The store, and the answers that stand on it, with no network.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "server/query/export/perfetto.pb.h"
#include "server/store/profile_merger.h"
#include "tests/unit/server/store_fixture.h"

namespace frametap::synthetic {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Calls and self time by call path. It shares no code with the merger.
using Paths = std::map<std::vector<uint64_t>, std::pair<uint64_t, uint64_t>>;

void AddPaths(const v1::Profile& profile, Paths& sums) {
  const v1::CallTree& tree = profile.tree();
  std::vector<std::vector<uint64_t>> paths(1);
  for (int node = 0; node < tree.parents_size(); ++node) {
    paths.push_back(paths[tree.parents(node)]);
    paths.back().push_back(profile.functions().ids(static_cast<int>(tree.functions(node))));
    sums[paths.back()].first += tree.calls(node);
    sums[paths.back()].second += tree.self_ns(node);
  }
}

TEST_F(StoreTest, StoresEachBatchOnceInAnyOrder) {
  std::map<uint64_t, v1::ConnectRequest> sent;
  for (const uint64_t sequence : {1, 2, 5, 2, 4, 1, 3, 5, 4, 3, 6, 2}) {
    auto& request = sent.try_emplace(sequence, FullRequest(~uint64_t{0}, sequence)).first->second;
    request.mutable_batch()->mutable_status()->set_dropped(sequence == 6 ? 60 : 0);
    Append(request);
  }
  EXPECT_EQ(TopNow().functions(0).calls(), 6 * 5);
  auto listing = Ask<v1::ListSnapshotsRequest>();
  int messages = 0;
  const auto count = [&messages](const v1::ListSnapshotsResponse& /*response*/) {
    ++messages;
    return absl::OkStatus();
  };
  ASSERT_EQ(ListSnapshots(*store_, listing, kNeverStop, count), absl::OkStatus());
  EXPECT_EQ(messages, 6 + 1);
  EXPECT_EQ(store_->ReadRecordingParts(9).value().at(~uint64_t{0}).events, 6 * 4);
  EXPECT_EQ(store_->ReadAgents({"shop"}, AgentScope::kAll).value().at(0).status.dropped(), 60);
}

TEST_F(StoreTest, TiersNeverChangeAnAnswer) {
  std::mt19937_64 random(2);
  const auto moment = [&random] {
    // Often on the edge of a slot, and mostly close together, so that every tier fills.
    const int64_t span = random() % 2 == 0 ? 3 * kHour : 20 * kSecond;
    const auto offset = static_cast<int64_t>(random() % span);
    return kStart + offset - (random() % 2 == 0 ? offset % (2 * kSecond) : 0);
  };
  std::vector<v1::Batch> batches;
  const auto add = [&] {
    v1::ConnectRequest request = Request(1 + random() % 3, batches.size() + 1);
    v1::Process& process = *request.mutable_batch()->mutable_process();
    (*process.mutable_labels())["zone"] = absl::StrCat(process.pid() % 2);
    AddWindow(request, moment(), RandomTree(random, 6, 4));
    batches.push_back(request.batch());
    Append(request);
  };
  const int rounds = store_->IsShared() ? 3 : 30;  // Each call there takes milliseconds.
  for (int round = 0; round < rounds; ++round) {
    for (int count = 0; count < 10; ++count) add();
    // Late windows come while slots are being summed, and some passes are cut short.
    const auto disturb = [&] {
      if (random() % 200 == 0) add();
      return random() % 1000 == 0 ? absl::CancelledError() : absl::OkStatus();
    };
    store_->Maintain(kStart + (round + 4) * kHour, disturb).IgnoreError();
    for (int query = 0; query < 8; ++query) {
      Filter filter{"shop", {}, query == 0 ? 0 : moment(), query <= 1 ? kEndOfTime : moment()};
      if (filter.since_unix_ns > filter.until_unix_ns) {
        std::swap(filter.since_unix_ns, filter.until_unix_ns);
      }
      if (random() % 2 == 0) filter.labels["zone"] = "1";
      Paths expected;
      ProfileMerger raw;
      for (const v1::Batch& batch : batches) {
        const int64_t end = batch.windows(0).end_unix_ns();
        if (end < filter.since_unix_ns || end >= filter.until_unix_ns) continue;
        if (!filter.labels.empty() && batch.process().pid() % 2 != 1) continue;
        AddPaths(ProfileOf(batch.windows(0)), expected);
        raw.Add(ProfileOf(batch.windows(0)));
      }
      const v1::Profile sum =
          store_->MergeProfile(filter, ProfileParts::kFunctionsAndTree, kNeverStop).value();
      Paths actual;
      AddPaths(sum, actual);
      ASSERT_EQ(actual, expected);
      ASSERT_EQ(sum.functions().DebugString(), std::move(raw).Finish().functions().DebugString());
    }
  }
  ASSERT_EQ(store_->Maintain(kStart + 100 * kHour, kNeverStop), absl::OkStatus());
  int rows_read = 0;
  const auto count = [&rows_read] {
    ++rows_read;
    return absl::OkStatus();
  };
  ASSERT_TRUE(store_->MergeProfile({"shop"}, ProfileParts::kFunctions, count).ok());
  EXPECT_EQ(rows_read, store_->IsShared() ? 1 : 3);  // Three hours, which a cluster adds up.
}

TEST_F(SqliteTest, RefusesNewerAndForeignFiles) {
  Sql("PRAGMA user_version = 99");
  EXPECT_THAT(OpenSqliteStore(path_).status().ToString(), HasSubstr("schema version 99"));
  Sql("PRAGMA application_id = 5");
  EXPECT_THAT(OpenSqliteStore(path_).status().ToString(), HasSubstr("another program's"));
}

TEST_F(StoreTest, MergesFunctionsByNameAndBoundsTheTree) {
  v1::ConnectRequest request = Request(1, 1);
  AddWindow(request, kStart,
            {{0, Function("main"), 1, 1},
             {1, Function("f", 10), 2, 300},
             {1, Function("f", 20), 5, 400},
             {1, Function("g"), 1, 20},
             {4, Function("h"), 1, 7},
             {1, Function("h"), 1, 10}});
  Append(request);
  const v1::TopResponse top = TopNow();
  EXPECT_EQ(top.function_count(), 4);
  EXPECT_EQ(top.functions(0).calls(), 7);
  EXPECT_EQ(top.functions(0).function().first_line(), 20);

  auto query = Ask<v1::FlameRequest>();
  query.set_max_nodes(3);
  const v1::FlameResponse flame = Flame(*store_, query, kNeverStop).value();
  std::vector<std::string> rows;
  for (const v1::FlameNode& node : flame.nodes()) {
    rows.push_back(absl::StrCat(
        node.depth(), flame.function_names(static_cast<int>(node.function())), node.total_ns()));
  }
  EXPECT_THAT(rows, ElementsAre("0main738", "1f700", "1(other)37"));
}

TEST_F(StoreTest, AnswersForTheDeepestTreeAndTheLargestNumbers) {
  std::vector<Node> chain;
  for (uint32_t depth = 0; depth < kMaxWindowNodes; ++depth) {
    chain.push_back({depth, Function("f"), 1, depth == 0 ? uint64_t{1} << 63 : 0});
  }
  v1::ConnectRequest request = Request(1, 1);
  AddWindow(request, kEndOfTime - 1, chain);
  AddWindow(request, kSecond, chain);
  Append(request);
  const v1::FlameResponse flame = Flame(*store_, Ask<v1::FlameRequest>(), kNeverStop).value();
  EXPECT_EQ(flame.nodes_size(), kMaxWindowNodes);
  EXPECT_EQ(flame.nodes(0).total_ns(), UINT64_MAX);
}

TEST_F(StoreTest, ListsSnapshotsLatestFirstAndFindsEachById) {
  std::mt19937_64 random(3);
  std::vector<int64_t> expected;
  for (uint64_t sequence = 1; sequence <= (store_->IsShared() ? 30 : 300); ++sequence) {
    v1::ConnectRequest request = Request(1, sequence);
    // The first batch takes several rows.
    for (int count = 0; count < (sequence == 1 ? 80 : 3); ++count) {
      const auto offset = static_cast<int64_t>(random() % 50);
      const bool wanted = random() % 4 != 0;
      AddSnapshot(request, wanted ? "shop.pay" : "shop.ship", kStart + offset, offset,
                  std::string(sequence == 1 ? 10'000 : 0, 'x'));
      if (wanted && offset >= 5 && offset < 45) expected.push_back(offset);
    }
    Append(request);
  }
  std::sort(expected.rbegin(), expected.rend());

  auto query = Ask<v1::ListSnapshotsRequest>();
  query.mutable_selection()->set_since_unix_ns(kStart + 5);
  query.mutable_selection()->set_until_unix_ns(kStart + 45);
  query.set_target("*.p?y");
  std::vector<int64_t> listed;
  const auto check = [&](const v1::ListSnapshotsResponse& response) {
    if (response.has_summary()) return absl::OkStatus();
    listed.push_back(std::stoll(response.snapshot().locals().values(0).json()));
    v1::GetSnapshotRequest by_id;
    by_id.set_id(response.snapshot().id());
    EXPECT_EQ(GetSnapshot(*store_, by_id).value().snapshot().SerializeAsString(),
              response.snapshot().SerializeAsString());
    return absl::OkStatus();
  };
  ASSERT_EQ(ListSnapshots(*store_, query, kNeverStop, check), absl::OkStatus());
  EXPECT_EQ(listed, expected);
}

TEST_F(StoreTest, CountsErrorsInAnyRangeAsTheReportsDo) {
  std::mt19937_64 random(11);
  std::vector<std::pair<int64_t, uint64_t>> reports;
  for (uint64_t sequence = 1; sequence <= 6; ++sequence) {
    v1::ConnectRequest request = Request(1 + sequence % 2, sequence);
    for (int index = 0; index < 100; ++index) {
      // Many fall on the edge of a minute or an hour.
      const int64_t end = kStart + static_cast<int64_t>(random() % 720) * 20 * kSecond;
      AddErrorReport(request, end);
      AddErrors(request, "KeyError", reports.emplace_back(end, 1 + random() % 9).second);
    }
    Append(request);
    Append(request);
  }
  for (int round = 0; round < (store_->IsShared() ? 15 : 100); ++round) {
    const int64_t since = kStart + static_cast<int64_t>(random() % 600) * 10 * kSecond;
    const int64_t until = since + static_cast<int64_t>(1 + random() % 900) * 10 * kSecond;
    uint64_t expected = 0;
    for (const auto& [end, count] : reports) expected += end >= since && end < until ? count : 0;
    auto query = Ask<v1::ListErrorsRequest>();
    query.mutable_selection()->set_since_unix_ns(since);
    query.mutable_selection()->set_until_unix_ns(until);
    const v1::ListErrorsResponse answer = ListErrors(*store_, query, kNeverStop).value();
    EXPECT_EQ(answer.groups().empty() ? 0 : answer.groups(0).count(), expected);
    EXPECT_FALSE(answer.quality().estimated());
  }
}

TEST_F(StoreTest, EmptyErrorReportsShareARowAndABurstIsScaledByItself) {
  v1::ConnectRequest request = Request(1, 1);
  for (int second = 1; second <= 1000; ++second) {
    v1::ErrorReport& report = AddErrorReport(request, kStart + second * kSecond);
    if (second != 500) continue;
    report.set_observed_ns(kSecond / 10);
    report.set_blindness(v1::BLINDNESS_BUDGET);
    AddErrors(request, "KeyError", 70);
  }
  Append(request);
  int stretches = 0;
  const auto count = [&stretches](const ErrorSight& /*sight*/) { return ++stretches > 0; };
  ASSERT_EQ(store_->ScanErrorSight({"shop"}, count), absl::OkStatus());
  EXPECT_LE(stretches, 3);
  auto query = Ask<v1::ListErrorsRequest>();
  const v1::ListErrorsResponse answer = ListErrors(*store_, query, kNeverStop).value();
  EXPECT_EQ(answer.groups(0).estimated_count(), 700);
  EXPECT_THAT(answer.blindness(), ElementsAre(v1::BLINDNESS_BUDGET));
  query.mutable_selection()->set_since_unix_ns(kStart + 501 * kSecond);
  EXPECT_FALSE(ListErrors(*store_, query, kNeverStop).value().quality().estimated());
}

TEST_F(StoreTest, KeepsAProbesFirstHitsInTheOrderStored) {
  ASSERT_EQ(store_->OpenHitLog(5, 7), absl::OkStatus());
  for (uint64_t agent = 1; agent <= 3; ++agent) {
    v1::ConnectRequest request = Request(agent, 1);
    for (int64_t index = 0; index < 10; ++index) {
      AddSnapshot(request, "shop.pay", kStart - index, index, std::string(100'000, 'x'))
          .set_probe_id(5 + index % 2);
    }
    Append(request);
    Append(request);
  }
  EXPECT_EQ(store_->CountHits(5).value(), 7);
  std::vector<std::pair<uint32_t, uint32_t>> hits;
  const auto keep = [&hits](const StoredSnapshot& stored) {
    hits.emplace_back(stored.process.pid(), stored.id.index);
    return true;
  };
  ASSERT_EQ(store_->ScanHits(5, 3, keep), absl::OkStatus());
  using testing::Pair;
  EXPECT_THAT(hits, ElementsAre(Pair(1, 6), Pair(1, 8), Pair(2, 0), Pair(2, 2)));
  hits.clear();
  const auto any = [](const v1::Snapshot& /*kind*/) { return true; };
  ASSERT_EQ(store_->ScanSnapshots({.service = "shop"}, any, keep), absl::OkStatus());
  EXPECT_EQ(hits.size(), (store_->IsShared() ? 15 : 7) + 15);
}

TEST_F(StoreTest, KeepsEntriesAndTheAuditLogOfAnyService) {
  const std::string odd("a'b\\\0\xff\n", 7);
  ASSERT_EQ(store_->PutEntry(Registry::kProbes, odd, 2, "old"), absl::OkStatus());
  ASSERT_EQ(store_->PutEntry(Registry::kProbes, odd, 2, odd), absl::OkStatus());
  ASSERT_EQ(store_->PutEntry(Registry::kProbes, odd, 1, "gone"), absl::OkStatus());
  ASSERT_EQ(store_->PutEntry(Registry::kPauses, "shop", 0, ""), absl::OkStatus());
  ASSERT_EQ(store_->DeleteEntry(Registry::kProbes, odd, 1), absl::OkStatus());
  EXPECT_THAT(store_->ReadEntries(Registry::kProbes, odd).value(), ElementsAre(odd));
  EXPECT_THAT(store_->ReadEntries(Registry::kPauses, odd).value(), ElementsAre());
  EXPECT_THAT(store_->ReadEntries(Registry::kPauses, "shop").value(), ElementsAre(""));

  for (const char* entry : {"begun", "done"}) {
    ASSERT_EQ(store_->PutAuditEntry(kStart, odd, entry), absl::OkStatus());
  }
  ASSERT_EQ(store_->PutAuditEntry(kStart + 1, "shop", "later"), absl::OkStatus());
  std::vector<std::string> entries;
  const auto keep = [&entries](std::string_view entry) {
    return !entries.emplace_back(entry).empty();
  };
  ASSERT_EQ(store_->ScanAuditEntries({}, keep), absl::OkStatus());
  ASSERT_EQ(store_->ScanAuditEntries({odd}, keep), absl::OkStatus());
  EXPECT_THAT(entries, ElementsAre("later", "done", "done"));
}

TEST(Screen, RejectsMalformedTracesLinesReportsAndStatuses) {
  const std::pair<const char*, void (*)(v1::Batch&)> faults[] = {
      {"columns differ",
       [](v1::Batch& b) { b.mutable_snapshots(0)->mutable_trace()->add_parents(0); }},
      {"lines[0]", [](v1::Batch& b) { b.mutable_snapshots(0)->add_lines()->set_changed("x"); }},
      {"stack[0]", [](v1::Batch& b) { b.mutable_snapshots(0)->add_stack()->set_locals("x"); }},
      {"malformed", [](v1::Batch& b) { b.mutable_snapshots(0)->set_request("x"); }},
      {"observed", [](v1::Batch& b) { b.add_error_reports()->set_observed_ns(1); }},
      {"share", [](v1::Batch& b) { b.mutable_status()->add_probes()->set_examined_share(-1); }}};
  for (const auto& [reason, spoil] : faults) {
    v1::ConnectRequest request = FullRequest(1, 1);
    request.mutable_batch()->add_error_reports();
    ASSERT_EQ(Screen(request), absl::OkStatus());
    spoil(*request.mutable_batch());
    EXPECT_THAT(Screen(request).ToString(), HasSubstr(reason));
  }
}

TEST_F(SqliteTest, FoldsReplacedAgentsAndNoticesSilence) {
  for (const uint64_t agent : {1, 3, 4}) {
    v1::ConnectRequest request = FullRequest(agent, 1);
    request.mutable_batch()->mutable_status()->set_dropped(10);
    if (agent == 3) {
      request.mutable_batch()->mutable_process()->set_pid(1);
      request.mutable_batch()->mutable_process()->set_replaces_agent_id(2);
      request.mutable_batch()->mutable_status()->set_ended(true);
    }
    Append(request);
  }
  EXPECT_EQ(TopNow().quality().silent_processes(), 0);
  Sql("UPDATE agents SET received_ns = received_ns - 6000000000");
  EXPECT_EQ(TopNow().quality().silent_processes(), 1);
  const v1::ListProcessesResponse listing = ListProcesses(*store_, {}, kNeverStop).value();
  ASSERT_EQ(listing.processes_size(), 2);
  EXPECT_EQ(listing.processes(0).state(), v1::PROCESS_STATE_ENDED);
  EXPECT_EQ(listing.processes(0).status().dropped(), 20);
  EXPECT_EQ(listing.processes(1).state(), v1::PROCESS_STATE_SILENT);
}

TEST_F(StoreTest, ExportJoinsFramesOnlyAcrossBlocksThatContinue) {
  v1::ConnectRequest request = Request(1, 1);
  AddTraceBlock(request, 9, kStart, "ab");
  AddTraceBlock(request, 9, kStart + 1000, "AB)c").set_continues(true);
  AddTraceBlock(request, 9, kStart + 2000, "AD)").set_continues(true);
  AddTraceBlock(request, 9, kStart + 3000, "A");
  Append(request);
  auto query = Ask<v1::ExportRequest>();
  query.set_format(v1::EXPORT_FORMAT_PERFETTO);
  std::string file;
  const auto keep = [&file](const v1::ExportResponse& response) {
    file += response.data();
    return absl::OkStatus();
  };
  ASSERT_EQ(Export(*store_, query, kNeverStop, keep), absl::OkStatus());

  perfetto::Trace trace;
  ASSERT_TRUE(trace.ParseFromString(file));
  std::map<uint64_t, std::string> names = {{0, ")"}};
  std::string events;
  for (const perfetto::TracePacket& packet : trace.packet()) {
    for (const auto& name : packet.interned_data().event_names()) names[name.iid()] = name.name();
    if (!packet.has_track_event()) continue;
    absl::StrAppend(&events, names.at(packet.track_event().name_iid()),
                    (packet.timestamp() - kStart) / 100, " ");
  }
  EXPECT_EQ(events, "a0 b1 )12 c13 )20 d21 )22 )22 a30 )30 ");
}

}  // namespace
}  // namespace frametap::synthetic
