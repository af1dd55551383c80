#include "agent/capture/request_search.h"

#include <optional>
#include <utility>

#include "agent/cpython/tasks.h"
#include "agent/cpython/threads.h"
#include "agent/cpython/variables.h"

namespace frametap::capture {
namespace {

using cpython::CodeOf;
using cpython::Frame;
using enum Role;

// Frames, callbacks and the members of collections, in all.
constexpr int kMaxSteps = 8192;
// Futures between the running code and the handler. It bounds the C stack, and ends cycles.
constexpr int kMaxHops = 24;
// How far under the top of a blocked thread's stack the function is that it waits in.
constexpr int kWaiterDepth = 8;

FoundRequest FromEnviron(Ref environ, Ref detail) {
  if (!IsStr(Item(environ, "REQUEST_METHOD"))) return {};
  return {kWsgi, std::move(environ), std::move(detail)};
}

FoundRequest FromScope(Ref scope, Ref detail) {
  const Ref type = Item(scope, "type");
  const auto is = [&](std::string_view name) {
    return type && cpython::IsString(type.get(), name);
  };
  if (!is("http") && !is("websocket")) return {};
  return {kAsgi, std::move(scope), std::move(detail)};
}

FoundRequest RequestIn(const Frame* frame, const Landmark& landmark) {
  if (landmark.role > kCelery) return {};
  Ref subject = SubjectOf(frame, landmark);
  switch (landmark.role) {
    case kWsgi:
      return FromEnviron(std::move(subject), nullptr);
    case kAsgi:
      return FromScope(std::move(subject), nullptr);
    case kHolder:
      if (Ref environ = Attribute(subject, "environ"); IsDict(environ)) {
        return FromEnviron(std::move(environ), std::move(subject));
      }
      return FromScope(Attribute(subject, "scope"), Hold(subject.get()));
    case kCelery:
      return {kCelery, std::move(subject), VariableNamed(frame, "task_request")};
    default:
      return {kAiohttp, std::move(subject)};
  }
}

bool HasVariable(const Frame* frame, const PyObject* value) {
  for (int i = cpython::VariableCount(CodeOf(frame)); i-- > 0;) {
    if (cpython::VariableOf(frame, i).value == value) return true;
  }
  return false;
}

const Landmark* LandmarkOfFunction(PyObject* function) {
  if (function == nullptr || !PyFunction_Check(function)) return nullptr;
  return LandmarkOf(reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(function)));
}

// Follows every way from the running code to whoever waits for it.
class Search {
 public:
  FoundRequest Run(const Frame* top) && {
    // An evaluation hook gets its frame before the interpreter links it in.
    const Frame* const linked = cpython::TopFrame(PyThreadState_Get());
    const Frame* frame = linked;
    for (int i = 0; i < kMaxSteps && top != nullptr && frame != nullptr && frame != top; ++i) {
      frame = cpython::Previous(frame);
    }
    top == frame&& top != nullptr ? FromStack(top, cpython::Previous(top)) : FromStack(top, linked);
    held_.reset();
    return steps_ >= 0 ? std::move(found_) : FoundRequest{};
  }

 private:
  bool Step() { return --steps_ >= 0; }
  void GiveUp() { steps_ = -1; }

  void Offer(FoundRequest request) {
    if (found_ && found_.subject != request.subject) GiveUp();
    found_ = std::move(request);
  }

  // Looks at `first` unless it is null, and then at the stack from `rest` down.
  void FromStack(const Frame* first, const Frame* rest) {
    const Frame* root = nullptr;  // The outermost coroutine so far.
    const auto next = [&rest]() -> const Frame* {
      const Frame* frame = cpython::FirstComplete(const_cast<Frame*>(rest));
      rest = frame != nullptr ? cpython::Previous(frame) : nullptr;
      return frame;
    };
    for (const Frame* frame = first != nullptr ? first : next(); frame != nullptr; frame = next()) {
      if (!Step()) return;
      const PyCodeObject* code = CodeOf(frame);
      if ((code->co_flags & CO_COROUTINE) != 0) root = frame;
      const Landmark* landmark = LandmarkOf(code);
      if (landmark == nullptr) [[likely]] {
        continue;
      }
      if (FoundRequest request = RequestIn(frame, *landmark)) return Offer(std::move(request));
      if (landmark->role == kLoop) break;
      if (landmark->role != kJob) continue;
      if (const Ref future = SubjectOf(frame, *landmark)) return FromJob(future);
    }
    const Ref task = root != nullptr ? cpython::TaskRunning(root) : nullptr;
    if (!task) return;
    const Frame* const outer = std::exchange(under_loop_, rest);
    FromFuture(task);
    under_loop_ = outer;
  }

