#include "agent/python/request_binding.h"

#include <array>

#include "agent/capture/request.h"
#include "agent/capture/request_tags.h"
#include "agent/cpython/errors.h"
#include "agent/python/capture_binding.h"

namespace frametap::python {
namespace {

using cpython::Ref;

PyObject* CurrentRequest(PyObject* /*module*/, PyObject* /*unused*/) {
  return NewCapture([](const capture::Policy& policy, std::span<std::byte> out) {
    capture::Secrets secrets;
    return capture::CaptureRequest(policy, secrets, nullptr, out);
  });
}

// Sets the tags to `change(entered)`, which gives the new (merged, entered).
PyObject* ChangeTags(PyObject* /*module*/, PyObject* change) {
  capture::Tags tags = [] {
    const cpython::SavedError saved;
    return capture::TagsFor(capture::FindRequest(nullptr));
  }();
  const Ref changed(PyObject_CallOneArg(change, tags.entered ? tags.entered.get() : Py_None));
  PyObject* merged = nullptr;
  PyObject* entered = nullptr;
  if (!changed || PyArg_Parse(changed.get(), "(O!O)", &PyDict_Type, &merged, &entered) == 0) {
    return nullptr;
  }
  tags.merged = capture::Hold(merged);
  tags.entered = capture::Hold(entered);
  if (!capture::SetTags(tags)) return nullptr;
  Py_RETURN_NONE;
}

}  // namespace

bool AddRequest(PyObject* module) {
  static std::array<PyMethodDef, 3> functions = {{
      {"current_request", CurrentRequest, METH_NOARGS,
       "current_request()\n--\n\nCaptures `@request` as a snapshot taken here would."},
      {"change_tags", ChangeTags, METH_O},
      {},
  }};
  return capture::PrepareTags() && PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
