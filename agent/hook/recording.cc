// Nothing that is live across a listener may have a destructor: at exit CPython ends a daemon
// thread by unwinding it, without the GIL.
#include "agent/hook/recording.h"

#include <algorithm>
#include <mutex>
#include <new>

namespace frametap::hook {
namespace {

struct ThreadRecordings {
  Recording* first;
  // While it is set, nothing leaves the list.
  bool delivering;
  // What the recordings on the list want between them.
  WantedEvents wanted;
};

constinit thread_local ThreadRecordings recordings{};

bool Covers(WantedEvents wanted, EventKind kind) {
  return IsCEvent(kind) ? wanted.c_calls : kind != EventKind::kLine || wanted.lines;
}

}  // namespace

bool Recording::Start() {
  if (const void* none = nullptr; !thread_.compare_exchange_strong(none, &recordings)) {
    PyErr_SetString(PyExc_RuntimeError, "a recording starts only once: call record() for another");
    return false;
  }
  try {
    for (const cpython::Frame* frame =
             cpython::FirstComplete(cpython::TopFrame(PyThreadState_Get()));
         frame != nullptr; frame = cpython::CallerOf(frame)) {
      outer_frames_.push_back(frame);
    }
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
    return false;
  }
  std::ranges::reverse(outer_frames_);
  if (!OpenTraceSource(options_.wanted)) {
    outer_frames_.clear();
    thread_ = nullptr;
    return false;
  }
  source_open_ = true;
  gaps_at_start_ = cpython::TraceGapsSoFar();
  Py_INCREF(owner_);
  next_ = std::exchange(recordings.first, this);
  recordings.wanted.lines |= options_.wanted.lines;
  recordings.wanted.c_calls |= options_.wanted.c_calls;
  state_ = State::kOn;
  return true;
}

void Recording::Stop() {
  if (State on = State::kOn; !state_.compare_exchange_strong(on, State::kStopped)) return;
  if (thread_ != &recordings) {
    // The rest is left for the recorded thread's next event.
    if (!cpython::kHasTraceFunction) CloseSource();
    return;
  }
  CloseSource();
  CheckForGaps();
  if (!recordings.delivering) Prune();
}

void Recording::CloseSource() {
  if (source_open_.exchange(false)) CloseTraceSource(options_.wanted);
}

void Recording::Prune() {
  WantedEvents wanted{};
  for (Recording** link = &recordings.first; *link != nullptr; link = &(*link)->next_) {
    Recording& recording = **link;
    if (recording.state_ == State::kStopped) {
      *link = recording.next_;
      recording.CloseSource();
      Py_DECREF(recording.owner_);
      Prune();  // From the start, as that may have run any code.
      return;
    }
    wanted.lines |= recording.options_.wanted.lines;
    wanted.c_calls |= recording.options_.wanted.c_calls;
  }
  recordings.wanted = wanted;
}

void Recording::NoteGap(Gap gap) {
  if (gap_ == Gap::kNone) gap_ = gap;
}

void Recording::CheckForGaps() {
  if (!cpython::kHasTraceFunction) return;
  const cpython::TraceGaps now = cpython::TraceGapsSoFar();
  if (now.calls != gaps_at_start_.calls) NoteGap(Gap::kTraceFunctionReplaced);
  if (options_.wanted.lines && now.lines != gaps_at_start_.lines) NoteGap(Gap::kLinesTurnedOff);
  if (options_.wanted.c_calls && now.c_calls != gaps_at_start_.c_calls) {
    NoteGap(Gap::kProfileFunctionReplaced);
  }
}

bool Recording::Wants(const Occurrence& occurrence) {
  if (!Covers(options_.wanted, occurrence.kind)) return false;
  if (IsCEvent(occurrence.kind)) {
    return std::ranges::none_of(options_.own_methods, [&](const PyMethodDef& method) {
      return method.ml_name == occurrence.detail;
    });
  }
  // As under `sys.settrace`, a frame that was already running has no events until it is resumed.
  if (outer_frames_.empty() || occurrence.frame != outer_frames_.back()) return true;
  const bool is_call = occurrence.kind == EventKind::kCall;
  if (is_call || occurrence.kind == EventKind::kReturn) outer_frames_.pop_back();
  return is_call;
}

// Cython places an exception, and the return that it causes, at the function's start. Returns the
// line that the function had got to.
int Recording::FollowCython(const Occurrence& occurrence, int line) {
  if (occurrence.kind == EventKind::kCall) cython_calls_.emplace_back(occurrence.code, line);
  if (cython_calls_.empty() || cython_calls_.back().first != occurrence.code) return line;
  int& latest = cython_calls_.back().second;
  if (line > occurrence.code->co_firstlineno) latest = line;
  line = latest;
  if (occurrence.kind == EventKind::kReturn) cython_calls_.pop_back();
  return line;
}

// False if it turns out to be no event.
bool Recording::Log(const Occurrence& occurrence, Event& event) try {
  const std::scoped_lock lock(log_mutex_);
  Subject& subject = log_.SubjectFor(occurrence.code, occurrence.detail);
  int line = occurrence.offset >= 0 ? subject.LineAt(occurrence.offset) : occurrence.line;
  if (occurrence.jumped_from >= 0 && (line < 0 || subject.LineAt(occurrence.jumped_from) != line)) {
    return false;
  }
  if (!cpython::kHasTraceFunction && occurrence.frame == nullptr) {
    line = FollowCython(occurrence, line);
  }
  event.subject = subject.index();
  event.kind = occurrence.kind;
  event.line = line >= 0 ? line : occurrence.code->co_firstlineno;
  if (log_.size() < options_.max_events) {
    log_.Append(event);
  } else {
    NoteGap(Gap::kLimit);
  }
  return true;
} catch (const std::bad_alloc&) {
  NoteGap(Gap::kNoMemory);
  return false;
}

bool Recording::Notify(const Occurrence& occurrence, Event event) {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);  // Cython may report with an exception pending.
  if (options_.listener(owner_, event)) {
    PyErr_Restore(type, value, traceback);
    return true;
  }
  for (PyObject* part : {type, value, traceback}) Py_XDECREF(part);
  // Up to 3.12, Cython ignores what a tracer raises at a return.
  if (cpython::kHasTraceFunction && occurrence.frame == nullptr &&
      event.kind == EventKind::kReturn) {
    NoteGap(Gap::kListenerErrorDropped);
  }
  Stop();
  return false;
}

