#include "agent/probe/snapshot.h"

#include "agent/buffer/clock.h"
#include "agent/capture/request.h"
#include "agent/hook/output.h"
#include "agent/probe/place.h"

namespace frametap::probe {
namespace {

using buffer::BytesOf;
using buffer::MessageType;

constexpr size_t kRequestBytes = 4096;

}  // namespace

Snapshot::Snapshot(const capture::Policy& policy, std::string_view limits,
                   buffer::SnapshotStart start)
    : policy_(&policy) {
  start.unix_ns = buffer::ReadClockNs(CLOCK_REALTIME);
  start.thread_id = PyThreadState_GetID(PyThreadState_Get());
  Add(MessageType::kStart, BytesOf(start), limits);
}

std::span<const std::string_view> Snapshot::AddFrame(const cpython::Frame* frame,
                                                     std::span<PyObject* const> global_names,
                                                     Roots& roots) {
  roots.AddLocals(frame);
  roots.AddNamed(global_names, cpython::GlobalsOf(frame), nullptr);
  roots.AddNamed(global_names, cpython::BuiltinsOf(frame), cpython::GlobalsOf(frame));
  const std::span<const std::string_view> lists = Capture(roots);
  const std::span<const std::string_view> own = lists.last(3);
  locals_ = own[0];
  Add(MessageType::kLocals, own[0]);
  Add(MessageType::kGlobals, own[1]);
  Add(MessageType::kBuiltins, own[2]);
  return lists.first(lists.size() - own.size());
}

void Snapshot::AddCallers(cpython::Frame* caller, std::span<const std::string_view> locals) {
  for (size_t count = 0; caller != nullptr; caller = cpython::CallerOf(caller), ++count) {
    if (count + 1 == kMaxSnapshotStackFrames && cpython::CallerOf(caller) != nullptr) {
      Add(MessageType::kCaller, BytesOf(buffer::Place{buffer::kOtherFunction, 0}));
      return;
    }
    Add(MessageType::kCaller, BytesOf(PlaceOf(caller)), count < locals.size() ? locals[count] : "");
  }
}

void Snapshot::AddRequest(const cpython::Frame* frame) {
  const std::string_view request = CaptureRequest(*policy_, secrets_, frame);
  if (!request.empty()) Add(MessageType::kRequest, request);
}

void Snapshot::Send(buffer::Fate fate) {
  static uint64_t last_key = 0;
  if (lost_ || hook::output == nullptr) return;
  if (key_ == 0) key_ = ++last_key;
  if (fate == buffer::Fate::kDiscard) unsent_.clear();
  const buffer::SnapshotPart part{key_, fate};
  lost_ = !hook::output->SendMessage(MessageType::kSnapshotPart, {BytesOf(part), unsent_});
  if (lost_) hook::CountLoss(buffer::Loss::kSnapshotDropped);
  unsent_ = {};
}

std::string_view CaptureRequest(const capture::Policy& policy, capture::Secrets& secrets,
                                const cpython::Frame* frame) {
  const std::span<std::byte> out = ScratchBytes(kRequestBytes);
  return {reinterpret_cast<const char*>(out.data()),
          capture::CaptureRequest(policy, secrets, frame, out)};
}

}  // namespace frametap::probe
