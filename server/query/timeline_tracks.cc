#include "server/query/timeline_tracks.h"

#include <algorithm>

#include "proto/wire/status.h"
#include "proto/wire/trace_codec.h"

namespace frametap {
namespace {

constexpr uint32_t kDefaultSpans = 65'536;
constexpr uint32_t kMaxSpans = 262'144;
constexpr size_t kMaxTracks = 512;
constexpr size_t kMaxRows = 256;

uint32_t MarkOf(v1::EventKind kind) {
  switch (kind) {
    case v1::EVENT_KIND_UNWIND:
    case v1::EVENT_KIND_C_EXCEPTION:
      return v1::SPAN_MARK_RAISED;
    case v1::EVENT_KIND_RESUME:
      return v1::SPAN_MARK_RESUMED;
    case v1::EVENT_KIND_YIELD:
      return v1::SPAN_MARK_SUSPENDED;
    case v1::EVENT_KIND_ENTER:
      return v1::SPAN_MARK_START_UNSEEN;
    case v1::EVENT_KIND_LEAVE:
      return v1::SPAN_MARK_END_UNSEEN;
    default:
      return 0;
  }
}

void Append(const TimelineSpan& span, v1::SpanRow& row) {
  row.add_starts_ns(span.start_ns);
  row.add_durations_ns(span.end_ns - span.start_ns);
  row.add_functions(span.function);
  row.add_counts(span.count);
  row.add_marks(span.marks);
}

// Puts the call in the first row that is free by then. Returns whether there was one.
bool AddToTrack(const TimelineSpan& call, const std::string& snapshot_id, v1::Track& track) {
  const auto free = std::ranges::find_if(*track.mutable_rows(), [&call](const v1::SpanRow& row) {
    return *row.starts_ns().rbegin() + *row.durations_ns().rbegin() <= call.start_ns;
  });
  const bool is_new = free == track.mutable_rows()->end();
  if (is_new && track.rows_size() == kMaxRows) return false;
  v1::SpanRow& row = is_new ? *track.add_rows() : *free;
  Append(call, row);
  row.add_snapshot_ids(snapshot_id);
  return true;
}

}  // namespace

TimelineTracks::TimelineTracks(Store& store, const v1::GetTimelineRequest& request,
                               int64_t origin_unix_ns, v1::GetTimelineResponse& response)
    : request_(request),
      origin_unix_ns_(origin_unix_ns),
      response_(response),
      functions_(store),
      rows_(request.max_spans() == 0 ? kDefaultSpans : std::min(request.max_spans(), kMaxSpans)) {}

uint32_t TimelineTracks::PositionOf(uint64_t function_id) {
  const auto [entry, is_new] = positions_.try_emplace(function_id, positions_.size());
  if (is_new) *response_.add_functions() = functions_[function_id];
  return entry->second;
}

TimelineTracks::Track* TimelineTracks::TrackOf(const TrackKey& key) {
  return tracks_.size() < kMaxTracks || tracks_.contains(key) ? &tracks_[key] : nullptr;
}

uint64_t TimelineTracks::Offset(int64_t unix_ns) const {
  return std::max(unix_ns, origin_unix_ns_) - origin_unix_ns_;
}

bool TimelineTracks::IsInView(const TimelineSpan& span) const {
  return span.end_ns >= request_.from_ns() &&
         (request_.to_ns() == 0 || span.start_ns < request_.to_ns());
}

void TimelineTracks::Open(uint32_t function, uint32_t marks) {
  Frame frame{now_ns_, function, marks, nullptr, 0, !stack_.empty() && stack_.back().in_task};
  if (request_.by_task() && !frame.in_task &&
      response_.functions(static_cast<int>(function)).kind() == v1::FUNCTION_KIND_COROUTINE) {
    frame.track = TrackOf({agent_id_, thread_id_, v1::TRACK_KIND_TASKS, function});
    frame.in_task = true;
  } else if (stack_.empty()) {
    frame.track = TrackOf({agent_id_, thread_id_, v1::TRACK_KIND_THREAD, 0});
  } else {
    frame.track = stack_.back().track;
    frame.depth = stack_.back().depth + 1;
  }
  // Rows are made whatever the stretch, so that they keep their places as a viewer zooms.
  if (frame.track != nullptr && frame.depth == frame.track->rows.size() && frame.depth < kMaxRows) {
    frame.track->rows.push_back(&rows_.NewRow());
  }
  stack_.push_back(frame);
}

void TimelineTracks::Close(uint32_t marks) {
  const Frame frame = stack_.back();
  stack_.pop_back();
  const TimelineSpan span{frame.start_ns, now_ns_, frame.function, frame.marks | marks};
  if (!IsInView(span)) return;
  if (frame.track == nullptr || frame.depth >= kMaxRows) {
    response_.set_spans_omitted(response_.spans_omitted() + 1);
  } else {
    rows_.Add(*frame.track->rows[frame.depth], span);
  }
}

void TimelineTracks::LoseSightDownTo(size_t depth) {
  while (stack_.size() > depth) Close(v1::SPAN_MARK_END_UNSEEN);
}

absl::Status TimelineTracks::AddBlock(uint64_t agent_id, const v1::TraceBlock& block) {
  if (agent_id != agent_id_ || block.thread_id() != thread_id_) {
    LoseSightDownTo(0);
    agent_id_ = agent_id;
    thread_id_ = block.thread_id();
    now_ns_ = 0;
  }
  FRAMETAP_TRY(functions_.Load(block.function_ids()));
  std::vector<uint32_t> positions;
  for (const uint64_t id : block.function_ids()) positions.push_back(PositionOf(id));

  // The frames that the last block left open go on for as long as this one repeats them.
  bool repeating = block.continues();
  size_t depth = 0;
  TraceBlockReader reader(block);
  for (TraceEvent event{}; reader.Next(&event);) {
    repeating = repeating && event.kind == v1::EVENT_KIND_ENTER && depth < stack_.size() &&
                stack_[depth].function == positions[event.operand];
    if (!repeating) LoseSightDownTo(depth);
    now_ns_ = std::max(now_ns_, Offset(event.unix_ns));
    if (OpensFrame(event.kind)) {
      if (!repeating) Open(positions[event.operand], MarkOf(event.kind));
      ++depth;
    } else if (ClosesFrame(event.kind)) {
      Close(MarkOf(event.kind));
      --depth;
    }
  }
  response_.set_events(response_.events() + block.event_count());
  response_.set_end_ns(std::max(response_.end_ns(), now_ns_));
  return reader.status();
}

absl::Status TimelineTracks::AddProbedCall(const StoredSnapshot& call) {
  const v1::Snapshot& snapshot = call.snapshot;
  const uint64_t function_id = snapshot.function_id();
  FRAMETAP_TRY(functions_.Load({&function_id, 1}));
  uint32_t marks = snapshot.start_unix_ns() < origin_unix_ns_ ? v1::SPAN_MARK_START_UNSEEN : 0;
  if (snapshot.outcome() == v1::OUTCOME_RAISED) marks |= v1::SPAN_MARK_RAISED;
  if (snapshot.outcome() == v1::OUTCOME_UNFINISHED) marks |= v1::SPAN_MARK_END_UNSEEN;
  const int64_t end = snapshot.start_unix_ns() + static_cast<int64_t>(snapshot.duration_ns());
  const TimelineSpan span{Offset(snapshot.start_unix_ns()), Offset(end), PositionOf(function_id),
                          marks};
  Track* track =
      TrackOf({call.process.agent_id(), snapshot.thread_id(), v1::TRACK_KIND_PROBED_CALLS, 0});
  if (!IsInView(span)) return absl::OkStatus();
  if (track == nullptr) {
    response_.set_spans_omitted(response_.spans_omitted() + 1);
  } else {
    track->probed_calls.emplace_back(span, FormatSnapshotId(call.id));
  }
  return absl::OkStatus();
}

void TimelineTracks::Finish(absl::flat_hash_map<uint64_t, v1::Process> processes) {
  LoseSightDownTo(0);
  response_.set_resolution_ns(rows_.resolution_ns());
  for (auto& [key, track] : tracks_) {
    const auto& [agent_id, thread_id, kind, coroutine] = key;
    v1::Track& out = *response_.add_tracks();
    out.set_kind(kind);
    *out.mutable_process() = processes[agent_id];
    out.set_thread_id(thread_id);
    out.set_coroutine(coroutine);
    for (const TimelineRows::Row* row : track.rows) {
      v1::SpanRow& columns = *out.add_rows();
      for (const TimelineSpan& span : *row) Append(span, columns);
    }
    std::ranges::sort(track.probed_calls, {}, [](const auto& call) { return call.first.start_ns; });
    for (const auto& [span, id] : track.probed_calls) {
      if (!AddToTrack(span, id, out)) response_.set_spans_omitted(response_.spans_omitted() + 1);
    }
  }
}

}  // namespace frametap
