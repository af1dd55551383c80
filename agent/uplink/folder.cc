#include "agent/uplink/folder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace frametap::uplink {
namespace {

using buffer::Kind;
using buffer::KindOf;
using buffer::OperandOf;

// Past these the oldest knowledge is given up, which costs durations but no counts.
constexpr size_t kMostSuspended = 1'000'000;
constexpr size_t kMostParked = 100'000;

}  // namespace

Folder::Folder(const FunctionTable& functions, const TickScale& scale, uint64_t start_ticks,
               EdgeHandler on_edge)
    : functions_(functions),
      scale_(scale),
      on_edge_(std::move(on_edge)),
      tree_(functions),
      latest_ticks_(start_ticks) {}

Folder::Thread& Folder::ThreadFor(uint64_t id) {
  const auto [found, added] = threads_.try_emplace(id);
  if (added) {
    found->second.id = id;
    found->second.ticks = latest_ticks_;
  }
  return found->second;
}

bool Folder::Fold(std::span<const uint64_t> words, uint64_t& thread_id) {
  Thread* thread = &ThreadFor(thread_id);
  while (!words.empty()) {
    words = words.subspan(raw_ != nullptr ? FoldCommon<true>(*thread, words)
                                          : FoldCommon<false>(*thread, words));
    if (words.empty()) break;
    const Kind kind = KindOf(words[0]);
    const size_t taken = FoldRecord(*thread, words);
    if (taken == 0) {
      CutAll();
      return false;
    }
    if (kind == Kind::kThread) thread_id = words[1];
    // A cut or an edge may have dropped the thread.
    if (kind == Kind::kThread || kind >= Kind::kCut) thread = &ThreadFor(thread_id);
    words = words.subspan(taken);
  }
  return true;
}

template <bool kRaw>
size_t Folder::FoldCommon(Thread& thread, std::span<const uint64_t> words) {
  constexpr int kTimeBits = 64 - buffer::kTimeShift;
  const CallTree::View tree = tree_.view();
  const TickScale scale = scale_;
  ShadowStack::Frame* const limit = &thread.stack.slots().back();
  ShadowStack::Frame* top = &thread.stack.top();
  const uint64_t high_ticks = thread.ticks >> kTimeBits << kTimeBits;
  uint64_t ticks = thread.ticks;
  uint32_t node = top->place.node;
  const uint64_t* word = words.data();
  for (const uint64_t* const end = word + words.size(); word != end; ++word) {
    const uint64_t head = *word;
    const uint64_t now = high_ticks | head >> buffer::kTimeShift;
    const uint64_t elapsed = now - ticks;
    // Left to FoldRecord: an empty stack, and times that wrap or go back.
    if (elapsed > INT32_MAX || node == CallTree::kRoot) [[unlikely]] {
      break;
    }
    if (KindOf(head) == Kind::kCall) {
      const CallTree::Place* place = tree.Find(node, OperandOf(head));
      if (place == nullptr || top == limit) [[unlikely]] {
        break;
      }
      tree.sums(node).self_ticks += elapsed;
      node = place->node;
      *++top = {*place, now};
      ++tree.sums(node).calls;
      if (kRaw) raw_->Open(thread.id, v1::EVENT_KIND_CALL, OperandOf(head), now);
    } else if (KindOf(head) == Kind::kReturn && top->start_ticks != 0) [[likely]] {
      tree.AddDuration(top->place.row, scale.RoughNs(now - top->start_ticks));
      tree.sums(node).self_ticks += elapsed;
      node = (--top)->place.node;
      if (kRaw) raw_->Close(thread.id, v1::EVENT_KIND_RETURN, now);
    } else {
      break;
    }
    ticks = now;
  }
  thread.stack.set_depth(top - thread.stack.slots().data());
  thread.ticks = ticks;
  latest_ticks_ = std::max(latest_ticks_, ticks);
  return word - words.data();
}

