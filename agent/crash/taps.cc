#include "agent/crash/report.h"

#include "agent/crash/taps.h"

#include <climits>
#include <utility>

#include "agent/cpython/builtin_tap.h"
#include "agent/cpython/objects.h"
#include "agent/crash/signal_stack.h"

namespace frametap::crash {
namespace {

using buffer::Farewell;
using cpython::BuiltinTap;

constinit BuiltinTap exit_tap;
constinit BuiltinTap execv_tap;
constinit BuiltinTap execve_tap;
constinit BuiltinTap thread_tap;

// Returns the farewell that was there before.
Farewell Announce(Farewell farewell, int exit_code = 0) {
  const Report report;
  if (report.writer() == nullptr) return Farewell::kNone;
  buffer::Ending& ending = report.writer()->header().ending;
  ending.exit_code = exit_code;
  const Farewell before = ending.farewell.exchange(farewell);
  if (farewell == Farewell::kExit) report.writer()->WaitForDelivery();
  return before;
}

PyObject* Exit(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  // Any other call raises, or runs application code first.
  if (count == 1 && names == nullptr && PyLong_Check(arguments[0])) {
    const int64_t code = cpython::SmallInt(arguments[0]).value_or(INT64_MAX);
    if (std::in_range<int>(code)) Announce(Farewell::kExit, static_cast<int>(code & UCHAR_MAX));
  }
  return exit_tap.original<decltype(Exit)>()(self, arguments, count, names);
}

template <BuiltinTap& kTap, typename... Arguments>
PyObject* Exec(Arguments... arguments) {
  const Farewell before = Announce(Farewell::kExec);
  PyObject* failure = kTap.original<PyObject*(Arguments...)>()(arguments...);
  Announce(before);
  return failure;
}

// `threading` calls this first thing in each new thread.
PyObject* GetNativeId(PyObject* self, PyObject* unused) {
  EnsureSignalStack();
  return thread_tap.original<decltype(GetNativeId)>()(self, unused);
}

template <typename Function>
auto Untyped(Function* function) {
  return reinterpret_cast<void (*)()>(function);
}

}  // namespace

void InstallTaps() {
  constexpr int kKeywords = METH_FASTCALL | METH_KEYWORDS;
  exit_tap.Install("posix", "_exit", kKeywords, Untyped(Exit));
  execv_tap.Install("posix", "execv", METH_FASTCALL,
                    Untyped(Exec<execv_tap, PyObject*, PyObject* const*, Py_ssize_t>));
  execve_tap.Install("posix", "execve", kKeywords,
                     Untyped(Exec<execve_tap, PyObject*, PyObject* const*, Py_ssize_t, PyObject*>));
  thread_tap.Install("_thread", "get_native_id", METH_NOARGS, Untyped(GetNativeId));
}

void RemoveTaps() {
  for (BuiltinTap* tap : {&exit_tap, &execv_tap, &execve_tap, &thread_tap}) tap->Remove();
}

}  // namespace frametap::crash
