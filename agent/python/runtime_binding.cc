#include "agent/python/runtime_binding.h"

#include <array>
#include <new>

#include "agent/runtime/agent.h"
#include "proto/host/home.h"
#include "proto/model/option_sources.h"

namespace frametap::python {
namespace {

using cpython::Ref;
using runtime::Agent;

template <void (Agent::*kAction)()>
PyObject* Run(PyObject* /*self*/, PyObject* /*unused*/) try {
  (Agent::Get().*kAction)();
  Py_RETURN_NONE;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

PyObject* AfterForkInChild(PyObject* /*self*/, PyObject* /*unused*/) try {
  const std::string error = Agent::Get().AfterForkInChild();
  if (!error.empty()) PySys_FormatStderr("frametap: off in a forked child: %s\n", error.c_str());
  Py_RETURN_NONE;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// Calls `module.function(*arguments, **keywords)`.
bool Call(const char* module_name, const char* function_name, const Ref& arguments,
          const Ref& keywords) {
  if (!arguments || !keywords) return false;
  const Ref module(PyImport_ImportModule(module_name));
  const Ref function(module ? PyObject_GetAttrString(module.get(), function_name) : nullptr);
  return function && Ref(PyObject_Call(function.get(), arguments.get(), keywords.get()));
}

bool FollowForksAndExit() {
  static std::array<PyMethodDef, 4> handlers = {{
      {"exit", Run<&Agent::Exit>, METH_NOARGS},
      {"before_fork", Run<&Agent::BeforeFork>, METH_NOARGS},
      {"after_fork_in_parent", Run<&Agent::AfterForkInParent>, METH_NOARGS},
      {"after_fork_in_child", AfterForkInChild, METH_NOARGS},
  }};
  const auto handler = [](size_t index) { return PyCFunction_New(&handlers[index], nullptr); };
  static bool following = false;
  following =
      following ||
      (Call("atexit", "register", Ref(Py_BuildValue("(N)", handler(0))), Ref(PyDict_New())) &&
       Call("posix", "register_at_fork", Ref(PyTuple_New(0)),
            Ref(Py_BuildValue("{sNsNsN}", "before", handler(1), "after_in_parent", handler(2),
                              "after_in_child", handler(3)))));
  return following;
}

PyObject* Start(PyObject* /*self*/, PyObject* arguments) try {
  const char* mangled = nullptr;
  PyObject* path = nullptr;
  if (PyArg_ParseTuple(arguments, "sO&", &mangled, PyUnicode_FSConverter, &path) == 0)
    return nullptr;
  const Ref uplink_program(path);
  if (!FollowForksAndExit()) return nullptr;

  std::string error;
  Agent& agent = Agent::Get();
  if (std::optional<Options> options = Demangle(mangled, &error)) {
    error = agent.Start(*std::move(options), PyBytes_AS_STRING(uplink_program.get()));
  }
  if (!error.empty()) return PyErr_Format(PyExc_RuntimeError, "%s", error.c_str());
  // A relative home would be another folder for a child that starts elsewhere.
  return Py_BuildValue("{sssssN}", kParentOptionsVariable, Mangle(agent.options()).c_str(),
                       kUplinkVariable, agent.tree().c_str(), kHomeVariable,
                       PyUnicode_DecodeFSDefault(HomePath().c_str()));
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

PyObject* IsMainInterpreter(PyObject* /*self*/, PyObject* /*unused*/) {
  return PyBool_FromLong(PyInterpreterState_Get() == PyInterpreterState_Main() ? 1 : 0);
}

}  // namespace

bool AddRuntime(PyObject* module) {
  static std::array<PyMethodDef, 4> functions = {
      {{"start", Start, METH_VARARGS},
       {"stop", Run<&Agent::Stop>, METH_NOARGS},
       {"is_main_interpreter", IsMainInterpreter, METH_NOARGS}}};
  return PyModule_AddFunctions(module, functions.data()) == 0 &&
         PyModule_AddStringConstant(module, "version", FRAMETAP_VERSION) == 0;
}

}  // namespace frametap::python
