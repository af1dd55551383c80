#include "agent/probe/error_tracker.h"

#include <algorithm>

#include "agent/cpython/objects.h"
#include "agent/cpython/trace_function.h"
#include "agent/hook/functions.h"
#include "agent/hook/output.h"
#include "agent/hook/recorder.h"
#include "agent/probe/place.h"
#include "agent/probe/probe.h"
#include "agent/probe/scope.h"
#include "agent/probe/snapshot.h"

namespace frametap::probe {
namespace {

using buffer::BytesOf;
using buffer::MessageType;
using cpython::Frame;

// Of the `budget` option. What is not used is left for recording calls.
constexpr double kShareOfBudget = 0.4;
// For a frame that is left, hook included; more if it is reported, uplink included.
constexpr int64_t kUnwindNs = 70;
constexpr int64_t kStepNs = 130;
// `raise error`, and C code, add entries between those of two frames.
constexpr int kMostEntriesApart = 4;
constexpr size_t kMostRemembered = 16'384;
constexpr double kSnapshotsPerSecond = 5;
constexpr double kSnapshotsPerSecondInGroup = 0.3;
constexpr size_t kMostFramesWithLocals = 6;

}  // namespace

ErrorTracker::ErrorTracker(const Options& options, std::unique_ptr<const capture::Policy> policy)
    : policy_(std::move(policy)),
      limits_(MangleLimits(options)),
      application_(options.app),
      throttle_(options.errors == CallMode::kAll ? 1 : kShareOfBudget * options.budget, NowNs()),
      snapshot_rate_(kSnapshotsPerSecond) {}

void ErrorTracker::Charge(int64_t cost_ns) {
  if (!throttle_.Charge(cost_ns)) return;
  // The control thread may wait longer for the GIL than the whole spell lasted.
  SendSight(buffer::Blindness::kBudget);
  RequestStep();
}

uint32_t ErrorTracker::SerialOf(const PyObject* type, const PyTracebackObject* traceback) {
  const PyTracebackObject* entry = traceback->tb_next;
  for (int count = 0; entry != nullptr && count < kMostEntriesApart;
       ++count, entry = entry->tb_next) {
    const auto found = seen_.find(entry);
    if (found != seen_.end() && found->second.frame == entry->tb_frame &&
        found->second.type == type && found->second.offset == entry->tb_lasti) {
      return found->second.serial;
    }
  }
  return 0;
}

void ErrorTracker::OnUnwind(Frame* frame, Frame* caller, PyObject* type, PyObject* exception,
                            const PyTracebackObject* traceback) {
  if (throttle_.resting() || hook::output == nullptr) return;
  Charge(kUnwindNs);
  // A call that the recursion limit refused has no entry.
  if (traceback == nullptr || cpython::FrameOf(traceback->tb_frame) != frame) return;

  buffer::ErrorStep step{.serial = SerialOf(type, traceback)};
  if (step.serial == 0) {
    if (!hook::IsError(type) || !application_.Has(frame)) {
      if (const auto stale = seen_.find(traceback); stale != seen_.end()) stale->second.serial = 0;
      return;
    }
    step.serial = last_serial_ = last_serial_ % UINT32_MAX + 1;
    step.type = IndexOfType(type);
    step.is_first = 1;
  }
  if (seen_.size() > kMostRemembered) seen_.clear();
  seen_[traceback] = {traceback->tb_frame, type, traceback->tb_lasti, step.serial};
  // Not the frame's own line, which after a `finally` or a `with` is where that ends.
  step.left = PlaceOf(frame, traceback);
  if (caller != nullptr) step.entered = PlaceOf(caller);
  if (!hook::output->SendMessage(MessageType::kErrorStep, {BytesOf(step)})) {
    hook::CountLoss(buffer::Loss::kErrorDropped);
  }
  Charge(kStepNs);
  if (step.is_first != 0)
    MaybeSnapshot(frame, caller, exception != nullptr ? exception : type, step);
}

buffer::FunctionIndex ErrorTracker::IndexOfType(PyObject* type) {
  if (type_names_.size() > kMostRemembered) type_names_.clear();
  const auto* object = reinterpret_cast<PyTypeObject*>(type);
  TypeName& known = type_names_[type];
  // A class made in a loop can leave its address to another.
  if (known.name != object->tp_name) {
    const std::string module(cpython::ModuleName(object));
    const std::string prefix = module.empty() || module == "builtins" ? "" : module + ".";
    known = {object->tp_name, hook::DefineName(prefix + std::string(cpython::ShortName(object)))};
  }
  return known.index;
}

void ErrorTracker::MaybeSnapshot(Frame* frame, Frame* caller, PyObject* exception,
                                 const buffer::ErrorStep& step) {
  if (snapshot_rates_by_group_.size() > kMostRemembered) snapshot_rates_by_group_.clear();
  const uint64_t group =
      uint64_t{step.left.line} << 40 | uint64_t{step.left.function} << 20 | step.type;
  RateLimit& rate =
      snapshot_rates_by_group_.try_emplace(group, kSnapshotsPerSecondInGroup).first->second;
  const int64_t now_ns = NowNs();
  if (!rate.Take(now_ns) || !MayCapture(frame) || !snapshot_rate_.Take(now_ns)) return;

  Snapshot snapshot(
      *policy_, limits_,
      {.place = step.left, .trigger = buffer::Trigger::kError, .error_type = step.type});
  const std::vector<PyObject*> global_names = GlobalNamesOf(cpython::CodeOf(frame));
  // One capture for all frames, so that what is secret in one is hidden in the others.
  Roots& roots = ScratchRoots();
  roots.AddValue("@exception", exception);
  std::vector<size_t> positions;
  size_t position = 0;
  for (const Frame* outer = caller; outer != nullptr && position + 1 < kMaxSnapshotStackFrames &&
                                    positions.size() + 1 < kMostFramesWithLocals;
       outer = cpython::CallerOf(outer), ++position) {
    if (!application_.Has(outer) || !MayCapture(outer)) continue;
    roots.AddLocals(outer);
    positions.push_back(position);
  }
  const std::span<const std::string_view> lists = snapshot.AddFrame(frame, global_names, roots);
  snapshot.Add(MessageType::kEnd, BytesOf(buffer::SnapshotEnd{.line = step.left.line, .raised = 1}),
               lists[0]);
  std::vector<std::string_view> locals(position);
  for (size_t index = 0; index < positions.size(); ++index)
    locals[positions[index]] = lists[1 + index];
  snapshot.AddCallers(caller, locals);
  snapshot.AddRequest(frame);
  snapshot.Send(buffer::Fate::kComplete);
  Charge(MeasuredNs(now_ns, NowNs()));
}

void ErrorTracker::ReportSight(bool hooked, bool paused, int64_t now_ns) {
  using buffer::Blindness;
  if (!has_application_code_ && now_ns >= next_search_ns_) {
    // The first report comes before the program has started, and so before there is anything to
    // find.
    has_application_code_ = searches_ > 0 && application_.IsAnyLoaded();
    next_search_ns_ = now_ns + (buffer::kNsPerSecond / 4 << std::min(searches_++, 7));
  }
  const Blindness blindness = paused                ? Blindness::kPaused
                              : throttle_.resting() ? Blindness::kBudget
                              : !hooked             ? Blindness::kNoHook
                                                    : Blindness::kNone;
  if (blindness != Blindness::kNone) seen_.clear();
  SendSight(blindness);
}

void ErrorTracker::SendSight(buffer::Blindness blindness) const {
  const buffer::ErrorSight sight{buffer::ReadClockNs(CLOCK_REALTIME), blindness,
                                 searches_ > 1 && !has_application_code_ ? 1U : 0U};
  if (hook::output != nullptr)
    hook::output->SendMessage(MessageType::kErrorSight, {BytesOf(sight)});
}

}  // namespace frametap::probe