bool Recording::Take(const Occurrence& occurrence) {
  CheckForGaps();
  Event event{};
  if (!Wants(occurrence) || !Log(occurrence, event)) return true;
  if (options_.listener != nullptr) return Notify(occurrence, event);
  if (log_.size() == options_.max_events && gap_ != Gap::kNone) Stop();
  return true;
}

size_t Recording::size() const {
  const std::scoped_lock lock(log_mutex_);
  return log_.size();
}

Event Recording::operator[](size_t index) const {
  const std::scoped_lock lock(log_mutex_);
  return log_[index];
}

const Subject& Recording::SubjectOf(Event event) const {
  const std::scoped_lock lock(log_mutex_);
  return log_.SubjectOf(event);
}

bool IsEventWanted(EventKind kind) {
  return recordings.first != nullptr && Covers(recordings.wanted, kind);
}

bool DeliverOccurrence(const Occurrence& occurrence) {
  ThreadRecordings& thread = recordings;
  // Cython's generators report even from inside a listener.
  if (thread.delivering) return true;
  thread.delivering = true;
  bool fine = true;
  bool any_stopped = false;
  for (Recording* each = thread.first; each != nullptr && fine; each = each->next_) {
    if (each->state_ == Recording::State::kOn) fine = each->Take(occurrence);
    any_stopped |= each->state_ == Recording::State::kStopped;
  }
  thread.delivering = false;
  if (any_stopped) Recording::Prune();
  return fine;
}

}  // namespace frametap::hook
