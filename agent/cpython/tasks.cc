#include "agent/cpython/tasks.h"

#include <atomic>
#include <cstring>
#include <string_view>

#include "agent/cpython/native_objects.h"
#include "agent/cpython/objects.h"

namespace frametap::cpython {
namespace {

// The first fields of two types that no public header declares, the same on every supported
// CPython.
struct Future {
  PyObject head;
  PyObject* loop;
  PyObject* first_callback;
  PyObject* first_context;
  PyObject* callbacks;
};

struct Context {
  PyObject head;
  PyObject* previous;
};

bool IsNamed(const PyTypeObject* type, std::string_view name) {
  return IsNative(type) && type->tp_name == name;
}

// Coroutines and asynchronous generators begin as generators do.
const Frame* FrameOf(PyObject* generator) {
#if PY_VERSION_HEX < 0x030B0000
  return As<PyGenObject>(generator).gi_frame;
#else
  return reinterpret_cast<const Frame*>(&As<PyGenObject>(generator).gi_iframe);
#endif
}

// A name in the C module, or null if asyncio has not been imported.
Ref AsyncioName(std::string_view name) {
  const auto find = [](PyObject* dict, std::string_view key) {
    const ObjectLock lock(dict);
    PyObject* value = lock ? FindEntry(DictEntries(dict), key) : nullptr;
    return Ref(value != nullptr ? NewRef(value) : nullptr);
  };
  static std::atomic<PyObject*> module = nullptr;  // Kept for good.
  if (module == nullptr) {
    PyObject* modules = PySys_GetObject("modules");
    Ref found = modules != nullptr && PyDict_Check(modules) ? find(modules, "_asyncio") : nullptr;
    if (!found || !PyModule_Check(found.get())) return nullptr;
    module = found.release();
  }
  return find(PyModule_GetDict(module), name);
}

#if PY_VERSION_HEX >= 0x030E0000
Ref CallAsyncio(std::string_view name) {
  const Ref function = AsyncioName(name);
  if (!function || !PyCFunction_Check(function.get())) return nullptr;
  return Ref(PyObject_CallNoArgs(function.get()));
}

bool IsLoopRunning() {
  const Ref loop = CallAsyncio("_get_running_loop");
  return loop && loop.get() != Py_None;
}
#endif

bool Runs(PyObject* task, const Frame* root) {
  PyObject* coroutine = IsAsyncioFuture(task) ? CoroutineOf(task) : nullptr;
  return coroutine != nullptr && FrameOf(coroutine) == root;
}

}  // namespace

Ref NativeAttribute(PyObject* object, const char* name) {
  const PyGetSetDef* entry = Py_TYPE(object)->tp_getset;
  for (; entry != nullptr && entry->name != nullptr; ++entry) {
    if (std::strcmp(entry->name, name) == 0) return Ref(entry->get(object, entry->closure));
  }
  return nullptr;
}

Await AwaitOf(PyObject* awaitable) {
  const char* link = PyCoro_CheckExact(awaitable)       ? "cr_await"
                     : PyGen_CheckExact(awaitable)      ? "gi_yieldfrom"
                     : PyAsyncGen_CheckExact(awaitable) ? "ag_await"
                                                        : nullptr;
  if (link == nullptr) {
    const PyTypeObject* type = Py_TYPE(awaitable);
    const bool wraps = IsNamed(type, "async_generator_asend") || IsNamed(type, "anext_awaitable") ||
                       IsNamed(type, "async_generator_athrow") ||
                       IsNamed(type, "coroutine_wrapper");
    return {nullptr, wraps ? As<Holder>(awaitable).held : nullptr};
  }
  const Frame* frame = FrameOf(awaitable);
  if (frame == nullptr || !IsSuspended(frame)) return {};
  return {frame, NativeAttribute(awaitable, link).get()};  // The frame holds it too.
}

bool IsAsyncioFuture(PyObject* object) {
  for (const PyTypeObject* type = Py_TYPE(object); type != nullptr; type = type->tp_base) {
    if (IsNamed(type, "_asyncio.Future")) return true;
  }
  return false;
}

// Where a task keeps its coroutine varies, but it shows the garbage collector that one first.
PyObject* CoroutineOf(PyObject* future) {
  const PyTypeObject* type = Py_TYPE(future);
  while (!IsNative(type)) type = type->tp_base;
  if (!IsNamed(type, "_asyncio.Task")) return nullptr;
  PyObject* coroutine = nullptr;
  const visitproc visit = [](PyObject* object, void* found) {
    if (!PyCoro_CheckExact(object)) return 0;
    *static_cast<PyObject**>(found) = object;
    return 1;
  };
  type->tp_traverse(future, visit, static_cast<void*>(&coroutine));
  return coroutine;
}

Ref TaskRunning(const Frame* root) {
#if PY_VERSION_HEX >= 0x030E0000
  Ref task = IsLoopRunning() ? CallAsyncio("current_task") : nullptr;
  return task && Runs(task.get(), root) ? std::move(task) : nullptr;
#else
  const Ref tasks = AsyncioName("_current_tasks");  // One for each loop that is in a task.
  if (!tasks || !PyDict_Check(tasks.get())) return nullptr;
  Ref found;
  ForEachEntry(DictEntries(tasks.get()), [&](PyObject* /*loop*/, PyObject* task) {
    if (Runs(task, root)) found.reset(NewRef(task));
    return !found;
  });
  return found;
#endif
}

DoneCallbacks DoneCallbacksOf(PyObject* future) {
  const auto& fields = As<Future>(future);
  if (fields.callbacks == nullptr || !PyList_Check(fields.callbacks))
    return {fields.first_callback};
  return {fields.first_callback, SequenceItems(fields.callbacks)};
}

PyObject* TaskWokenBy(PyObject* callback) {
#if PY_VERSION_HEX < 0x030A0000
  if (IsNamed(Py_TYPE(callback), "TaskWakeupMethWrapper")) return As<Holder>(callback).held;
#endif
  if (!PyCFunction_Check(callback)) return nullptr;
  const auto& function = As<PyCFunctionObject>(callback);
  return std::strcmp(function.m_ml->ml_name, "task_wakeup") == 0 ? function.m_self : nullptr;
}

Ref ClosureVariable(PyObject* function, const char* name) {
  PyObject* cells = PyFunction_GET_CLOSURE(function);
  if (cells == nullptr) return nullptr;
  const auto* code = reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(function));
#if PY_VERSION_HEX < 0x030B0000
  const auto all_names = SequenceItems(code->co_freevars);
#else
  const auto all_names = SequenceItems(code->co_localsplusnames);
#endif
  const auto names = all_names.last(PyTuple_GET_SIZE(cells));
  for (size_t i = 0; i < names.size(); ++i) {
    if (IsString(names[i], name)) return Ref(PyCell_Get(PyTuple_GET_ITEM(cells, i)));
  }
  return nullptr;
}

bool CameWithThread([[maybe_unused]] PyObject* variable, [[maybe_unused]] PyObject* value) {
#if PY_VERSION_HEX >= 0x030E0000
  PyObject* const current = PyThreadState_Get()->context;
  if (current == nullptr) return false;
  PyObject* first = current;
  while (As<Context>(first).previous != nullptr) first = As<Context>(first).previous;
  // A later context was handed over with a job, unless it is a task's copy of the first.
  if (first != current && !IsLoopRunning()) return false;
  return PySequence_Contains(first, variable) == 1 &&
         Ref(PyObject_GetItem(first, variable)).get() == value;
#else
  return false;
#endif
}

}  // namespace frametap::cpython
