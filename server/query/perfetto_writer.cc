#include "server/query/perfetto_writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/wire/status.h"
#include "proto/wire/trace_codec.h"

namespace frametap {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr uint32_t kSequenceId = 1;
constexpr uint32_t kStartsInterning = 1;
constexpr uint32_t kUsesInterning = 2;

}  // namespace

PerfettoWriter::PerfettoWriter(Store& store, Sink<std::string> sink)
    : functions_(store), sink_(sink), packet_(*trace_.add_packet()) {
  packet_.set_sequence_flags(kStartsInterning);
  Append();
}

void PerfettoWriter::Append() {
  packet_.set_trusted_packet_sequence_id(kSequenceId);
  trace_.AppendToString(&piece_);
  packet_.Clear();
}

void PerfettoWriter::Describe(const perfetto::TrackDescriptor& track) {
  CloseDownTo(0);
  *packet_.mutable_track_descriptor() = track;
  packet_.mutable_track_descriptor()->set_uuid(++track_);
  Append();
  now_ns_ = 0;
}

void PerfettoWriter::StartProcess(const v1::Process& process) {
  pid_ = static_cast<int32_t>(process.pid());
  if (pid_ <= 0 || !pids_.insert(pid_).second) pid_ = next_made_up_id_++;
  perfetto::TrackDescriptor track;
  track.mutable_process()->set_pid(pid_);
  track.mutable_process()->set_process_name(
      absl::StrCat(process.service(), " ", process.host(), ":", process.pid()));
  Describe(track);
}

void PerfettoWriter::StartThread(uint64_t thread_id) {
  perfetto::TrackDescriptor track;
  track.mutable_thread()->set_pid(pid_);
  track.mutable_thread()->set_tid(next_made_up_id_++);
  track.mutable_thread()->set_thread_name(absl::StrCat("thread ", thread_id));
  Describe(track);
}

std::vector<uint64_t> PerfettoWriter::InternNames(const v1::TraceBlock& block) {
  std::vector<uint64_t> names;
  for (const uint64_t id : block.function_ids()) {
    const auto [entry, added] = names_.try_emplace(id, names_.size() + 1);
    names.push_back(entry->second);
    if (!added) continue;
    perfetto::EventName& name = *packet_.mutable_interned_data()->add_event_names();
    name.set_iid(entry->second);
    name.set_name(functions_[id].name());
    Append();
  }
  return names;
}

perfetto::TrackEvent& PerfettoWriter::NewEvent(perfetto::TrackEvent::Type type) {
  packet_.set_timestamp(now_ns_);
  perfetto::TrackEvent& event = *packet_.mutable_track_event();
  event.set_type(type);
  event.set_track_uuid(track_);
  return event;
}

void PerfettoWriter::Open(uint64_t name) {
  NewEvent(perfetto::TrackEvent::TYPE_SLICE_BEGIN).set_name_iid(name);
  packet_.set_sequence_flags(kUsesInterning);
  Append();
  open_.push_back(name);
}

void PerfettoWriter::Mark(std::string name) {
  NewEvent(perfetto::TrackEvent::TYPE_INSTANT).set_name(std::move(name));
  Append();
}

void PerfettoWriter::CloseDownTo(size_t depth) {
  for (; open_.size() > depth; open_.pop_back()) {
    NewEvent(perfetto::TrackEvent::TYPE_SLICE_END);
    Append();
  }
}

absl::Status PerfettoWriter::Add(const v1::TraceBlock& block) {
  FRAMETAP_TRY(functions_.Load(block.function_ids()));
  const std::vector<uint64_t> names = InternNames(block);
  // The slices that the last block left open go on for as long as this one repeats them.
  bool repeating = block.continues();
  size_t depth = 0;
  TraceBlockReader reader(block);
  for (TraceEvent event{}; reader.Next(&event);) {
    repeating = repeating && event.kind == v1::EVENT_KIND_ENTER && depth < open_.size() &&
                open_[depth] == names[event.operand];
    if (!repeating) CloseDownTo(depth);
    now_ns_ = std::max(now_ns_, event.unix_ns);
    if (event.kind == v1::EVENT_KIND_UNWIND || event.kind == v1::EVENT_KIND_C_EXCEPTION) {
      Mark("raised");
    }
    if (OpensFrame(event.kind)) {
      if (!repeating) Open(names[event.operand]);
      ++depth;
    } else if (ClosesFrame(event.kind)) {
      CloseDownTo(--depth);
    } else {
      Mark(event.kind == v1::EVENT_KIND_LINE ? absl::StrCat("line ", event.operand) : "exception");
    }
    if (piece_.size() >= kPieceBytes) {
      FRAMETAP_TRY(sink_(piece_));
      piece_.clear();
    }
  }
  return reader.status();
}

absl::Status PerfettoWriter::Finish() {
  CloseDownTo(0);
  return sink_(piece_);
}

}  // namespace frametap
