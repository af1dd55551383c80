#include "agent/hook/trace_source.h"

#include <mutex>

#include "agent/cpython/monitoring.h"
#include "agent/cpython/threads.h"
#include "agent/cpython/trace_function.h"
#include "agent/hook/recording.h"

namespace frametap::hook {
namespace {

using enum EventKind;

const char* CFunctionName(PyObject* function) {
  return PyCFunction_Check(function) ? reinterpret_cast<PyCFunctionObject*>(function)->m_ml->ml_name
                                     : nullptr;
}

int OnTraceEvent(PyFrameObject* object, int what, PyObject* argument) {
  const auto kind = static_cast<EventKind>(what);
  if (!IsEventWanted(kind)) return 0;
  const cpython::Frame* frame = cpython::FrameOf(object);
  Occurrence occurrence = {
      .kind = kind,
      .code = cpython::CodeOf(frame),
      .frame = frame == cpython::TopFrame(PyThreadState_Get()) ? frame : nullptr,
      .line = cpython::TracedLineOf(object)};
  if (IsCEvent(kind)) {
    occurrence.detail = CFunctionName(argument);
  } else if (kind == kException) {
    occurrence.detail = Py_TYPE(PyTuple_GET_ITEM(argument, 1))->tp_name;
  }
  return DeliverOccurrence(occurrence) ? 0 : -1;
}

// The function that a profile function would be told of; null for any other callable.
const char* CalleeName(PyObject* callable, PyObject* first_argument) {
  if (PyMethod_Check(callable)) callable = PyMethod_GET_FUNCTION(callable);
  if (!Py_IS_TYPE(callable, &PyMethodDescr_Type)) return CFunctionName(callable);
  if (PyObject_TypeCheck(first_argument, PyDescr_TYPE(callable)) == 0) return nullptr;
  return reinterpret_cast<PyMethodDescrObject*>(callable)->d_method->ml_name;
}

int ToInt(PyObject* number) { return static_cast<int>(PyLong_AsLong(number)); }

Occurrence Locate(EventKind kind, PyObject* const* arguments) {
  return {kind, reinterpret_cast<PyCodeObject*>(arguments[0]),
          cpython::MonitoredFrame(PyThreadState_Get(), arguments)};
}

PyObject* Deliver(const Occurrence& occurrence) {
  return DeliverOccurrence(occurrence) ? cpython::Continue() : nullptr;
}

template <EventKind kKind>
PyObject* OnEvent(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                  PyObject* /*keywords*/) {
  // Any extension can fire an event, and with anything for code.
  if (!IsEventWanted(kKind) || !PyCode_Check(arguments[0])) return cpython::Continue();
  Occurrence occurrence = Locate(kKind, arguments);
  if (kKind == kLine) {
    occurrence.line = ToInt(arguments[1]);
  } else if (occurrence.frame != nullptr) {
    occurrence.offset = cpython::TracedOffsetOf(occurrence.frame);
  } else {
    occurrence.offset = 2 * ToInt(arguments[1]);  // Cython counts in instructions.
  }
  if (kKind == kException) occurrence.detail = Py_TYPE(arguments[2])->tp_name;
  if (IsCEvent(kKind)) {
    occurrence.detail = CalleeName(arguments[2], arguments[3]);
    if (occurrence.detail == nullptr) return cpython::Continue();
  }
  return Deliver(occurrence);
}

// A tracer gets a line event for each turn of a loop, even one that stays on its line.
PyObject* OnJump(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                 PyObject* /*keywords*/) {
  const int from = ToInt(arguments[1]);
  const int to = ToInt(arguments[2]);
  if (to > from || !IsEventWanted(kLine) || !PyCode_Check(arguments[0])) return cpython::Continue();
  Occurrence occurrence = Locate(kLine, arguments);
  occurrence.offset = to;
  occurrence.jumped_from = from;
  return Deliver(occurrence);
}

// Adds or takes away one user of the tool. False if the tool cannot serve them all.
bool CountMonitors(WantedEvents wanted, int change) {
  namespace py = cpython;
  static py::Mutex mutex;
  static py::MonitoringTool tool;
  static int users = 0;
  static int line_users = 0;
  static int c_call_users = 0;
  const std::scoped_lock lock(mutex);
  users += change;
  line_users += wanted.lines ? change : 0;
  c_call_users += wanted.c_calls ? change : 0;
  if (users == 0) {
    tool.Release();
    return true;
  }
  const py::Events events = py::kPyStart | py::kPyResume | py::kPyThrow | py::kPyReturn |
                            py::kPyYield | py::kPyUnwind | py::kRaise | py::kStopIteration |
                            (line_users > 0 ? py::kLine | py::kJump : 0) |
                            (c_call_users > 0 ? py::kCall : 0);
  // 3 and 4 are left for the agent. 5 is meant for optimisers, and 2 for profilers.
  return tool.Claim({{py::kPyStart, OnEvent<kCall>},
                     {py::kPyResume, OnEvent<kCall>},
                     {py::kPyThrow, OnEvent<kCall>},
                     {py::kPyReturn, OnEvent<kReturn>},
                     {py::kPyYield, OnEvent<kReturn>},
                     {py::kPyUnwind, OnEvent<kReturn>},
                     {py::kRaise, OnEvent<kException>},
                     {py::kStopIteration, OnEvent<kException>},
                     {py::kLine, OnEvent<kLine>},
                     {py::kJump, OnJump},
                     {py::kCall, OnEvent<kCCall>},
                     {py::kCReturn, OnEvent<kCReturn>},
                     {py::kCRaise, OnEvent<kCException>}},
                    {5, 2}) &&
         tool.SetEvents(events);
}

}  // namespace

bool OpenTraceSource(WantedEvents wanted) {
  if constexpr (cpython::kHasTraceFunction) {
    if (cpython::StartTracing(cpython::kRecordingClient, OnTraceEvent)) return true;
    PyErr_SetString(PyExc_RuntimeError,
                    "cannot record: let audit hooks allow sys.settrace and sys.setprofile");
  } else {
    if (CountMonitors(wanted, 1)) return true;
    CountMonitors(wanted, -1);
    PyErr_SetString(PyExc_RuntimeError,
                    "cannot record: free sys.monitoring's tool id 5 or 2, and let audit hooks "
                    "allow sys.monitoring.register_callback");
  }
  return false;
}

void CloseTraceSource(WantedEvents wanted) {
  if constexpr (cpython::kHasTraceFunction) {
    cpython::StopTracing(cpython::kRecordingClient);
  } else {
    CountMonitors(wanted, -1);
  }
}

}  // namespace frametap::hook
