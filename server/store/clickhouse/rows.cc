#include "server/store/clickhouse/rows.h"

#include <algorithm>
#include <set>

#include "proto/model/function_id.h"
#include "server/store/ages.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

std::set<std::string> LabelTexts(const v1::Process& process) {
  std::set<std::string> texts;
  for (const auto& [key, value] : process.labels()) texts.insert(LabelText(key, value));
  return texts;
}

}  // namespace

// FunctionId serves here as a hash that never changes.
uint64_t ErrorTopic(std::string_view service, uint64_t function_id, uint32_t line,
                    std::string_view type) {
  return Scramble(FunctionId(service, type, line, 0)) ^ function_id;
}

uint64_t SeriesOf(const v1::Process& process) {
  uint64_t hash = 0;
  for (const std::string& text : LabelTexts(process)) {
    hash = Scramble(hash ^ FunctionId(text, {}, 0, 0));
  }
  return (hash ^ FunctionId(process.service(), {}, 0, 0)) | uint64_t{1} << 63;
}

absl::Status Rows::AddBatch(const v1::Batch& batch, int64_t closed_ns, int64_t now_ns) {
  const v1::Process& process = batch.process();
  const uint64_t series = SeriesOf(process);
  // Positions count through the whole batch, so that no two of its rows share one.
  auto next = [&, position = uint64_t{0}]() mutable {
    return Key{process.service(), series, process.agent_id(), batch.sequence(), position++};
  };
  for (const v1::Gap& gap : batch.gaps()) AddGap(next(), gap);
  for (const v1::ProfileWindow& window : batch.windows()) {
    if (window.end_unix_ns() >= closed_ns) {
      AddWindow(next(), window.end_unix_ns(), PackProfile(window.profile()));
      continue;
    }
    v1::Gap gap;
    gap.set_reason(v1::GAP_REASON_BATCH_DROPPED);
    gap.set_start_unix_ns(window.start_unix_ns());
    gap.set_end_unix_ns(window.end_unix_ns());
    gap.set_count(1);
    AddGap(next(), gap);
  }
  for (const v1::TraceBlock& block : batch.trace_blocks()) {
    const std::string bytes = block.SerializeAsString();
    AddTraceBlock(next(), block, bytes);
    AddRecordingPart(next(), batch.made_unix_ns(), block.recording_id(),
                     {.events = block.event_count(), .bytes = bytes.size()});
  }
  for (const uint64_t id : batch.finished_recordings()) {
    AddRecordingPart(next(), batch.made_unix_ns(), id, {.finished = true});
  }
  for (const v1::ErrorReport& report : batch.error_reports()) {
    AddSight(next(), report);
    for (const v1::ErrorCount& error : report.counts()) {
      AddErrors(next(), SiteRecord(error),
                {.seen = error,
                 .scaled = Scaled(error.count(), report),
                 .first_unix_ns = report.end_unix_ns(),
                 .last_unix_ns = report.end_unix_ns()});
    }
  }
  if (batch.has_crash()) AddCrash(next(), batch.crash().unix_ns(), CrashRecord(batch));
  AddAgent({process, batch.status(), batch.made_unix_ns(), now_ns}, batch.sequence());
  return SplitIntoRuns(
      batch, [](uint64_t /*probe_id*/) { return true; },
      [&](const SnapshotRun& run) {
        AddRun(run, Pack(run.batch, Texture::kRepetitive), now_ns);
        return absl::OkStatus();
      });
}

void Rows::AddSeries(const v1::Process& process, int64_t time_ns) {
  rows_[kLabelSets].Add(process.service(), SeriesOf(process), time_ns, LabelTexts(process));
}

void Rows::AddFunction(uint64_t id, std::string_view function, int64_t time_ns) {
  rows_[kFunctions].Add(id, time_ns, function);
}

void Rows::AddAgent(const Agent& agent, uint64_t sequence) {
  const v1::Process& process = agent.process;
  Add(kAgents, {process.service(), SeriesOf(process), process.agent_id(), sequence},
      agent.made_unix_ns, process.start_unix_ns(), agent.received_unix_ns, agent.status.ended(),
      process.SerializeAsString(), agent.status.SerializeAsString());
}