size_t Folder::FoldRecord(Thread& thread, std::span<const uint64_t> words) {
  const uint64_t head = words[0];
  const size_t size = 1 + buffer::PayloadWords(head);
  if (size > words.size()) return 0;
  const Kind kind = KindOf(head);
  if (kind == Kind::kThread) return size;
  const std::span<const uint64_t> payload = words.subspan(1, size - 1);
  const uint32_t operand = OperandOf(head);
  const uint64_t ticks = latest_ticks_ + buffer::TicksSince(head, latest_ticks_);
  latest_ticks_ = std::max(latest_ticks_, ticks);
  if (kind <= Kind::kStack) Advance(thread, ticks);

  switch (kind) {
    case Kind::kCall:
      if (!Open(thread, v1::EVENT_KIND_CALL, operand, thread.ticks)) return 0;
      ++tree_.view().sums(thread.stack.top().place.node).calls;
      return size;
    case Kind::kReturn:
    case Kind::kUnwind:
      End(thread, kind == Kind::kUnwind, operand == 1);
      return size;
    case Kind::kResume:
      return Resume(thread, operand, payload[0]) ? size : 0;
    case Kind::kYield:
      Suspend(thread, payload[0]);
      return size;
    case Kind::kStack:
      if (!std::ranges::all_of(payload.subspan(1), [this](uint64_t function) {
            return function < kMaxFunctionsPerProcess && functions_.Has(function);
          })) {
        return 0;
      }
      SetStack(thread, payload[0], payload.subspan(1));
      return size;
    case Kind::kLateEnd:
      if (!functions_.Has(operand)) return 0;
      EndLate(operand, {payload[0], payload[1]}, ticks);
      return size;
    case Kind::kCut:
      if ((operand & buffer::kCutAllThreads) != 0) {
        Cut(operand, ticks);
      } else {
        Advance(thread, ticks);
        CutThread(thread, false);
      }
      return size;
    case Kind::kEdge: {
      buffer::Edge edge{};
      std::memcpy(&edge, payload.data(), sizeof edge);
      if (buffer::TicksSince(head, edge.ticks) != 0) return 0;
      ReachEdge(edge, payload.subspan(buffer::kEdgeWords));
      return size;
    }
    default:
      return 0;
  }
}

void Folder::Advance(Thread& thread, uint64_t ticks) {
  if (thread.stack.depth() == 0) {
    thread.ticks = ticks;
  } else if (ticks > thread.ticks) {
    tree_.view().sums(thread.stack.top().place.node).self_ticks += ticks - thread.ticks;
    thread.ticks = ticks;
  }
}

bool Folder::Open(Thread& thread, v1::EventKind kind, FunctionIndex function,
                  uint64_t start_ticks) {
  if (!functions_.Has(function) || thread.stack.depth() >= ShadowStack::kMaxDepth) return false;
  thread.stack.Push({tree_.Child(thread.stack.top().place.node, function), start_ticks});
  if (raw_ != nullptr) raw_->Open(thread.id, kind, function, thread.ticks);
  return true;
}

ShadowStack::Frame Folder::Close(Thread& thread, v1::EventKind kind) {
  if (raw_ != nullptr) raw_->Close(thread.id, kind, thread.ticks);
  return thread.stack.Pop();
}

void Folder::End(Thread& thread, bool failed, bool refused) {
  if (thread.stack.depth() == 0) return;  // The outer frames of a very deep stack were never sent.
  const ShadowStack::Frame frame =
      Close(thread, failed ? v1::EVENT_KIND_UNWIND : v1::EVENT_KIND_RETURN);
  if (refused) {
    uint64_t& calls = tree_.view().sums(frame.place.node).calls;
    if (calls > 0) --calls;
    return;
  }
  CallTree::Row& row = tree_.row(frame.place.row);
  row.touched = true;
  if (failed) ++row.errors;
  if (frame.start_ticks != 0) {
    tree_.view().AddDuration(frame.place.row, scale_.RoughNs(thread.ticks - frame.start_ticks));
  }
}

