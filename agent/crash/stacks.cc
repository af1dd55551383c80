#include "agent/crash/stacks.h"

#include <pthread.h>

#include <algorithm>
#include <array>

#include "agent/buffer/messages.h"
#include "agent/capture/capture.h"
#include "agent/cpython/qualified_name.h"
#include "agent/cpython/threads.h"
#include "agent/cpython/variables.h"
#include "agent/crash/snapshot_process.h"
#include "agent/hook/functions.h"

namespace frametap::crash {
namespace {

using buffer::BytesOf;
using buffer::MessageType;
using cpython::Frame;

constexpr size_t kFramesWithLocals = 16;
constexpr size_t kMostLocals = 1024;

// These are too large for a stack, and take no memory until they are used.
std::array<std::byte, size_t{1} << 20> encoded_values;  // The most that `max_size` can be.
std::array<capture::NamedValue, kMostLocals> roots;
std::array<char, 64 * kMostLocals> root_names;

class StackWriter {
 public:
  StackWriter(const CaptureRules& rules, buffer::Layout& layout) : rules_(rules), layout_(layout) {}

  void Run() {
    std::array<PyThreadState*, buffer::kMaxCrashThreads> threads{};
    size_t count = 0;
    PyThreadState* own = nullptr;
    complete_ &= Survives([&] {
      cpython::ForEachThreadUnguarded([&](PyThreadState* thread) {
        if (cpython::TopFrame(thread) == nullptr) return;
        if (own == nullptr && thread->thread_id == pthread_self()) {
          own = thread;
        } else if (count + 1 < threads.size()) {
          threads[count++] = thread;
        } else {
          complete_ = false;
        }
      });
    });
    if (own != nullptr) {
      WriteThread(own, true);
      WriteLocals();
    }
    for (PyThreadState* thread : std::span(threads).first(count)) WriteThread(thread, false);
    layout_.header.ending.stacks_are_complete = complete_ ? 1 : 0;
  }

 private:
  void Write(MessageType type, std::initializer_list<std::string_view> parts) {
    buffer::MessageHead head{.body_bytes = 0, .type = type};
    for (const std::string_view part : parts) head.body_bytes += part.size();
    // After one message that did not fit, a smaller one would leave a hole in a stack.
    full_ |= written_ + sizeof head + head.body_bytes > layout_.crash_stacks.size();
    complete_ &= !full_;
    if (full_) return;
    char* out = std::ranges::copy(BytesOf(head), &layout_.crash_stacks[written_]).out;
    for (const std::string_view part : parts) out = std::ranges::copy(part, out).out;
    written_ += sizeof head + head.body_bytes;
    layout_.header.ending.stack_bytes.store(written_, std::memory_order_release);
  }

  void WriteThread(PyThreadState* thread, bool faulted) {
    size_t depth = 0;
    Frame* frame = nullptr;
    const bool walked = Survives([&] {
      frame = cpython::FirstComplete(cpython::TopFrame(thread));
      if (frame == nullptr) return;
      Write(MessageType::kCrashThread,
            {BytesOf(buffer::CrashThread{thread->id, faulted ? 1U : 0U})});
      for (; frame != nullptr && depth + 1 < kMaxSnapshotStackFrames;
           frame = cpython::CallerOf(frame)) {
        const bool named = WriteFrame(frame);
        if (faulted && depth < frames_.size() && (named || !rules_.needs_certain_names)) {
          frames_[depth] = frame;
        }
        ++depth;
      }
    });
    complete_ &= walked;
    if (frame != nullptr) Write(MessageType::kCrashFrame, {BytesOf(buffer::CrashFrame{})});
  }

  // Returns whether the name is certain to be the one that a hook would give.
  bool WriteFrame(Frame* frame) {
    const PyCodeObject* code = cpython::CodeOf(frame);
    buffer::CrashFrame written{.place = {hook::IndexOf(hook::tags.Get(code)),
                                         static_cast<uint32_t>(cpython::LineOf(frame))}};
    if (written.place.function != buffer::kOtherFunction) {
      Write(MessageType::kCrashFrame, {BytesOf(written)});
      return true;
    }
    hook::FunctionText name_room;
    hook::FunctionText file_room;
    PyObject* module =
        cpython::FindEntry(cpython::DictEntries(cpython::GlobalsOf(frame)), "__name__");
    const std::string_view name = hook::FullName(module, cpython::QualifiedNameOf(code), name_room);
    const std::string_view file = hook::Utf8Of(code->co_filename, file_room);
    written.definition = hook::DefinitionOf(name, file, code->co_firstlineno, hook::KindOf(code));
    Write(MessageType::kCrashFrame, {BytesOf(written), name, file});
    return cpython::KnowsQualifiedName(code);
  }

  void WriteLocals() {
    // What is secret in any frame must be hidden in all, so the first round only learns.
    for (const bool learning : {true, false}) {
      for (uint64_t depth = 0; depth < frames_.size(); ++depth) {
        if (frames_[depth] == nullptr) continue;
        const std::string_view values = CaptureLocals(frames_[depth]);
        if (!learning && !values.empty())
          Write(MessageType::kCrashLocals, {BytesOf(depth), values});
      }
    }
  }

  // A local that leads to a bad pointer is shown as unreadable.
  std::string_view CaptureLocals(const Frame* frame) {
    std::span<capture::NamedValue> locals;
    size_t size = 0;
    const auto capture = [&](std::span<const capture::NamedValue> values) {
      return Survives(
          [&] { size = capture::Capture(*rules_.policy, secrets_, values, encoded_values); });
    };
    complete_ &= Survives([&] { locals = ListLocals(frame); });
    if (!capture(locals)) {
      for (capture::NamedValue& local : locals) {
        if (!capture({&local, 1})) local.value = nullptr;
      }
      if (!capture(locals)) {
        complete_ = false;
        return {};
      }
    }
    return {reinterpret_cast<const char*>(encoded_values.data()), size};
  }

  std::span<capture::NamedValue> ListLocals(const Frame* frame) {
    const int slots = cpython::VariableCount(cpython::CodeOf(frame));
    std::span<char> room = root_names;
    size_t count = 0;
    for (int index = 0; index < slots; ++index) {
      const cpython::Variable variable = cpython::VariableOf(frame, index);
      if (variable.value == nullptr) continue;
      const cpython::Prefix name = cpython::StringText(variable.name, room);
      if (count == roots.size() || !name.whole) {
        complete_ = false;
        break;
      }
      if (name.text.data() == room.data()) room = room.subspan(name.text.size());
      roots[count++] = {name.text, variable.value};
    }
    return std::span(roots).first(count);
  }

  const CaptureRules& rules_;
  buffer::Layout& layout_;
  uint32_t written_ = 0;
  bool full_ = false;
  bool complete_ = true;
  std::array<const Frame*, kFramesWithLocals> frames_{};
  capture::Secrets secrets_;
};

}  // namespace

void WriteStacks(const CaptureRules& rules, buffer::Layout& layout) {
  cpython::ObjectLock::AssumeOneThread();
  StackWriter(rules, layout).Run();
}

}  // namespace frametap::crash
