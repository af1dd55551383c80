// Records the trace events of one thread, in process. Everything needs the GIL.
#pragma once

#include "agent/cpython/threads.h"

#include <atomic>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "agent/cpython/trace_function.h"
#include "agent/hook/event_log.h"
#include "agent/hook/trace_source.h"

namespace frametap::hook {

// Any thread may stop or read it.
class Recording {
 public:
  struct Options {
    WantedEvents wanted;
    size_t max_events;
    // Called after each event, if not null. False with an exception set, which the traced code
    // gets, stops the recording.
    bool (*listener)(PyObject* owner, Event event);
    // Calls of these are not events.
    std::span<const PyMethodDef> own_methods;
  };

  // The first reason why events are missing.
  enum class Gap : uint8_t {
    kNone,
    kLimit,
    kNoMemory,
    kTraceFunctionReplaced,
    kLinesTurnedOff,
    kProfileFunctionReplaced,
    kListenerErrorDropped,
  };

  enum class State : uint8_t { kNew, kOn, kStopped };

  // `owner` is the object that this is a part of. It is kept alive while the recording is on.
  Recording(PyObject* owner, const Options& options) : owner_(owner), options_(options) {}

  // Records the calling thread. False with an exception set, as for a second start.
  bool Start();
  void Stop();

  State state() const { return state_; }
  Gap gap() const { return gap_; }

  size_t size() const;
  Event operator[](size_t index) const;
  const Subject& SubjectOf(Event event) const;

 private:
  friend bool DeliverOccurrence(const Occurrence& occurrence);

  // Takes the recordings that have stopped off this thread's list.
  static void Prune();

  bool Take(const Occurrence& occurrence);
  bool Wants(const Occurrence& occurrence);
  int FollowCython(const Occurrence& occurrence, int line);
  bool Log(const Occurrence& occurrence, Event& event);
  bool Notify(const Occurrence& occurrence, Event event);
  void CloseSource();
  void CheckForGaps();
  void NoteGap(Gap gap);

  PyObject* const owner_;
  const Options options_;
  std::atomic<State> state_ = State::kNew;
  std::atomic<Gap> gap_ = Gap::kNone;
  std::atomic<const void*> thread_ = nullptr;
  std::atomic<bool> source_open_ = false;

  mutable cpython::Mutex log_mutex_;
  EventLog log_;

  // Only the recorded thread uses the rest.
  Recording* next_ = nullptr;
  cpython::TraceGaps gaps_at_start_{};
  // The frames that were running at the start and still are, innermost last.
  std::vector<const cpython::Frame*> outer_frames_;
  // The code and latest line of each Cython call under way, innermost last.
  std::vector<std::pair<const PyCodeObject*, int>> cython_calls_;
};

// For trace sources. The first saves them work: after false, no recording of this thread wants it.
bool IsEventWanted(EventKind kind);
// False with an exception set.
bool DeliverOccurrence(const Occurrence& occurrence);

}  // namespace frametap::hook