void Rows::AddWindow(const Key& key, int64_t end_ns, const PackedProfile& profile) {
  Add(kWindows, key, end_ns, profile.elapsed_ns, profile.recorded_ns, profile.functions,
      profile.tree);
  for (int tier = 1; tier <= kTopTier; ++tier) {
    ++arrivals_[{tier, end_ns - end_ns % kSlotNs[tier], std::string(key.service)}];
  }
}

void Rows::AddRun(const SnapshotRun& run, std::string_view packed, int64_t stored_ns) {
  const v1::Process& process = run.batch.process();
  const Key key{process.service(), SeriesOf(process), process.agent_id(), run.batch.sequence(),
                run.first.index};
  std::vector<std::string> kinds;
  const v1::Batch bare = KindsOf(run.batch);
  for (const v1::Snapshot& kind : bare.snapshots()) kinds.push_back(kind.SerializeAsString());
  Add(kSnapshots, key, run.latest_ns, packed.size(), packed, run.earliest_ns, kinds);

  const auto point = [&](Pointer kind, uint64_t topic, int64_t stamp, uint64_t number) {
    Add(kPointers, key, run.latest_ns, packed.size(), kind, topic, stamp, number);
  };
  point(Pointer::kBatch, run.first.batch_key, 0, 0);
  std::map<uint64_t, uint64_t> hits;
  uint32_t index = run.first.index;
  for (const v1::Snapshot& each : run.batch.snapshots()) {
    if (each.probe_id() != 0) ++hits[each.probe_id()];
    if (each.trigger() == v1::TRIGGER_ERROR) {
      point(Pointer::kError,
            ErrorTopic(key.service, each.function_id(), each.line(), each.error_type()),
            EndOf(each), index);
    }
    ++index;
  }
  for (const auto& [probe_id, count] : hits) point(Pointer::kHits, probe_id, stored_ns, count);
}

void Rows::AddTraceBlock(const Key& key, const v1::TraceBlock& block, std::string_view bytes) {
  Add(kTraceBlocks, key, block.end_unix_ns(), bytes.size(), bytes, block.start_unix_ns(),
      block.recording_id(), block.thread_id());
}

void Rows::AddRecordingPart(const Key& key, int64_t time_ns, uint64_t id,
                            const RecordingPart& part) {
  Add(kRecordingParts, key, time_ns, id, part.events, part.bytes, part.finished);
}

void Rows::AddCrash(const Key& key, int64_t time_ns, std::string_view record) {
  Add(kCrashes, key, time_ns, record.size(), record);
}

void Rows::AddGap(const Key& key, const v1::Gap& gap) {
  Add(kGaps, key, gap.end_unix_ns(), gap.start_unix_ns(), gap.reason(), gap.count());
}

void Rows::AddErrors(const Key& key, std::string_view site, const ErrorSum& sum) {
  Add(kErrors, key, sum.last_unix_ns, sum.first_unix_ns, site, sum.seen.count(), sum.scaled);
}

void Rows::AddSight(const Key& key, const v1::ErrorReport& report) {
  Add(kSight, key, report.end_unix_ns(), report.start_unix_ns(), report.observed_ns(),
      report.blindness(), report.no_application_code());
}

size_t Rows::size() const {
  size_t bytes = 0;
  for (const RowWriter& rows : rows_) bytes += rows.size();
  return bytes;
}

absl::Status Rows::Send(Cluster& cluster) {
  static constexpr std::array<std::string_view, kTargets> kNames = {
      "label_sets", "functions", "gaps",         "windows",         "slots",
      "snapshots",  "pointers",  "trace_blocks", "recording_parts", "error_sight",
      "errors",     "crashes",   "agents"};
  for (const auto& [slot, windows] : std::exchange(arrivals_, {})) {
    const auto& [tier, start_ns, service] = slot;
    rows_[kSlots].Add(tier, start_ns, service, /*version=*/0, windows);
  }
  for (int target = 0; target < kTargets; ++target) {
    FRAMETAP_TRY(cluster.Insert(kNames[target], rows_[target]));
  }
  return absl::OkStatus();
}

}  // namespace frametap::clickhouse
