#include "agent/cpython/trace_function.h"

#if PY_VERSION_HEX < 0x030A0000
#define Py_BUILD_CORE
#undef HAVE_STD_ATOMIC  // <stdatomic.h> is not for C++20. The layout is the same without it.
#include <internal/pycore_interp.h>
#undef Py_BUILD_CORE
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "agent/cpython/errors.h"

namespace frametap::cpython {
namespace {

enum Slot : uint8_t { kTrace, kProfile };

struct Client {
  TraceFunction function;
  uint32_t starts;
};

struct Clients {
  std::array<Client, kTraceClientCount> each;
  uint32_t starts;
  TraceGaps gaps;
};

constinit thread_local Clients clients{};

// Each C function that the application has had in a slot gets a relay of its own, for good. So a
// relay's address says what is behind it, and other tools can save it, call it and put it back.
// The first has nothing behind it. Every tracer written in Python is the same C function.
constexpr size_t kRelayCount = 16;
constinit std::array<std::array<Py_tracefunc, kRelayCount>, 2> behind{};

template <Slot kSlot>
int Dispatch(size_t relay, PyObject* object, PyFrameObject* frame, int what, PyObject* argument);

template <Slot kSlot, size_t kIndex>
int Relay(PyObject* object, PyFrameObject* frame, int what, PyObject* argument) {
  return Dispatch<kSlot>(kIndex, object, frame, what, argument);
}

template <size_t... kIndex>
constexpr auto MakeRelays(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{std::array<Py_tracefunc, kRelayCount>{Relay<kTrace, kIndex>...},
                    std::array<Py_tracefunc, kRelayCount>{Relay<kProfile, kIndex>...}};
}

constexpr auto kRelays = MakeRelays(std::make_index_sequence<kRelayCount>());

Py_tracefunc& FunctionIn(PyThreadState* thread, Slot slot) {
  return slot == kTrace ? thread->c_tracefunc : thread->c_profilefunc;
}

// kRelayCount if something else is in the slot.
size_t RelayIn(PyThreadState* thread, Slot slot) {
  return std::ranges::find(kRelays[slot], FunctionIn(thread, slot)) - kRelays[slot].begin();
}

#if PY_VERSION_HEX < 0x030C0000

bool Put(PyThreadState* thread, Slot slot, Py_tracefunc function) {
#if PY_VERSION_HEX < 0x030A0000
  if (slot == kTrace) {
    thread->interp->ceval.tracing_possible +=
        static_cast<int>(function != nullptr) - static_cast<int>(thread->c_tracefunc != nullptr);
  }
  int& use_tracing = thread->use_tracing;
#else
  auto& use_tracing = thread->cframe->use_tracing;
#endif
  FunctionIn(thread, slot) = function;
  constexpr int kOn = PY_VERSION_HEX < 0x030B0000 ? 1 : 255;
  const bool any = thread->c_tracefunc != nullptr || thread->c_profilefunc != nullptr;
  use_tracing = any && thread->tracing == 0 ? kOn : 0;
  return true;
}

#elif PY_VERSION_HEX < 0x030D0000

bool Put(PyThreadState* thread, Slot slot, Py_tracefunc function) {
  if (function != nullptr && FunctionIn(thread, slot) != nullptr) {
    FunctionIn(thread, slot) = function;
    return true;
  }
  const SavedError saved;
  PyThreadState_EnterTracing(thread);  // An audit hook's own events would bring us back here.
  const int status = slot == kTrace ? _PyEval_SetTrace(thread, function, thread->c_traceobj)
                                    : _PyEval_SetProfile(thread, function, thread->c_profileobj);
  PyThreadState_LeaveTracing(thread);
  return status == 0;
}

#else

bool Put(PyThreadState* /*thread*/, Slot /*slot*/, Py_tracefunc /*function*/) { return false; }

#endif

// Puts a relay in front of what is in the slot, which is not one.
bool Take(PyThreadState* thread, Slot slot) {
  const Py_tracefunc theirs = FunctionIn(thread, slot);
  for (size_t relay = theirs == nullptr ? 0 : 1; relay < kRelayCount; ++relay) {
    if (behind[slot][relay] == nullptr) behind[slot][relay] = theirs;
    if (behind[slot][relay] == theirs) return Put(thread, slot, kRelays[slot][relay]);
  }
  return false;
}

void CountGap(Slot slot) { ++(slot == kTrace ? clients.gaps.calls : clients.gaps.c_calls); }

// `in_time` means that the slot can have had no event since it was last known to be ours.
bool Keep(PyThreadState* thread, Slot slot, bool in_time) {
  if (RelayIn(thread, slot) < kRelayCount) [[likely]]
    return true;
  const bool taken = Take(thread, slot);
  if (!taken || !in_time) CountGap(slot);
  return taken;
}

void GiveBack(PyThreadState* thread) {
  for (const Slot slot : {kTrace, kProfile}) {
    if (const size_t relay = RelayIn(thread, slot); relay < kRelayCount) {
      Put(thread, slot, behind[slot][relay]);
    }
  }
}

template <Slot kSlot>
int Dispatch(size_t relay, PyObject* object, PyFrameObject* frame, int what, PyObject* argument) {
  PyThreadState* thread = PyThreadState_Get();
  const Py_tracefunc theirs = behind[kSlot][relay];
  const Clients& ours = clients;
  // Otherwise a tool that is behind a later relay is calling the one that it found.
  if (FunctionIn(thread, kSlot) == kRelays[kSlot][relay]) {
    if (ours.starts == 0) {
      GiveBack(thread);  // A tool has put back what it once saved.
    } else {
      // `sys.settrace` is a C call, so the profile function runs straight after it.
      Keep(thread, kSlot == kTrace ? kProfile : kTrace, what == PyTrace_C_RETURN);
    }
    if (kSlot == kTrace && frame->f_trace_lines == 0) ++clients.gaps.lines;
    const bool is_c_event = what >= PyTrace_C_CALL && what <= PyTrace_C_RETURN;
    if (kSlot == kTrace ? what != PyTrace_OPCODE : is_c_event) {
      for (const Client& client : ours.each) {
        if (client.starts > 0 && client.function(frame, what, argument) < 0) return -1;
      }
    }
    // A client may have run code that changed the application's function, and freed `object`.
    const PyObject* now = kSlot == kTrace ? thread->c_traceobj : thread->c_profileobj;
    if (now != object) relay = 0;
  }
  const int status = relay == 0 ? 0 : theirs(object, frame, what, argument);
  if (ours.starts > 0) {
    Keep(thread, kTrace, true);
    Keep(thread, kProfile, true);
  }
  return status;
}

}  // namespace

bool StartTracing(TraceClient client, TraceFunction function) {
  PyThreadState* thread = PyThreadState_Get();
  const bool first = clients.starts == 0;
  if (!Keep(thread, kTrace, first) || !Keep(thread, kProfile, first)) {
    if (first) GiveBack(thread);
    return false;
  }
  clients.each[client].function = function;
  ++clients.each[client].starts;
  ++clients.starts;
  return true;
}

void StopTracing(TraceClient client) {
  PyThreadState* thread = PyThreadState_Get();
  for (const Slot slot : {kTrace, kProfile}) {
    if (RelayIn(thread, slot) == kRelayCount) CountGap(slot);
  }
  --clients.each[client].starts;
  if (--clients.starts == 0) GiveBack(thread);
}

TraceGaps TraceGapsSoFar() { return clients.gaps; }

}  // namespace frametap::cpython