void Folder::Suspend(Thread& thread, uint64_t generator) {
  if (thread.stack.depth() == 0) return;
  const ShadowStack::Frame frame = Close(thread, v1::EVENT_KIND_YIELD);
  const Suspended suspended{FunctionOf(frame), frame.start_ticks, thread.ticks};
  const auto [found, added] = suspended_.try_emplace(generator, suspended);
  // The address is in use again, so the generator that had it was dropped without being resumed.
  if (!added) Abandon(std::exchange(found->second, suspended), true);
  if (suspended_.size() > kMostSuspended) {
    for (const auto& [address, old] : std::exchange(suspended_, {})) Abandon(old, false);
  }
}

bool Folder::Resume(Thread& thread, FunctionIndex function, uint64_t generator) {
  Suspended suspended{function, 0, spell_start_ticks_};
  if (const auto found = suspended_.find(generator); found != suspended_.end()) {
    if (found->second.function == function) suspended = found->second;
    suspended_.erase(found);
  }
  if (!Open(thread, v1::EVENT_KIND_RESUME, function, suspended.start_ticks)) return false;
  ShadowStack::Frame& frame = thread.stack.top();
  const uint64_t pause = thread.ticks - std::min(suspended.since_ticks, thread.ticks);
  if (functions_.kind(function) == v1::FUNCTION_KIND_COROUTINE) {
    CallTree::Row& row = tree_.row(frame.place.row);
    row.touched = true;
    row.awaited_ticks += pause;
  } else if (frame.start_ticks != 0) {
    frame.start_ticks += pause;
  }
  return true;
}

void Folder::Abandon(const Suspended& suspended, bool known_ended) {
  uint64_t until_ticks = suspended.since_ticks;
  if (!known_ended && functions_.kind(suspended.function) == v1::FUNCTION_KIND_COROUTINE) {
    until_ticks = latest_ticks_;
    tree_.row(tree_.TouchRow(suspended.function)).awaited_ticks +=
        until_ticks - suspended.since_ticks;
  }
  if (suspended.start_ticks == 0) return;
  if (known_ended) {
    EndLate(suspended.function, {suspended.start_ticks, 0}, until_ticks);
  } else {
    tree_.AddCutDuration(suspended.function, scale_.RoughNs(until_ticks - suspended.start_ticks));
  }
}

void Folder::EndLate(FunctionIndex function, buffer::LateEnd end, uint64_t ticks) {
  const uint32_t row = tree_.TouchRow(function);
  if (end.failed != 0) ++tree_.row(row).errors;
  if (end.start_ticks != 0 && end.start_ticks <= ticks) {
    tree_.view().AddDuration(row, scale_.RoughNs(ticks - end.start_ticks));
  }
}

void Folder::SetStack(Thread& thread, uint64_t root, std::span<const uint64_t> innermost_first) {
  if (root != thread.root) SwitchGreenlet(thread, root);
  auto next = innermost_first.rbegin();
  size_t same = 0;
  for (const ShadowStack::Frame& frame : thread.stack.frames()) {
    if (next == innermost_first.rend() || FunctionOf(frame) != *next) break;
    ++next;
    ++same;
  }
  while (thread.stack.depth() > same) {
    CutFrame(Close(thread, v1::EVENT_KIND_LEAVE), thread.ticks, false);
  }
  for (; next != innermost_first.rend(); ++next) Open(thread, v1::EVENT_KIND_ENTER, *next, 0);
}

void Folder::SwitchGreenlet(Thread& thread, uint64_t root) {
  if (thread.parked.size() > kMostParked) CutThread(thread, false);
  TraceStack(thread, v1::EVENT_KIND_LEAVE);
  if (thread.stack.depth() > 0) thread.parked[thread.root] = std::exchange(thread.stack, {});
  if (auto parked = thread.parked.extract(root)) thread.stack = std::move(parked.mapped());
  thread.root = root;
  TraceStack(thread, v1::EVENT_KIND_ENTER);
}

