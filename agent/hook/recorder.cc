#include "agent/hook/recorder.h"

#include <array>
#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "agent/buffer/clock.h"
#include "agent/hook/output.h"

namespace frametap::hook {
namespace {

using buffer::Code;
using buffer::Head;
using buffer::Kind;
using cpython::Frame;

// A thread record, a stack's head and root, and the record that all this prepares for.
constexpr uint32_t kWordsAroundStack = 8;

// A stack was too deep to write whole. Writing it again at the next edge mends that.
std::atomic<bool> wrote_partial_stack = false;

// The stack is `callers`, with `closing` on top of them if that is not zero. `frame` is its root if
// there are no callers.
bool WriteStack(Stream& stream, Frame* callers, const Frame* frame, Tag closing) {
  uint32_t depth = closing != 0 ? 1 : 0;
  const Frame* root = frame;
  Frame* rest = callers;
  for (; rest != nullptr && depth < buffer::kMaxStackDepth - 1; rest = cpython::CallerOf(rest)) {
    root = rest;
    ++depth;
  }
  if (rest != nullptr) {
    wrote_partial_stack = true;
    ++depth;
  }
  if (!stream.Reserve(depth + kWordsAroundStack)) return false;

  stream.Put(Head(Code(Kind::kStack, depth), buffer::Ticks()));
  stream.Put(reinterpret_cast<uintptr_t>(root));
  if (closing != 0) stream.Put(IndexOf(closing));
  for (Frame* at = callers; at != rest; at = cpython::CallerOf(at)) stream.Put(IndexOf(TagOf(at)));
  if (rest != nullptr) stream.Put(buffer::kOtherFunction);
  stream.Publish();
  return true;
}

bool PrepareThread(Stream& stream, PyThreadState* thread) {
  if (spell_start_ticks == 0 || !stream.Reserve(kWordsAroundStack)) return false;
  stream.SwitchTo(PyThreadState_GetID(thread));
  return true;
}

}  // namespace

bool PrepareToOpen(Stream& stream, PyThreadState* thread, Frame* caller, const Frame* frame) {
  if (!PrepareThread(stream, thread)) return false;
  // A destructor belongs to the frame whose end set it off, though CPython has unlinked that.
  if (stream.top == caller || (stream.top != kNoFrame && cpython::IsPoppingFrame(thread))) {
    return true;
  }
  if (!WriteStack(stream, caller, frame, 0)) return false;
  stream.top = caller != nullptr ? caller : kNoFrame;
  return true;
}

bool PrepareToClose(Stream& stream, PyThreadState* thread, Frame* caller, const Frame* frame,
                    Tag tag) {
  return PrepareThread(stream, thread) &&
         (stream.top == frame || WriteStack(stream, caller, frame, tag));
}

bool IsError(PyObject* exception_type) {
  if (exception_type == nullptr || !PyType_Check(exception_type)) return true;
  auto* type = reinterpret_cast<PyTypeObject*>(exception_type);
  for (PyObject* steering :
       {PyExc_StopIteration, PyExc_StopAsyncIteration, PyExc_GeneratorExit, PyExc_SystemExit}) {
    if (PyType_IsSubtype(type, reinterpret_cast<PyTypeObject*>(steering)) != 0) return false;
  }
  if (PyType_IsSubtype(type, reinterpret_cast<PyTypeObject*>(PyExc_Exception)) != 0) return true;
  // Those of asyncio, trio and greenlet, known by name so that none has to be imported.
  const std::string_view name = type->tp_name;
  return name != "CancelledError" && name != "Cancelled" && !name.ends_with("GreenletExit");
}

void WriteEdge(const cpython::OtherThreadsHeld& held, buffer::Edge edge, bool late_ends) {
  // Chunks are read in the order opened, so this puts the edge after all that came before it.
  if (cpython::kFreeThreaded) ForEachStream(&Stream::Seal);
  Stream& stream = ThisStream();
  if (wrote_partial_stack.exchange(false)) stream.ForgetStacks();

  if (edge.recording == 0 && spell_start_ticks != 0) {
    spell_start_ticks = 0;
    const uint32_t flags = buffer::kCutAllThreads | (late_ends ? buffer::kCutLateEndsFollow : 0);
    if (stream.Reserve(1)) stream.Write(Head(Code(Kind::kCut, flags), edge.ticks));
    stream.ForgetStacks();
  }

  std::vector<PyThreadState*> threads;  // Those that have frames.
  if (edge.recording != 0) {
    cpython::ForEachThread(held, [&threads](PyThreadState* thread) {
      if (cpython::FirstComplete(cpython::TopFrame(thread)) != nullptr) threads.push_back(thread);
    });
  }
  edge.lists_threads = edge.recording != 0 && threads.size() <= buffer::kMaxListedThreads ? 1 : 0;
  const auto listed = std::span(threads).first(edge.lists_threads != 0 ? threads.size() : 0);

  const auto payload = std::bit_cast<std::array<uint64_t, sizeof edge / sizeof(uint64_t)>>(edge);
  if (stream.Reserve(1 + payload.size() + listed.size())) {
    stream.Put(Head(Code(Kind::kEdge, listed.size()), edge.ticks));
    for (const uint64_t word : payload) stream.Put(word);
    for (PyThreadState* thread : listed) stream.Put(PyThreadState_GetID(thread));
    stream.Publish();
  }

  if (edge.recording != 0 && spell_start_ticks == 0) spell_start_ticks = edge.ticks;
  // A hook sees nothing of a thread that makes no call, so its stack has to be written for it.
  for (PyThreadState* thread : threads) {
    Frame* top = cpython::FirstComplete(cpython::TopFrame(thread));
    PrepareToOpen(stream, thread, top, top);
  }
  if (cpython::kFreeThreaded) stream.Seal();
}

void ReplaceOutput(buffer::Writer* writer) {
  spell_start_ticks = 0;
  ForEachStream(&Stream::Abandon);
  output = writer;
  if (writer != nullptr) CopyDefinitionsTo(*writer);
}

}  // namespace frametap::hook
