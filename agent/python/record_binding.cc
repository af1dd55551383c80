#include "agent/python/record_binding.h"

#include <array>
#include <bit>
#include <mutex>
#include <new>
#include <unordered_map>

#include "agent/hook/recording.h"

namespace frametap::python {
namespace {

using cpython::NewRef;
using cpython::Ref;
using hook::Event;
using hook::EventKind;
using hook::Recording;

// An event has 29 bits for its subject, and each event can have its own.
constexpr Py_ssize_t kLargestMaxEvents = 500'000'000;

struct RecordingObject {
  PyObject base;
  Recording* recording;
  PyObject* on_event;  // May be null.
  PyObject* events;    // Null until they are read after the stop.
};

PyTypeObject* event_type = nullptr;
PyTypeObject* recording_type = nullptr;
PyObject* incomplete_error = nullptr;
std::array<PyObject*, 7> kind_names{};
cpython::Mutex events_mutex;

RecordingObject& ObjectOf(PyObject* self) { return *reinterpret_cast<RecordingObject*>(self); }
Recording& RecordingOf(PyObject* self) { return *ObjectOf(self).recording; }

PyObject* NewEvent(const Recording& recording, Event event) {
  const hook::Subject& subject = recording.SubjectOf(event);
  const PyCodeObject* code = subject.code();
  const auto detail_if = [&](bool applies) {
    const std::string& text = subject.detail();
    return applies ? PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")
                   : NewRef(Py_None);
  };
  Ref object(PyStructSequence_New(event_type));
  if (!object) return nullptr;
  Py_ssize_t index = 0;
  bool whole = true;
  for (PyObject* field :
       {NewRef(kind_names[static_cast<size_t>(event.kind)]), NewRef(code->co_name),
        NewRef(code->co_filename), PyLong_FromLong(event.line),
        PyLong_FromLong(code->co_firstlineno), detail_if(hook::IsCEvent(event.kind)),
        detail_if(event.kind == EventKind::kException)}) {
    PyStructSequence_SetItem(object.get(), index++, field);
    whole = whole && field != nullptr;
  }
  return whole ? object.release() : nullptr;
}

// Equal events share an object, so a loop costs a pointer a turn.
PyObject* ListEvents(const Recording& recording) try {
  const size_t count = recording.size();
  // Grown as it is filled, since a finalizer could find a list with holes through `gc`.
  Ref list(PyList_New(0));
  std::unordered_map<uint64_t, Ref> made;
  for (size_t index = 0; list && index < count; ++index) {
    const Event event = recording[index];
    Ref& object = made[std::bit_cast<uint64_t>(event)];
    if (!object) object.reset(NewEvent(recording, event));
    if (!object || PyList_Append(list.get(), object.get()) < 0) return nullptr;
  }
  return list.release();
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

bool CallOnEvent(PyObject* self, Event event) {
  PyObject* object = NewEvent(RecordingOf(self), event);
  if (object == nullptr) return false;
  PyObject* result = PyObject_CallOneArg(ObjectOf(self).on_event, object);
  Py_DECREF(object);
  Py_XDECREF(result);
  return result != nullptr;
}

bool CheckStarted(PyObject* self) {
  if (RecordingOf(self).state() != Recording::State::kNew) return true;
  PyErr_SetString(PyExc_RuntimeError,
                  "this recording has not started: use it in a `with`, or call its start()");
  return false;
}

PyObject* GetPartialEvents(PyObject* self, void* /*closure*/) {
  if (!CheckStarted(self)) return nullptr;
  if (RecordingOf(self).state() == Recording::State::kOn) return ListEvents(RecordingOf(self));
  PyObject*& events = ObjectOf(self).events;
  if (const std::scoped_lock lock(events_mutex); events != nullptr) return NewRef(events);
  Ref list(ListEvents(RecordingOf(self)));
  if (!list) return nullptr;
  const std::scoped_lock lock(events_mutex);
  if (events == nullptr) events = list.release();
  return NewRef(events);
}

const char* Explain(Recording::Gap gap) {
  switch (gap) {
    using enum Recording::Gap;
    case kNone:
      break;
    case kLimit:
      return "there were more than max_events. Raise it, or record less";
    case kNoMemory:
      return "memory ran out. Record less";
    case kTraceFunctionReplaced:
      return "another tool took the thread's trace function. Start that tool first";
    case kLinesTurnedOff:
      return "another tracer turned off a frame's f_trace_lines. Record without that tracer";
    case kProfileFunctionReplaced:
      return "another tool took the thread's profile function. Start that tool first";
    case kListenerErrorDropped:
      return "on_event raised at a return from Cython code, which ignored the exception";
  }
  return nullptr;
}

PyObject* GetEvents(PyObject* self, void* closure) {
  const char* reason = Explain(RecordingOf(self).gap());
  if (reason == nullptr) return GetPartialEvents(self, closure);
  return PyErr_Format(incomplete_error, "events are missing: %s. partial_events has the %zu kept",
                      reason, RecordingOf(self).size());
}

PyObject* GetActive(PyObject* self, void* /*closure*/) {
  return PyBool_FromLong(RecordingOf(self).state() == Recording::State::kOn ? 1 : 0);
}

PyObject* StartRecording(PyObject* self, PyObject* /*unused*/) {
  return RecordingOf(self).Start() ? NewRef(self) : nullptr;
}

PyObject* Stop(PyObject* self, PyObject* /*unused*/) {
  if (!CheckStarted(self)) return nullptr;
  RecordingOf(self).Stop();
  Py_RETURN_NONE;
}

std::array<PyMethodDef, 5> methods = {{
    {"start", StartRecording, METH_NOARGS, "Starts recording this thread. Returns the recording."},
    {"stop", Stop, METH_NOARGS, "Stops recording, from any thread. Does nothing a second time."},
    {"__enter__", StartRecording, METH_NOARGS},
    {"__exit__", Stop, METH_VARARGS},
}};

PyObject* NewRecording(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  int lines = 0;
  int c_calls = 0;
  PyObject* on_event = nullptr;
  Py_ssize_t max_events = 0;
  if (PyArg_ParseTuple(arguments, "ppOn:record", &lines, &c_calls, &on_event, &max_events) == 0) {
    return nullptr;
  }
  const bool listens = on_event != Py_None;
  if (listens && PyCallable_Check(on_event) == 0) {
    return PyErr_Format(PyExc_TypeError, "on_event must be callable or None, not %s",
                        Py_TYPE(on_event)->tp_name);
  }
  if (max_events < 0 || max_events > kLargestMaxEvents) {
    return PyErr_Format(PyExc_ValueError, "max_events must be from 0 to %zd, not %zd",
                        kLargestMaxEvents, max_events);
  }
  Ref self(type->tp_alloc(type, 0));
  if (!self) return nullptr;
  RecordingObject& object = ObjectOf(self.get());
  if (listens) object.on_event = NewRef(on_event);
  try {
    object.recording = new Recording(self.get(), {.wanted = {lines != 0, c_calls != 0},
                                                  .max_events = static_cast<size_t>(max_events),
                                                  .listener = listens ? CallOnEvent : nullptr,
                                                  .own_methods = methods});
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
  return self.release();
}

// There is no tp_clear: as with a tuple, any cycle also runs through something that has one.
int Traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(ObjectOf(self).on_event);
  Py_VISIT(ObjectOf(self).events);
  return 0;
}

void DeallocateRecording(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  delete ObjectOf(self).recording;
  Py_XDECREF(ObjectOf(self).on_event);
  Py_XDECREF(ObjectOf(self).events);
  type->tp_free(self);
  Py_DECREF(type);
}

bool MakeEventType() {
  // In the order of EventKind.
  constexpr std::array kKinds = {"call",   "exception",   "line",    "return",
                                 "c_call", "c_exception", "c_return"};
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    if ((kind_names[kind] = PyUnicode_InternFromString(kKinds[kind])) == nullptr) return false;
  }
  static std::array<PyStructSequence_Field, 8> fields = {{
      {"kind", "call, line, return, exception, c_call, c_return or c_exception."},
      {"name", "The name of the Python or Cython function that was running."},
      {"file", "That function's file."},
      {"line", "The line that it was at."},
      {"first_line", "The line where its definition starts."},
      {"callee", "For the three C kinds, the C function's name; else None."},
      {"exception", "For an exception, the name of its type; else None."},
  }};
  static PyStructSequence_Desc description = {"frametap.Event", "One trace event.", fields.data(),
                                              fields.size() - 1};
  event_type = PyStructSequence_NewType(&description);
  return event_type != nullptr;
}

bool MakeRecordingType() {
  static std::array<PyGetSetDef, 4> attributes = {{
      {"events", GetEvents, nullptr, "Every event so far. Raises if any is missing."},
      {"partial_events", GetPartialEvents, nullptr, "The events kept, even if some are missing."},
      {"active", GetActive, nullptr, "Whether it has started and not stopped."},
  }};
  std::array<PyType_Slot, 7> slots = {{
      {Py_tp_doc, const_cast<char*>("The trace events of one thread. `record` makes one.")},
      {Py_tp_new, reinterpret_cast<void*>(NewRecording)},
      {Py_tp_dealloc, reinterpret_cast<void*>(DeallocateRecording)},
      {Py_tp_traverse, reinterpret_cast<void*>(Traverse)},
      {Py_tp_methods, methods.data()},
      {Py_tp_getset, attributes.data()},
  }};
  PyType_Spec spec = {"frametap.Recording", sizeof(RecordingObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots.data()};
  incomplete_error =
      PyErr_NewExceptionWithDoc("frametap.IncompleteRecording", "A recording has missed events.",
                                PyExc_RuntimeError, nullptr);
  if (incomplete_error == nullptr) return false;
  recording_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return recording_type != nullptr;
}

PyObject* LoadRecord(PyObject* module, PyObject* /*unused*/) {
  if (recording_type == nullptr && !(MakeEventType() && MakeRecordingType())) return nullptr;
  for (PyTypeObject* type :
       {event_type, recording_type, reinterpret_cast<PyTypeObject*>(incomplete_error)}) {
    if (PyModule_AddType(module, type) < 0) return nullptr;
  }
  Py_RETURN_NONE;
}

}  // namespace

bool AddRecord(PyObject* module) {
  static std::array<PyMethodDef, 2> functions = {{{"load_record", LoadRecord, METH_NOARGS}}};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
