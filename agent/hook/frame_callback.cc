// Nothing that is live across Python code may have a destructor: at exit CPython ends a daemon
// thread by unwinding it, without the GIL.
#include "agent/hook/frame_callback.h"

#include <mutex>
#include <utility>

#include "agent/cpython/substitution.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/evaluator_chain.h"
#include "agent/hook/frame_proxy.h"
#include "agent/hook/stack_guard.h"

namespace frametap::hook {
namespace {

using cpython::Frame;
using cpython::NewRef;
using cpython::Ref;

struct ThisThread {
  // Both are borrowed. The thread state's dict owns the capsule, and the capsule the callback.
  PyObject* capsule;
  PyObject* callback;
  // Callbacks, and calls with `disable_eval_frame`, that are under way.
  int muted;
  // Code that is about to run in place of other code, and so is not to be offered.
  const PyCodeObject* substitute;
};

constinit thread_local ThisThread here{};

constexpr const char* kCapsuleName = "frametap.set_eval_frame";
PyObject* code_name = nullptr;
PyObject* disable_name = nullptr;

struct Answer {
  PyObject* code = nullptr;  // Owned. Null stands for the frame's own.
  bool mutes_callees = false;
};

bool Read(PyObject* reply, Answer& answer) {
  if (reply == Py_None) return true;
  PyObject* disable = PyObject_GetAttr(reply, disable_name);
  const int mutes = disable != nullptr ? PyObject_IsTrue(disable) : -1;
  Py_XDECREF(disable);
  Ref code(mutes >= 0 ? PyObject_GetAttr(reply, code_name) : nullptr);
  if (!code) {
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return false;
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError,
                 "a frame callback must return None, or an object with `code` and "
                 "`disable_eval_frame` such as a CustomCode, not %s",
                 Py_TYPE(reply)->tp_name);
    return false;
  }
  answer.mutes_callees = mutes != 0;
  if (code.get() == Py_None) return true;
  if (!PyCode_Check(code.get())) {
    PyErr_Format(PyExc_TypeError,
                 "`code` must be None or a code object, such as a function's __code__, not %s",
                 Py_TYPE(code.get())->tp_name);
    return false;
  }
  answer.code = code.release();
  return true;
}

bool Ask(PyThreadState* thread, Frame* frame, Answer& answer) {
  PyObject* proxy = NewFrameProxy(thread, frame);
  if (proxy == nullptr) return false;
  PyObject* callback = NewRef(here.callback);  // It may replace itself.
  ++here.muted;
  PyObject* reply = PyObject_CallOneArg(callback, proxy);
  ExpireFrameProxy(proxy);
  const bool answered = reply != nullptr && Read(reply, answer);
  Py_XDECREF(reply);
  Py_DECREF(proxy);
  Py_DECREF(callback);
  --here.muted;
  return answered;
}

[[gnu::noinline]] PyObject* Offer(PyThreadState* thread, Frame* frame) {
  Answer answer;
  if (!Ask(thread, frame, answer)) {
    cpython::Discard(thread, frame);
    return nullptr;
  }
  const PyCodeObject* original = cpython::CodeOf(frame);
  auto* code = reinterpret_cast<PyCodeObject*>(answer.code);
  // A generator's body runs in pieces, of which only the first could be muted, and only
  // before 3.11.
  const int mutes = answer.mutes_callees && !cpython::IsResumable(original) ? 1 : 0;
  here.muted += mutes;
  PyObject* result = nullptr;
  if (code == nullptr || code == original) {
    result = next_evaluator[kCallbackLayer](thread, frame, 0);
  } else {
    here.substitute = code;
    result = cpython::Substitute(thread, frame, code);
    here.substitute = nullptr;
  }
  here.muted -= mutes;
  Py_XDECREF(answer.code);
  return result;
}

PyObject* EvaluateOffering(PyThreadState* thread, Frame* frame, int throwing) {
  const bool is_substitute = here.substitute == cpython::CodeOf(frame);
  if (is_substitute) here.substitute = nullptr;
  if (IsPastStackGuard(thread)) [[unlikely]] {
    SwitchToMonitoring();  // As the call layer would have, had the frame reached it.
    return EvaluateUnhooked(thread, frame, throwing);
  }
  if (here.callback == nullptr || here.muted > 0 || is_substitute || throwing != 0 ||
      !cpython::IsFresh(frame)) {
    return next_evaluator[kCallbackLayer](thread, frame, throwing);
  }
  return Offer(thread, frame);
}

void CountCallbacks(int change) {
  static cpython::Mutex mutex;
  static int count = 0;
  const std::scoped_lock lock(mutex);
  const bool was_on = count > 0;
  count += change;
  if (was_on != (count > 0)) SetLayer(kCallbackLayer, was_on ? nullptr : EvaluateOffering);
}

// After a fork and at exit, this runs on another thread than the capsule's.
void DropCallback(PyObject* capsule) {
  if (here.capsule == capsule) here.capsule = here.callback = nullptr;
  CountCallbacks(-1);
  Py_DECREF(static_cast<PyObject*>(PyCapsule_GetPointer(capsule, kCapsuleName)));
}

}  // namespace

bool PrepareFrameCallbacks() {
  if (code_name == nullptr) code_name = PyUnicode_InternFromString("code");
  if (disable_name == nullptr) disable_name = PyUnicode_InternFromString("disable_eval_frame");
  return code_name != nullptr && disable_name != nullptr && FrameProxyType() != nullptr;
}

PyObject* SetFrameCallback(PyObject* callback) {
  PyObject* owner = PyThreadState_GetDict();
  if (owner == nullptr) return PyErr_NoMemory();
  Ref previous(NewRef(here.callback != nullptr ? here.callback : Py_None));
  if (callback == previous.get()) return previous.release();
  if (callback == Py_None) {
    return PyDict_DelItemString(owner, kCapsuleName) == 0 ? previous.release() : nullptr;
  }
  const Ref capsule(PyCapsule_New(callback, kCapsuleName, DropCallback));
  if (!capsule) return nullptr;
  Py_INCREF(callback);
  CountCallbacks(1);
  if (PyDict_SetItemString(owner, kCapsuleName, capsule.get()) < 0) return nullptr;
  here.capsule = capsule.get();
  here.callback = callback;
  return previous.release();
}

}  // namespace frametap::hook
