#include "agent/cpython/monitoring.h"

#include <structmember.h>

#include <array>

#include "agent/cpython/errors.h"

namespace frametap::cpython {
namespace {

// The leanest callable there is: CPython jumps straight to the callback.
struct Callable {
  PyObject base;
  MonitoringCallback callback;
};

PyObject* monitoring = nullptr;
PyObject* disable = nullptr;
PyObject* callable_type = nullptr;

bool Prepare() {
  if (callable_type != nullptr) return true;
  monitoring = kHasMonitoring ? PySys_GetObject("monitoring") : nullptr;
  if (monitoring == nullptr) return false;
  Py_INCREF(monitoring);
  disable = PyObject_GetAttrString(monitoring, "DISABLE");
  static std::array<PyMemberDef, 2> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, callback), READONLY}}};
  std::array<PyType_Slot, 3> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)}, {Py_tp_members, members.data()}}};
  PyType_Spec spec = {"frametap.MonitoringCallback", sizeof(Callable), 0, Py_TPFLAGS_DEFAULT,
                      slots.data()};
  spec.flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  if (disable != nullptr) callable_type = PyType_FromSpec(&spec);
  return callable_type != nullptr;
}

template <typename... Arguments>
bool Call(const char* name, const char* format, Arguments... arguments) {
  const SavedError saved;
  return monitoring != nullptr &&
         Ref(PyObject_CallMethod(monitoring, name, format, arguments...)) != nullptr;
}

}  // namespace

PyObject* Disable() { return disable; }

bool MonitoringTool::Claim(std::initializer_list<Handler> handlers,
                           std::initializer_list<int> ids) {
  if (id_ >= 0) return true;
  const SavedError saved;
  if (!Prepare()) return false;
  for (const int id : ids) {
    if (!Call("use_tool_id", "is", id, "frametap")) continue;
    for (const Handler& handler : handlers) {
      const Ref callable(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(callable_type), 0));
      if (callable) reinterpret_cast<Callable*>(callable.get())->callback = handler.callback;
      if (!callable || !Call("register_callback", "iIO", id, handler.event, callable.get())) {
        Call("free_tool_id", "i", id);
        return false;
      }
      handled_ |= handler.event;
    }
    id_ = id;
    return true;
  }
  return false;
}

void MonitoringTool::Release() {
  if (id_ < 0) return;
  SetEvents(0);
  if (had_local_events_) return;
  for (Events event = 1; event <= handled_; event <<= 1) {
    if ((handled_ & event) != 0) Call("register_callback", "iIO", id_, event, Py_None);
  }
  Call("free_tool_id", "i", id_);
  id_ = -1;
}

bool MonitoringTool::SetEvents(Events events) const {
  return id_ >= 0 && Call("set_events", "iI", id_, events);
}

bool MonitoringTool::SetLocalEvents(PyCodeObject* code, Events events) {
  had_local_events_ = true;
  return id_ >= 0 && Call("set_local_events", "iOI", id_, code, events);
}

void MonitoringTool::RestartEvents() { Call("restart_events", nullptr); }

}  // namespace frametap::cpython
