// Shares the interpreter's one evaluator slot between our own layers and other tools. The slot is
// ours only while a layer is on. Everything needs the GIL.
//
// A layer that is off must still pass frames on: another tool may have kept its address.
#pragma once

#include "agent/cpython/evaluator.h"

#include <array>
#include <cstdint>

namespace frametap::hook {

// Outermost first.
enum Layer : uint8_t { kCallbackLayer, kProbeLayer, kCallLayer, kSubscriptLayer, kLayerCount };

// What each layer passes a frame on to.
inline constinit std::array<cpython::Evaluator, kLayerCount> next_evaluator{};

// Null turns the layer off.
void SetLayer(Layer layer, cpython::Evaluator evaluator);

// Whether no other tool has an evaluator in the slot, over or under ours.
bool IsEvaluatorSlotFree();

// Takes the slot back if it has come free. False if calls may have gone unseen by the layers that
// are on since the last check, as when another tool has taken the slot.
bool CheckEvaluatorChain();

// For a layer past the stack guard: evaluates the frame so that the calls under it use no more C
// stack than without us. From 3.11 that takes every layer off every thread until it returns.
PyObject* EvaluateUnhooked(PyThreadState* thread, cpython::Frame* frame, int throwing);

// In a forked child, where threads that were past the guard no longer exist.
void ResetEvaluatorChainAfterFork();

}  // namespace frametap::hook
