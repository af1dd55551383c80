// The extension module, `frametap._native._agent`.
#include "agent/cpython/python.h"

#include "agent/python/capture_binding.h"
#include "agent/python/condition_binding.h"
#include "agent/python/config_binding.h"
#include "agent/python/frames_binding.h"
#include "agent/python/mismatch_binding.h"
#include "agent/python/path_binding.h"
#include "agent/python/record_binding.h"
#include "agent/python/request_binding.h"
#include "agent/python/runtime_binding.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): CPython names it.
PyMODINIT_FUNC PyInit__agent() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "frametap._native._agent", nullptr, -1};
  frametap::cpython::Ref module(PyModule_Create(&definition));
  if (!module) return nullptr;
  frametap::cpython::DeclareThreadSafe(module.get());
  if (!frametap::python::AddCapture(module.get())) return nullptr;
  if (!frametap::python::AddCondition(module.get())) return nullptr;
  if (!frametap::python::AddConfig(module.get())) return nullptr;
  if (!frametap::python::AddFrames(module.get())) return nullptr;
  if (!frametap::python::AddMismatch(module.get())) return nullptr;
  if (!frametap::python::AddPaths(module.get())) return nullptr;
  if (!frametap::python::AddRecord(module.get())) return nullptr;
  if (!frametap::python::AddRequest(module.get())) return nullptr;
  if (!frametap::python::AddRuntime(module.get())) return nullptr;
  return module.release();
}