void Folder::TraceStack(Thread& thread, v1::EventKind kind) {
  if (raw_ == nullptr) return;
  for (const ShadowStack::Frame& frame : thread.stack.frames()) {
    if (kind == v1::EVENT_KIND_ENTER) {
      raw_->Open(thread.id, kind, FunctionOf(frame), thread.ticks);
    } else {
      raw_->Close(thread.id, kind, thread.ticks);
    }
  }
}

void Folder::SetRawTrace(RawTrace* raw) {
  for (auto& [id, thread] : threads_) TraceStack(thread, v1::EVENT_KIND_LEAVE);
  raw_ = raw;
  for (auto& [id, thread] : threads_) TraceStack(thread, v1::EVENT_KIND_ENTER);
}

void Folder::CutFrame(const ShadowStack::Frame& frame, uint64_t ticks, bool late_ends) {
  const FunctionIndex function = FunctionOf(frame);
  if (frame.start_ticks == 0 ||
      (late_ends && functions_.kind(function) == v1::FUNCTION_KIND_PLAIN)) {
    return;
  }
  tree_.AddCutDuration(function, scale_.RoughNs(ticks - frame.start_ticks));
}

void Folder::CutThread(Thread& thread, bool late_ends) {
  while (thread.stack.depth() > 0) {
    CutFrame(Close(thread, v1::EVENT_KIND_LEAVE), thread.ticks, late_ends);
  }
  for (auto& [root, stack] : std::exchange(thread.parked, {})) {
    for (const ShadowStack::Frame& frame : stack.frames()) CutFrame(frame, thread.ticks, late_ends);
  }
}

void Folder::Cut(uint32_t flags, uint64_t ticks) {
  for (auto& [id, thread] : threads_) {
    Advance(thread, ticks);
    CutThread(thread, (flags & buffer::kCutLateEndsFollow) != 0);
  }
  threads_.clear();
  for (const auto& [address, suspended] : std::exchange(suspended_, {})) Abandon(suspended, false);
  spell_start_ticks_ = latest_ticks_;
}

void Folder::ReachEdge(const buffer::Edge& edge, std::span<const uint64_t> live_threads) {
  latest_ticks_ = std::max(latest_ticks_, edge.ticks);
  const absl::flat_hash_set<uint64_t> live(live_threads.begin(), live_threads.end());
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    Thread& thread = entry->second;
    if (edge.lists_threads != 0 && !live.contains(thread.id)) {
      CutThread(thread, false);  // It ended some time after its last event.
      threads_.erase(entry++);
    } else {
      Advance(thread, edge.ticks);
      ++entry;
    }
  }
  if (edge.recording == 0) {
    spell_start_ticks_ = 0;
  } else if (spell_start_ticks_ == 0) {
    spell_start_ticks_ = edge.ticks;
  }
  on_edge_(edge);
}

Folder::Stacks Folder::CopyStacks() {
  Stacks stacks;
  for (auto& [id, thread] : threads_) {
    for (const ShadowStack::Frame& frame : thread.stack.frames()) {
      stacks[id].push_back(FunctionOf(frame));
    }
  }
  return stacks;
}

void Folder::StartWindow() {
  const size_t used = tree_.Clear();
  if (!IsTreeFull() && tree_.nodes().size() < 4 * used + 1024) return;
  const CallTree old = std::exchange(tree_, CallTree(functions_));
  const auto replant = [&](ShadowStack& stack) {
    uint32_t parent = CallTree::kRoot;
    for (ShadowStack::Frame& frame : stack.frames()) {
      frame.place = tree_.Child(parent, old.rows()[frame.place.row].function);
      parent = frame.place.node;
    }
  };
  for (auto& [id, thread] : threads_) {
    replant(thread.stack);
    for (auto& [root, stack] : thread.parked) replant(stack);
  }
}

}  // namespace frametap::uplink
