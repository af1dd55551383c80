#include "agent/hook/frame_proxy.h"

#include <array>
#include <atomic>

#include "agent/cpython/variables.h"

namespace frametap::hook {
namespace {

using cpython::Frame;
using cpython::NewRef;

struct FrameProxy {
  PyObject base;
  std::atomic<Frame*> frame;  // Null once expired.
  uint64_t thread_id;
};

PyTypeObject* type = nullptr;

// Null if the caller may not read it. To another thread the frame could end at any moment.
Frame* FrameIn(PyObject* self) {
  const auto* proxy = reinterpret_cast<FrameProxy*>(self);
  if (proxy->thread_id != PyThreadState_GetID(PyThreadState_Get())) return nullptr;
  return proxy->frame.load(std::memory_order_relaxed);
}

PyObject* Code(const Frame* frame) {
  return NewRef(reinterpret_cast<PyObject*>(cpython::CodeOf(frame)));
}

PyObject* Globals(const Frame* frame) { return NewRef(cpython::GlobalsOf(frame)); }
PyObject* Builtins(const Frame* frame) { return NewRef(cpython::BuiltinsOf(frame)); }

PyObject* Locals(const Frame* frame) {
  const PyCodeObject* code = cpython::CodeOf(frame);
  if (!cpython::IsFunction(code) && cpython::NamespaceOf(frame) != nullptr) {
    return NewRef(cpython::NamespaceOf(frame));
  }
  cpython::Ref locals(PyDict_New());
  for (int index = 0; locals && index < cpython::VariableCount(code); ++index) {
    const cpython::Variable variable = cpython::VariableOf(frame, index);
    const cpython::Ref value = variable.Held();
    if (value && PyDict_SetItem(locals.get(), variable.name, value.get()) < 0) return nullptr;
  }
  return locals.release();
}

template <PyObject* (*kPart)(const Frame*)>
PyObject* Get(PyObject* self, void* /*closure*/) {
  if (const Frame* frame = FrameIn(self)) return kPart(frame);
  PyErr_SetString(PyExc_RuntimeError,
                  "a FrameProxy can be read only while its callback runs, and only on that "
                  "thread: keep its f_code or f_locals instead");
  return nullptr;
}

// Never raises, since debuggers and error reporters show whatever they find.
PyObject* Represent(PyObject* self) {
  const Frame* frame = FrameIn(self);
  if (frame == nullptr) return PyUnicode_FromString("<FrameProxy, expired>");
  const PyCodeObject* code = cpython::CodeOf(frame);
  return PyUnicode_FromFormat("<FrameProxy, file %R, line %d, code %U>", code->co_filename,
                              code->co_firstlineno, code->co_name);
}

PyObject* RefuseNew(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "only a callback given to set_eval_frame gets a FrameProxy");
  return nullptr;
}

}  // namespace

PyTypeObject* FrameProxyType() {
  static std::array<PyGetSetDef, 5> parts = {{
      {"f_code", Get<Code>, nullptr, "The code that is about to run."},
      {"f_locals", Get<Locals>, nullptr, "The arguments and free variables, by name."},
      {"f_globals", Get<Globals>, nullptr, "The frame's own globals."},
      {"f_builtins", Get<Builtins>, nullptr, "The frame's own builtins."},
  }};
  std::array<PyType_Slot, 5> slots = {{
      {Py_tp_doc, const_cast<char*>("A view of a frame, valid while its callback runs.")},
      {Py_tp_new, reinterpret_cast<void*>(RefuseNew)},
      {Py_tp_repr, reinterpret_cast<void*>(Represent)},
      {Py_tp_getset, parts.data()},
  }};
  PyType_Spec spec = {"frametap.FrameProxy", sizeof(FrameProxy), 0, Py_TPFLAGS_DEFAULT,
                      slots.data()};
  if (type == nullptr) type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return type;
}

PyObject* NewFrameProxy(PyThreadState* thread, Frame* frame) {
  auto* proxy = PyObject_New(FrameProxy, type);
  if (proxy == nullptr) return nullptr;
  std::construct_at(&proxy->frame, frame);
  proxy->thread_id = PyThreadState_GetID(thread);
  return &proxy->base;
}

void ExpireFrameProxy(PyObject* proxy) {
  reinterpret_cast<FrameProxy*>(proxy)->frame.store(nullptr, std::memory_order_relaxed);
}

}  // namespace frametap::hook
