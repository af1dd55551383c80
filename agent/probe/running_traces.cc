#include "agent/probe/running_traces.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "agent/cpython/objects.h"
#include "agent/hook/functions.h"
#include "agent/probe/probed_call.h"

namespace frametap::probe {
namespace {

using cpython::Frame;

constexpr size_t kMostRunningTraces = 256;
// To open or close one frame in one trace, hook included.
constexpr int64_t kTracedEventNs = 60;

std::vector<ProbedCall*>& Running() {
  static auto* const calls = new std::vector<ProbedCall*>;
  return *calls;
}

// Calls `step(trace, now_ns)` for each trace that has `frame` on top, and drops those that stop.
template <typename Step>
bool ForEachOnTop(const Frame* frame, Step step) {
  int64_t now_ns = 0;
  std::erase_if(Running(), [&](ProbedCall* call) {
    CallTrace& trace = *call->trace();
    if (trace.top() != frame) return false;
    if (now_ns == 0) now_ns = NowNs();
    step(*call, now_ns);
    call->probe().Charge(kTracedEventNs + static_cast<int64_t>(running_traces));
    if (call->probe().throttle.IsOverdrawn() && trace.top() != nullptr) {
      trace.CutShort(now_ns);
      RequestStep();
    }
    return trace.top() == nullptr;
  });
  running_traces = Running().size();
  return now_ns != 0;
}

// The same for `list.append` whether it is bound or not. Null if it is no C function.
const PyMethodDef* DefinitionOf(PyObject* callable) {
  if (PyCFunction_Check(callable)) return reinterpret_cast<PyCFunctionObject*>(callable)->m_ml;
  if (!Py_IS_TYPE(callable, &PyMethodDescr_Type)) return nullptr;
  return reinterpret_cast<PyMethodDescrObject*>(callable)->d_method;
}

std::string OwnerOf(PyObject* callable) {
  if (!PyCFunction_Check(callable)) return PyDescr_TYPE(callable)->tp_name;
  const auto* function = reinterpret_cast<PyCFunctionObject*>(callable);
  if (function->m_module != nullptr && PyUnicode_Check(function->m_module)) {
    return hook::Utf8Of(function->m_module);
  }
  if (function->m_self == nullptr) return "builtins";
  const auto* type = PyType_Check(function->m_self)
                         ? reinterpret_cast<PyTypeObject*>(function->m_self)
                         : Py_TYPE(function->m_self);
  while (!cpython::IsNative(type) && type->tp_base != nullptr) type = type->tp_base;
  return type->tp_name;
}

buffer::FunctionIndex IndexOfCFunction(PyObject* callable) {
  static auto* const known = new std::unordered_map<const PyMethodDef*, buffer::FunctionIndex>;
  if (known->size() > kMaxFunctionsPerProcess) known->clear();
  const PyMethodDef* definition = DefinitionOf(callable);
  const auto [entry, added] = known->try_emplace(definition);
  if (added) entry->second = hook::DefineName(OwnerOf(callable) + "." + definition->ml_name);
  return entry->second;
}

}  // namespace

bool HasRoomForTrace() { return running_traces < kMostRunningTraces; }

void AddRunningTrace(ProbedCall& call) {
  if (call.trace() == nullptr || call.trace()->top() == nullptr) return;
  Running().push_back(&call);
  running_traces = Running().size();
}

void ResumeTrace(ProbedCall& call) {
  if (call.trace() == nullptr || call.trace()->top() != nullptr) return;
  call.trace()->ResumeRoot(NowNs());
  AddRunningTrace(call);
}

void RemoveRunningTrace(ProbedCall& call) {
  if (call.trace() == nullptr) return;
  std::erase(Running(), &call);
  running_traces = Running().size();
}

bool TraceOpen(const Frame* frame, const Frame* caller, CallTrace::Opening opening) {
  return ForEachOnTop(caller, [&](ProbedCall& call, int64_t now_ns) {
    call.trace()->Open(frame, hook::IndexOf(hook::TagOf(frame)), opening,
                       cpython::IsCoroutine(cpython::CodeOf(frame)), now_ns);
  });
}

void TraceClose(const Frame* frame, CallTrace::Closing closing) {
  ForEachOnTop(frame, [closing](ProbedCall& call, int64_t now_ns) {
    while (call.trace()->top_is_c_call()) call.trace()->Close(CallTrace::Closing::kReturn, now_ns);
    call.trace()->Close(closing, now_ns);
  });
}

void TraceCCall(const Frame* frame, PyObject* callable) {
  if (DefinitionOf(callable) == nullptr) return;
  ForEachOnTop(frame, [&](ProbedCall& call, int64_t now_ns) {
    if (call.probe().spec().terms.c_calls == 0) return;
    call.trace()->Open(frame, IndexOfCFunction(callable), CallTrace::Opening::kCCall, false,
                       now_ns);
  });
}

void TraceCReturn(const Frame* frame, PyObject* callable, bool failed) {
  if (DefinitionOf(callable) == nullptr) return;
  ForEachOnTop(frame, [failed](ProbedCall& call, int64_t now_ns) {
    if (!call.trace()->top_is_c_call()) return;
    call.trace()->Close(failed ? CallTrace::Closing::kError : CallTrace::Closing::kReturn, now_ns);
  });
}

bool IsInHitOf(const Probe& probe, const Frame* frame) {
  return std::ranges::any_of(Running(), [&](ProbedCall* call) {
    return &call->probe() == &probe && call->is_hit() && call->trace()->top() == frame;
  });
}

}  // namespace frametap::probe