  // Its waiters are on other threads.
  void FromJob(const Ref& future) {
    if (!held_) held_.emplace();
    const Frame* const outer = std::exchange(under_loop_, nullptr);
    FromFuture(future);
    under_loop_ = outer;
  }

  void FromFuture(const Ref& future) {
    if (!future) return;
    if (++hops_ > kMaxHops) return GiveUp();
    if (cpython::IsAsyncioFuture(future.get())) {
      const auto [first, rest] = cpython::DoneCallbacksOf(future.get());
      if (first != nullptr) FromCallback(first);
      for (PyObject* pair : rest) {
        if (!Step()) break;
        if (PyTuple_Check(pair) && Py_SIZE(pair) == 2) FromCallback(PyTuple_GET_ITEM(pair, 0));
      }
    } else {
      FromThreadFuture(future);
    }
    --hops_;
  }

  // A future of `concurrent.futures`.
  void FromThreadFuture(const Ref& future) {
    if (!held_) held_.emplace();
    ForEachMember(Attribute(future, "_done_callbacks"), [this](PyObject* callback) {
      FromCallback(callback);
      return Step();
    });
    if (found_) return;
    cpython::ForEachThread(*held_, [&](const PyThreadState* thread) {
      const Frame* frame = cpython::FirstComplete(cpython::TopFrame(thread));
      for (int i = 0; i < kWaiterDepth && frame != nullptr && Step(); ++i) {
        if (WaitsFor(frame, future)) return FromStack(nullptr, frame);
        frame = cpython::CallerOf(frame);
      }
    });
  }

  bool WaitsFor(const Frame* frame, const Ref& future) {
    const Landmark* landmark = LandmarkOf(CodeOf(frame));
    if (landmark == nullptr || landmark->role != kWaiter) return false;
    const Ref awaited = SubjectOf(frame, *landmark);
    bool waits = awaited == future;
    ForEachMember(awaited, [&](const PyObject* member) {
      waits = member == future.get();
      return !waits && Step();
    });
    return waits;
  }

  void FromCallback(PyObject* callback) {
    if (PyObject* task = cpython::TaskWokenBy(callback)) return FromTask(Hold(task), nullptr);
    const Ref function = PyFunction_Check(callback) ? Hold(callback)
                         : PyMethod_Check(callback) ? Hold(PyMethod_GET_FUNCTION(callback))
                                                    : Attribute(Hold(callback), "func");
    const Landmark* landmark = LandmarkOfFunction(function.get());
    if (landmark == nullptr) return;
    const Ref subject = PyMethod_Check(callback)
                            ? Hold(PyMethod_GET_SELF(callback))
                            : cpython::ClosureVariable(function.get(), landmark->variable);
    switch (landmark->role) {
      case kRelay:
        return FromFuture(subject);
      case kGroup:
        return FromTask(Attribute(subject, "_parent_task"), subject.get());
      case kAnyioGroup:
        return FromTask(Attribute(Attribute(subject, "cancel_scope"), "_host_task"), subject.get());
      case kRelease:
        return ForEachMember(Attribute(Hold(callback), "args"), [this](PyObject* waiter) {
          FromFuture(Hold(waiter));
          return false;
        });
      case kStopLoop:
        return FromStack(nullptr, std::exchange(under_loop_, nullptr));
      default:
        return;
    }
  }

  // `task` awaits what we came from, or is inside the task `group` that we came from.
  void FromTask(const Ref& task, const PyObject* group) {
    if (!task || !cpython::IsAsyncioFuture(task.get())) return;
    FoundRequest innermost;
    Ref job;
    // A group opened around the handler, by a server or a connection, is not the request's.
    bool owns_group = group == nullptr;
    for (PyObject* at = cpython::CoroutineOf(task.get()); at != nullptr && Step();) {
      const auto [frame, awaited] = cpython::AwaitOf(at);
      at = awaited;
      if (frame == nullptr) continue;
      if (const Landmark* landmark = LandmarkOf(CodeOf(frame))) {
        if (FoundRequest request = RequestIn(frame, *landmark)) innermost = std::move(request);
        if (landmark->role == kJob) job = SubjectOf(frame, *landmark);
      }
      if (innermost && !owns_group) owns_group = HasVariable(frame, group);
    }
    if (!innermost) return job ? FromJob(job) : FromFuture(task);
    if (owns_group) Offer(std::move(innermost));
  }

  FoundRequest found_;
  int steps_ = kMaxSteps;  // Negative once the search has failed.
  int hops_ = 0;
  // The rest of the stack that runs the event loop whose tasks are being followed.
  const Frame* under_loop_ = nullptr;
  std::optional<cpython::OtherThreadsHeld> held_;
};

}  // namespace

FoundRequest FindRequest(const Frame* top) { return Search().Run(top); }

}  // namespace frametap::capture
