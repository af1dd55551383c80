#include "agent/uplink/session.h"

#include <spdlog/spdlog.h>
#include <sys/utsname.h>

#include "agent/buffer/clock.h"
#include "agent/uplink/batches.h"
#include "agent/uplink/probe_messages.h"
#include "proto/model/option_table.h"

namespace frametap::uplink {
namespace {

using buffer::kNsPerSecond;

constexpr int64_t kPollNs = kNsPerSecond / 10;
// A window comes every second, so these pass only when the process makes none.
constexpr int64_t kHeartbeatNs = kNsPerSecond * 12 / 10;
constexpr int64_t kOverdueNs = kNsPerSecond * 15 / 10;
// Keeps a batch far below kMaxMessageBytes while a long backlog of chunks is read.
constexpr int kMostBlocksInBatch = 4;

// By buffer::Loss.
constexpr std::array<v1::GapReason, buffer::kLossKinds> kGapReasons = {
    v1::GAP_REASON_BUFFER_FULL,      v1::GAP_REASON_STACK_GUARD, v1::GAP_REASON_HOOK_BYPASSED,
    v1::GAP_REASON_SNAPSHOT_DROPPED, v1::GAP_REASON_RATE_LIMIT,  v1::GAP_REASON_PAUSED,
    v1::GAP_REASON_ERROR_DROPPED};

using buffer::NowNs;

void Describe(const buffer::Identity& identity, const Options& options, v1::Process& process) {
  utsname host{};
  uname(&host);
  process.set_agent_id(identity.agent_id);
  process.set_replaces_agent_id(identity.replaces_agent_id);
  process.set_service(options.service);
  process.mutable_labels()->insert(options.labels.begin(), options.labels.end());
  process.set_host(&host.nodename[0]);
  process.set_pid(identity.pid);
  process.set_python(identity.python.data());
  process.set_start_unix_ns(identity.start_unix_ns);
  process.set_calls(std::string(ModeName(options.calls)));
}

}  // namespace

Session::Session(std::unique_ptr<buffer::Reader> reader, Options options, Backlog& backlog,
                 ProcessHandles process)
    : reader_(std::move(reader)),
      options_(std::move(options)),
      backlog_(backlog),
      watch_(std::move(process), reader_->header().ending.lifeline),
      scale_(TickScale::Measure()),
      calls_(functions_, scale_, reader_->identity().start_ticks, batch_),
      snapshots_(functions_, batch_),
      errors_(functions_),
      drained_unix_ns_(scale_.UnixNs(reader_->identity().start_ticks)),
      window_ns_(NowNs()) {
  Describe(reader_->identity(), options_, *batch_.mutable_process());
  batch_.set_sequence(1);
  if (reader_->identity().replaces_agent_id != 0) {
    // What the old uplink had not delivered could be from any time in the process's life.
    drained_unix_ns_ = reader_->identity().start_unix_ns;
    NoteGap(v1::GAP_REASON_UPLINK_REPLACED, 1);
  }
}

void Session::Run() {
  buffer::Header& header = reader_->header();
  header.reader_pid = getpid();
  // It may be the first of a container that this uplink is not in, and then has no need to wait.
  if (reader_->identity().pid != 1) header.ending.delivered.Ring();
  while (true) {
    const uint32_t rings = header.reader_bell.rings();
    const bool gone = reader_->WriterIsGone() || IsAwaited();
    Drain();
    if (gone) return End();
    if (NowNs() - window_ns_ > kOverdueNs && batch_.windows().empty()) calls_.EndOverdueWindow();
    if (urgent_ || HasData(batch_) || !batch_.finished_recordings().empty() ||
        NowNs() - sent_ns_ > kHeartbeatNs) {
      Send();
    }
    header.reader_cpu_ns = buffer::ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
    ++header.reader_heartbeat;
    header.reader_bell.Wait(rings, kPollNs);
  }
}

bool Session::ReadDefinitions() {
  return reader_->ReadDefinitions(
      [this](const buffer::Definition& definition, std::string_view name, std::string_view file) {
        functions_.Add(definition, name, file);
      });
}

void Session::Drain() {
  scale_ = TickScale::Measure();
  // A definition is written before the first record that names it, so look after each copy.
  bool intact = reader_->ReadRecords([this](std::span<const uint64_t> words, uint64_t& thread) {
    const bool folded = ReadDefinitions() && calls_.Read(words, thread);
    if (batch_.trace_blocks_size() >= kMostBlocksInBatch || batch_.windows_size() > 1) Send();
    return folded;
  });
  intact &= reader_->ReadMessages([this](buffer::MessageType type, std::string_view body) {
    return ReadDefinitions() && ReadMessage(type, body);
  });
  if (!intact) NoteGap(v1::GAP_REASON_CORRUPT_BUFFER, 1);
  CollectLosses();
  drained_unix_ns_ = scale_.measured_unix_ns();
  if (!calls_.IsRecordingRaw()) reader_->Trim();
}

bool Session::ReadMessage(buffer::MessageType type, std::string_view body) {
  switch (type) {
    case buffer::MessageType::kSnapshotPart:
      return snapshots_.Read(body);
    case buffer::MessageType::kProbeReport:
      return ReadProbeReport(body, *batch_.mutable_status(), urgent_);
    case buffer::MessageType::kErrorStep:
      return errors_.ReadStep(body, scale_.measured_unix_ns());
    case buffer::MessageType::kErrorSight:
      return errors_.ReadSight(body);
    default:
      return false;
  }
}

void Session::CollectLosses() {
  for (size_t kind = 0; kind < losses_.size(); ++kind) {
    const uint64_t total = reader_->header().losses[kind].load(std::memory_order_relaxed);
    if (total > losses_[kind]) NoteGap(kGapReasons[kind], total - losses_[kind]);
    losses_[kind] = total;
  }
}

void Session::NoteGap(v1::GapReason reason, uint64_t count) {
  if (reason == v1::GAP_REASON_BUFFER_FULL || reason == v1::GAP_REASON_STACK_GUARD ||
      reason == v1::GAP_REASON_HOOK_BYPASSED || reason == v1::GAP_REASON_CORRUPT_BUFFER) {
    blind_ticks_ = buffer::Ticks();
  }
  AddGap(reason, count, drained_unix_ns_, buffer::ReadClockNs(CLOCK_REALTIME), batch_);
  if (reason != v1::GAP_REASON_RATE_LIMIT && reason != v1::GAP_REASON_PAUSED) {
    batch_.mutable_status()->set_dropped(batch_.status().dropped() + count);
  }
}

void Session::Send() {
  const bool ended = batch_.status().ended();
  sent_ns_ = NowNs();
  urgent_ = false;
  errors_.Report(drained_unix_ns_, ended, batch_);
  if (!batch_.windows().empty()) window_ns_ = sent_ns_;
  batch_.set_made_unix_ns(buffer::ReadClockNs(CLOCK_REALTIME));
  batch_.mutable_status()->set_overhead(calls_.overhead());
  batch_.mutable_status()->set_recorded_share(calls_.recorded_share());
  if (!backlog_.Add(batch_, DefinitionsFor(batch_, functions_))) {
    // Its gaps wait for the next batch.
    if (HasData(batch_)) DropData(batch_);
    if (ended && !backlog_.Add(batch_, {})) {
      spdlog::error("the backlog is full; the end of process {} is lost", batch_.process().pid());
    }
    return;
  }
  batch_.set_sequence(batch_.sequence() + 1);
  batch_.clear_windows();
  batch_.clear_snapshots();
  batch_.clear_trace_blocks();
  batch_.clear_error_reports();
  batch_.clear_gaps();
  batch_.clear_finished_recordings();
}

void Session::Obey(const v1::Command& command) {
  if (command.has_set_probes()) reader_->PostMail(MailOf(command.set_probes()));
  buffer::Header& header = reader_->header();
  const v1::StartRecording& recording = command.start_recording();
  if (!command.has_start_recording() || header.recording_id == recording.recording_id()) return;
  header.recording_ns = recording.duration_ns();
  header.recording_id = recording.recording_id();
  header.writer_bell.Ring();
}

}  // namespace frametap::uplink
