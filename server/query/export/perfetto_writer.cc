#include "server/query/export/perfetto_writer.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace frametap {
namespace {

constexpr uint32_t kSequenceId = 1;
constexpr uint32_t kStartsInterning = 1;
constexpr uint32_t kUsesInterning = 2;

}  // namespace

PerfettoWriter::PerfettoWriter(Sink<std::string> sink)
    : sink_(sink), packet_(*trace_.add_packet()) {
  packet_.set_sequence_flags(kStartsInterning);
  Append();
}

void PerfettoWriter::Append() {
  packet_.set_trusted_packet_sequence_id(kSequenceId);
  trace_.AppendToString(&piece_);
  packet_.Clear();
}

void PerfettoWriter::Describe(const perfetto::TrackDescriptor& track) {
  *packet_.mutable_track_descriptor() = track;
  packet_.mutable_track_descriptor()->set_uuid(++track_);
  Append();
}

absl::Status PerfettoWriter::StartProcess(const v1::Process& process) {
  pid_ = static_cast<int32_t>(process.pid());
  if (pid_ <= 0 || !pids_.insert(pid_).second) pid_ = next_made_up_id_++;
  perfetto::TrackDescriptor track;
  track.mutable_process()->set_pid(pid_);
  track.mutable_process()->set_process_name(
      absl::StrCat(process.service(), " ", process.host(), ":", process.pid()));
  Describe(track);
  return absl::OkStatus();
}

void PerfettoWriter::StartThread(uint64_t thread_id) {
  perfetto::TrackDescriptor track;
  track.mutable_thread()->set_pid(pid_);
  track.mutable_thread()->set_tid(next_made_up_id_++);
  track.mutable_thread()->set_thread_name(absl::StrCat("thread ", thread_id));
  Describe(track);
}

perfetto::TrackEvent& PerfettoWriter::NewEvent(perfetto::TrackEvent::Type type, int64_t unix_ns) {
  packet_.set_timestamp(unix_ns);
  perfetto::TrackEvent& event = *packet_.mutable_track_event();
  event.set_type(type);
  event.set_track_uuid(track_);
  return event;
}

void PerfettoWriter::Open(const v1::Function& function, v1::EventKind /*how*/, int64_t unix_ns) {
  const auto [entry, added] = names_.try_emplace(function.id(), names_.size() + 1);
  if (added) {
    perfetto::EventName& name = *packet_.mutable_interned_data()->add_event_names();
    name.set_iid(entry->second);
    name.set_name(function.name());
    Append();
  }
  NewEvent(perfetto::TrackEvent::TYPE_SLICE_BEGIN, unix_ns).set_name_iid(entry->second);
  packet_.set_sequence_flags(kUsesInterning);
  Append();
}

void PerfettoWriter::Close(v1::EventKind how, int64_t unix_ns) {
  if (Raises(how)) Mark("raised", unix_ns);
  NewEvent(perfetto::TrackEvent::TYPE_SLICE_END, unix_ns);
  Append();
}

void PerfettoWriter::Mark(const std::string& what, int64_t unix_ns) {
  NewEvent(perfetto::TrackEvent::TYPE_INSTANT, unix_ns).set_name(what);
  Append();
}

absl::Status PerfettoWriter::Flush(bool at_end) {
  if (!at_end && piece_.size() < kExportPieceBytes) return absl::OkStatus();
  return sink_(std::exchange(piece_, {}));
}

}  // namespace frametap
