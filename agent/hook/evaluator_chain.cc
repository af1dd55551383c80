#include "agent/hook/evaluator_chain.h"

#include <algorithm>
#include <mutex>

#include "agent/cpython/threads.h"
#include "agent/hook/output.h"
#include "agent/hook/recorder.h"

namespace frametap::hook {
namespace {

using cpython::Evaluator;
using cpython::Frame;

cpython::Mutex chain_mutex;
std::array<Evaluator, kLayerCount> layers{};
// What was in the slot before us.
Evaluator previous = cpython::kDefaultEvaluator;
// What we last put in the slot; null once we have given it back.
Evaluator installed = nullptr;
// Calls of EvaluateUnhooked that are under way, in all threads and in this one.
int unhooked = 0;
constinit thread_local int unhooked_here = 0;
bool missed_calls = false;

PyObject* EvaluateExposingSubscripts(PyThreadState* thread, Frame* frame, int throwing) {
  if (cpython::IsFunction(cpython::CodeOf(frame))) return previous(thread, frame, throwing);
  PyObject* result = previous(thread, frame, throwing);
  if (result != nullptr) cpython::ExposeSubscriptOf(frame);
  return result;
}

bool IsAnyLayerOn() {
  return std::any_of(layers.begin(), layers.begin() + kSubscriptLayer,
                     [](Evaluator layer) { return layer != nullptr; });
}

void Refresh() {
  const Evaluator current = cpython::InstalledEvaluator();
  if (current == previous || current == cpython::kDefaultEvaluator) {
    missed_calls |= installed != nullptr;
    installed = nullptr;
  }
  if (installed == nullptr) previous = current;

  const bool wanted = IsAnyLayerOn() && unhooked == 0;
  layers[kSubscriptLayer] =
      wanted && cpython::EvaluatorMissesSubscripts() ? EvaluateExposingSubscripts : nullptr;
  Evaluator outermost = previous;
  for (int layer = kLayerCount - 1; layer >= 0; --layer) {
    next_evaluator[layer] = outermost;
    if (layers[layer] != nullptr) outermost = layers[layer];
  }
  // A tool that took the slot from us may call us. Chaining to it in turn would never end.
  if (installed != nullptr && current != installed) {
    missed_calls |= wanted;
    return;
  }
  installed = wanted ? outermost : nullptr;
  const Evaluator evaluator = wanted ? outermost : previous;
  if (evaluator != current) cpython::InstallEvaluator(evaluator);
}

// What the application's own callback misses is no gap in the agent's data.
void CountGuardLoss() {
  if (layers[kProbeLayer] != nullptr || layers[kCallLayer] != nullptr)
    CountLoss(buffer::Loss::kStackGuard);
}

void CountUnhooked(int change) {
  const std::scoped_lock lock(chain_mutex);
  unhooked += change;
  unhooked_here += change;
  Refresh();
}

}  // namespace

void SetLayer(Layer layer, Evaluator evaluator) {
  const std::scoped_lock lock(chain_mutex);
  const bool was_on = IsAnyLayerOn();
  layers[layer] = evaluator;
  Refresh();
  if (!was_on && layers[kSubscriptLayer] != nullptr) cpython::ExposeAllSubscripts();
}

bool IsEvaluatorSlotFree() {
  const std::scoped_lock lock(chain_mutex);
  const Evaluator current = cpython::InstalledEvaluator();
  return current == cpython::kDefaultEvaluator ||
         (current == installed && previous == cpython::kDefaultEvaluator);
}

bool CheckEvaluatorChain() {
  const std::scoped_lock lock(chain_mutex);
  Refresh();
  // Classes made without a class statement are found only here.
  if (layers[kSubscriptLayer] != nullptr && cpython::ExposeAllSubscripts()) missed_calls = true;
  if (unhooked > 0) CountGuardLoss();
  return !std::exchange(missed_calls, false);
}

PyObject* EvaluateUnhooked(PyThreadState* thread, Frame* frame, int throwing) {
  CountGuardLoss();
  if (!cpython::kEvaluatorCostsStack) return previous(thread, frame, throwing);
  CountUnhooked(1);
  PyObject* result = previous(thread, frame, throwing);
  CountUnhooked(-1);
  // Frames have come and gone unseen, so an address no longer proves which frame it is.
  ThisStream().ForgetStacks();
  return result;
}

void ResetEvaluatorChainAfterFork() { unhooked = unhooked_here; }

}  // namespace frametap::hook
