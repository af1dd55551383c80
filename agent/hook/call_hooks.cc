#include "agent/cpython/monitoring.h"

#include "agent/hook/call_hooks.h"

#include <mutex>

#include "agent/buffer/clock.h"
#include "agent/cpython/threads.h"
#include "agent/hook/call_evaluator.h"
#include "agent/hook/call_monitor.h"
#include "agent/hook/evaluator_chain.h"
#include "agent/hook/output.h"

namespace frametap::hook {
namespace {

cpython::Mutex mutex;

bool TakeOverWithMonitoring() {
  if (!MonitorCalls(true)) return false;
  call_hook = CallHook::kMonitoring;
  monitored_until_ticks = UINT64_MAX;
  SetLayer(kCallLayer, nullptr);
  return true;
}

}  // namespace

void InstallCallHook() {
  const std::scoped_lock lock(mutex);
  if (call_hook != CallHook::kNone) return;
  if (!(cpython::kEvaluatorSeesEveryCall && IsEvaluatorSlotFree()) && TakeOverWithMonitoring()) {
    return;
  }
  call_hook = CallHook::kEvaluator;
  SetLayer(kCallLayer, EvaluateRecording);
}

void RemoveCallHook() {
  const std::scoped_lock lock(mutex);
  if (call_hook == CallHook::kMonitoring) {
    MonitorCalls(false);
    monitored_until_ticks = buffer::Ticks();
  }
  call_hook = CallHook::kNone;
  SetLayer(kCallLayer, nullptr);
}

bool SwitchToMonitoring() {
  const std::scoped_lock lock(mutex);
  return call_hook != CallHook::kEvaluator || TakeOverWithMonitoring();
}

void CheckHooks() {
  const bool exact = cpython::kEvaluatorSeesEveryCall || call_hook != CallHook::kEvaluator;
  if (CheckEvaluatorChain() && exact) return;
  CountLoss(buffer::Loss::kHookBypassed);
  SwitchToMonitoring();
}

}  // namespace frametap::hook
