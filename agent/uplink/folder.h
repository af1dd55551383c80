#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "agent/buffer/records.h"
#include "agent/uplink/call_tree.h"
#include "agent/uplink/raw_trace.h"
#include "agent/uplink/shadow_stack.h"
#include "agent/uplink/tick_scale.h"

namespace frametap::uplink {

// Folds one process's event records (buffer/records.h) into a call tree. It is safe on any words.
class Folder {
 public:
  // Called once all that came before the edge is in the tree.
  using EdgeHandler = std::function<void(const buffer::Edge&)>;

  // `functions` and `scale` must outlive it, and may change between calls.
  Folder(const FunctionTable& functions, const TickScale& scale, uint64_t start_ticks,
         EdgeHandler on_edge);

  // `words` are whole records, about `thread_id` until they name another.
  // False at a malformed one, after which the stacks are not trusted.
  bool Fold(std::span<const uint64_t> words, uint64_t& thread_id);

  // Takes every frame and suspended generator as out of sight, as at the end of the process.
  void CutAll() { Cut(buffer::kCutAllThreads, latest_ticks_); }

  // From now on also gives each event to `raw`, or to nobody if it is null.
  void SetRawTrace(RawTrace* raw);

  // By thread, and outermost first.
  using Stacks = std::map<uint64_t, std::vector<FunctionIndex>>;
  Stacks CopyStacks();

  uint64_t latest_ticks() const { return latest_ticks_; }
  const CallTree& tree() const { return tree_; }

  // Empties the tree, and drops its paths if they are many or mostly unused.
  void StartWindow();
  // The window should end early, to bound memory.
  bool IsTreeFull() const { return tree_.size() > kMostPaths; }

 private:
  static constexpr size_t kMostPaths = 400'000;

  struct Thread {
    uint64_t id = 0;
    // Time until here has been given to the frame on top.
    uint64_t ticks = 0;
    ShadowStack stack;
    uint64_t root = 0;
    // The stacks of greenlets that are not running, by root.
    absl::flat_hash_map<uint64_t, ShadowStack> parked;
  };
  struct Suspended {
    FunctionIndex function;
    uint64_t start_ticks;
    uint64_t since_ticks;
  };

  Thread& ThreadFor(uint64_t id);
  FunctionIndex FunctionOf(const ShadowStack::Frame& frame) {
    return tree_.rows()[frame.place.row].function;
  }

  // Each returns how many words it took. The first takes plain calls and returns along known paths.
  template <bool kRaw>
  size_t FoldCommon(Thread& thread, std::span<const uint64_t> words);
  // Zero if the record is malformed.
  size_t FoldRecord(Thread& thread, std::span<const uint64_t> words);

  void Advance(Thread& thread, uint64_t ticks);
  bool Open(Thread& thread, v1::EventKind kind, FunctionIndex function, uint64_t start_ticks);
  ShadowStack::Frame Close(Thread& thread, v1::EventKind kind);
  void End(Thread& thread, bool failed, bool refused);
  void Suspend(Thread& thread, uint64_t generator);
  bool Resume(Thread& thread, FunctionIndex function, uint64_t generator);
  void Abandon(const Suspended& suspended, bool known_ended);
  void EndLate(FunctionIndex function, buffer::LateEnd end, uint64_t ticks);
  void SetStack(Thread& thread, uint64_t root, std::span<const uint64_t> innermost_first);
  void SwitchGreenlet(Thread& thread, uint64_t root);
  void TraceStack(Thread& thread, v1::EventKind kind);
  void CutFrame(const ShadowStack::Frame& frame, uint64_t ticks, bool late_ends);
  void CutThread(Thread& thread, bool late_ends);
  void Cut(uint32_t flags, uint64_t ticks);
  void ReachEdge(const buffer::Edge& edge, std::span<const uint64_t> live_threads);

  const FunctionTable& functions_;
  const TickScale& scale_;
  EdgeHandler on_edge_;
  CallTree tree_;
  RawTrace* raw_ = nullptr;
  uint64_t latest_ticks_;
  uint64_t spell_start_ticks_ = 0;
  absl::node_hash_map<uint64_t, Thread> threads_;
  absl::flat_hash_map<uint64_t, Suspended> suspended_;
};

}  // namespace frametap::uplink
