#include "agent/python/frames_binding.h"

#include <array>

#include "agent/hook/frame_callback.h"
#include "agent/hook/frame_proxy.h"

namespace frametap::python {
namespace {

PyObject* SetEvalFrame(PyObject* /*module*/, PyObject* callback) {
  if (callback != Py_None && PyCallable_Check(callback) == 0) {
    return PyErr_Format(PyExc_TypeError,
                        "set_eval_frame takes a callable, or None to switch it off, not %s",
                        Py_TYPE(callback)->tp_name);
  }
  return hook::SetFrameCallback(callback);
}

PyObject* Load(PyObject* module, PyObject* /*unused*/) {
  static std::array<PyMethodDef, 2> functions = {{
      {"set_eval_frame", SetEvalFrame, METH_O,
       "set_eval_frame($module, callback, /)\n--\n\n"
       "Calls `callback(FrameProxy)` before each frame that this thread starts.\n\n"
       "The callback returns None to let the frame run, or a CustomCode. Passing None switches\n"
       "it off. Returns the thread's previous callback, or None."},
  }};
  if (!hook::PrepareFrameCallbacks() || PyModule_AddType(module, hook::FrameProxyType()) < 0 ||
      PyModule_AddFunctions(module, functions.data()) < 0) {
    return nullptr;
  }
  Py_RETURN_NONE;
}

}  // namespace

bool AddFrames(PyObject* module) {
  static std::array<PyMethodDef, 2> functions = {{{"load_frames", Load, METH_NOARGS}}};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
