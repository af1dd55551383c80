// Line numbers of code and of tracebacks. Needs the GIL; runs no application code.
#pragma once

#include "agent/cpython/frames.h"

#include <vector>

namespace frametap::cpython {

// The lines for which the code raises line events, ascending. Those of nested code are not in it.
std::vector<int> LinesOf(PyCodeObject* code);

// Where the frame stands in its code, in bytes.
inline int OffsetOf(Frame* frame) {
#if PY_VERSION_HEX < 0x030A0000
  return frame->f_lasti;
#elif PY_VERSION_HEX < 0x030B0000
  return 2 * frame->f_lasti;
#elif PY_VERSION_HEX < 0x030C0000
  return 2 * _PyInterpreterFrame_LASTI(frame);
#else
  return PyUnstable_InterpreterFrame_GetLasti(frame);
#endif
}

// The traceback of an exception instance, borrowed; or null.
inline PyTracebackObject* TracebackOf(PyObject* exception) {
  PyObject* traceback = reinterpret_cast<PyBaseExceptionObject*>(exception)->traceback;
  return traceback != nullptr && PyTraceBack_Check(traceback)
             ? reinterpret_cast<PyTracebackObject*>(traceback)
             : nullptr;
}

}  // namespace frametap::cpython
